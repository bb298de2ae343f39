"""Evidence on a caller's own Matplotlib axes, for a paper's figure."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from wsl_viz.evidence.evidence import Evidence
from wsl_viz.figures.layout import by_sign, outline, overlay, short
from wsl_viz.figures.styles import style_of

PANEL_INCHES = 3
PLOTTED_SIDE = 1024


def plot(evidence: Evidence, label: int, axes: Axes) -> None:
    """Draw a class's evidence. The axes are in pixels of the upright original, so a caller can add boxes."""
    photo = evidence.photo
    style = style_of(evidence)
    axes.imshow(overlay(evidence, label, photo.within(PLOTTED_SIDE)), extent=(0, photo.width, photo.height, 0))
    halo = [withStroke(linewidth=2.6, foreground="white")]
    for regions, dashes in zip(style.outlined(evidence, label), ("solid", "dotted"), strict=True):
        for colour, some in by_sign(evidence.class_maps[label], regions).items():
            edges = list(outline(evidence.grid.boxes(some)).reshape(-1, 2, 2))
            axes.add_collection(LineCollection(edges, colors=colour, linestyles=dashes, lw=1.3, path_effects=halo))
    points = np.reshape(style.points(evidence, label), (-1, 2))
    axes.plot(*points.T, color="black", linestyle="none", path_effects=halo, **style.marker)
    axes.set(xlim=(0, photo.width), ylim=(photo.height, 0), xticks=[], yticks=[])
    title = evidence.prediction.describe(label, short(evidence.model.classes[label]))
    axes.set_title(title, fontsize="medium", parse_math=False)
    if evidence.approximate:
        axes.text(0.98, 0.02, "approximate", transform=axes.transAxes, ha="right", va="bottom", path_effects=halo)


def plot_table(rows: Sequence[Sequence[tuple[Evidence, int]]], titles: Sequence[str]) -> Figure:
    """A class of each evidence, with a title over each column. No pyplot state is used."""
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
