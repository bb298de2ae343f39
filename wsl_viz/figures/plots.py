"""Evidence on a caller's own Matplotlib axes, for a paper's figure."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from wsl_viz.colours import paint_heat
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.figures.layout import by_sign, outline, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PANEL_INCHES = 3
PLOTTED_SIDE = 1024


def overlay(evidence: Evidence, label: int, image: Image.Image) -> Image.Image:
    """All classes of one image share one colour scale, whose middle is 0."""
    limit = float(np.abs(evidence.class_maps).max()) or 1.0
    return paint_heat(image, evidence.grid.upsample(evidence.class_maps[label] / limit, *image.size))


def plot(evidence: Evidence, label: int, axes: "Axes") -> None:
    """In pixels of the upright original, so that a caller can draw boxes on it."""
    from matplotlib.collections import LineCollection
    from matplotlib.patheffects import withStroke

    photo, found = evidence.photo, evidence[label]
    axes.imshow(overlay(evidence, label, photo.within(PLOTTED_SIDE)), extent=(0, photo.width, photo.height, 0))
    halo = [withStroke(linewidth=2.6, foreground="white")]
    for regions, style in zip(evidence.regions(label), ("solid", "dotted"), strict=True):
        for colour, some in by_sign(evidence.class_maps[label], regions).items():
            edges = list(outline(evidence.grid.boxes(some)).reshape(-1, 2, 2))
            axes.add_collection(LineCollection(edges, colors=colour, linestyles=style, lw=1.3, path_effects=halo))
    axes.plot(*found.point, "k+", markersize=9, path_effects=halo)
    axes.set(xlim=(0, photo.width), ylim=(photo.height, 0), xticks=[], yticks=[])
    axes.set_title(f"{short(found.name)} {found.probability:.0%}", fontsize="medium", parse_math=False)
    if evidence.approximate:
        axes.text(0.98, 0.02, "approximate", transform=axes.transAxes, ha="right", va="bottom", path_effects=halo)


def plot_table(rows: Sequence[Sequence[tuple[Evidence, int]]], titles: Sequence[str]) -> "Figure":
    """A class of each evidence, with a title over each column. No pyplot state is used."""
    from matplotlib.figure import Figure

    shapes = [min(max(row[0][0].photo.height / row[0][0].photo.width, 0.4), 1.5) for row in rows]
    size = PANEL_INCHES * len(titles), PANEL_INCHES * sum(shapes) + 0.3 * len(rows) + 0.3
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(len(rows), len(titles), squeeze=False, height_ratios=shapes)
    for row, line in zip(rows, panels, strict=True):
        for (evidence, label), axes in zip(row, line, strict=True):
            plot(evidence, label, axes)
    for title, axes in zip(titles, panels[0], strict=True):
        place = {"xycoords": "axes fraction", "textcoords": "offset points", "ha": "center"}
        axes.annotate(short(title), (0.5, 1), (0, 22), weight="bold", parse_math=False, **place)
    return figure
