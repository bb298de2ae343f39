"""The printed figure: the map with h+ and h-, the ranking, the mask and the modalities. No pyplot state is used."""

import io
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from PIL import Image

from wsl_viz.colours import AGAINST, DISTINCT, DIVERGING, FOR, paint_heat, paint_mask
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.masks.segmentation import Segmentation

RANKED = 6


def draw_figure(evidence: Evidence, label: int, segmentation: Segmentation, side: int = 640) -> Figure:
    """`side` bounds the photo's resolution in the figure."""
    figure = Figure(figsize=(12, 6.4))
    draw_evidence(figure, evidence, label, side)
    _draw_mask(figure.add_axes((0.64, 0.03, 0.34, 0.36)), evidence.photo.within(side // 2), segmentation)
    _draw_modalities(figure, evidence, label)
    return figure


def draw_evidence(figure: Figure, evidence: Evidence, label: int, side: int, alone: bool = False) -> None:
    """The heading, the map and the ranking. They fill the figure if `alone`, and else leave room below."""
    found, pooling = evidence[label], evidence.pooling
    figure.text(0.02, 0.945, _literal(f"{found.name}  {found.probability:.0%}", 60), size=17, weight="bold")
    equation = f"score {found.score:.2f} = h+ {found.top:.2f} + {pooling.alpha:.2g} × h− {found.low:.2f}"
    figure.text(0.02, 0.9, f"{equation}     ({_literal(evidence.model.name)}; {pooling})", size=11)
    bottom = 0.04 if alone else 0.22
    limit = float(np.abs(evidence.class_maps).max()) or 1.0
    _draw_map(figure.add_axes((0.02, bottom, 0.53, 0.87 - bottom)), evidence, label, limit, side)
    scale = ScalarMappable(Normalize(-limit, limit), LinearSegmentedColormap.from_list("evidence", DIVERGING))
    figure.colorbar(
        scale, figure.add_axes((0.56, bottom + 0.1, 0.012, 0.67 - bottom)), ticks=[-limit, 0, limit], format="%.1f"
    )
    low = 0.16 if alone else 0.5
    _draw_ranking(figure.add_axes((0.76, low, 0.22, 0.87 - low)), evidence, label)


def figure_bytes(figure: Figure, kind: str, dpi: int = 100) -> bytes:
    """A figure as "png", "svg" or "pdf"."""
    options: dict[str, Any] = {"pil_kwargs": {"compress_level": 1}} if kind == "png" else {}
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=dpi, **options)
    return buffer.getvalue()


def _literal(text: str, length: int = 24) -> str:
    """Matplotlib reads the text between two dollar signs as mathematics."""
    return (text if len(text) <= length else text[: length - 1] + "…").replace("$", r"\$")


def _show(axes: Axes, image: Image.Image, evidence: Evidence) -> None:
    axes.imshow(image, extent=(0, evidence.photo.width, evidence.photo.height, 0))
    axes.set_axis_off()


def _draw_map(axes: Axes, evidence: Evidence, label: int, limit: float, side: int) -> None:
    image = evidence.photo.within(side)
    _show(axes, paint_heat(image, evidence.grid.upsample(evidence.class_maps[label] / limit, *image.size)), evidence)
    for regions, name, colour, style in zip(
        evidence.regions(label), ("h+", "h−"), (FOR, AGAINST), ("-", ":"), strict=True
    ):
        if len(regions):
            edges = _outline(evidence.grid.boxes(regions))
            axes.add_collection(
                LineCollection(edges, colors="white", linewidths=3.6, capstyle="projecting"), autolim=False
            )
            axes.add_collection(
                LineCollection(edges, colors=colour, linewidths=2, linestyles=style, label=name), autolim=False
            )
    axes.plot(*evidence[label].point, marker="+", color="black", markersize=11, markeredgewidth=2)
    axes.legend(loc="lower left", ncols=2, fontsize=9)


def _outline(boxes: np.ndarray) -> list[Any]:
    """The boxes' edges, less those that two of them share."""
    edges: set[Any] = set()
    for x0, y0, x1, y1 in boxes.round(3).tolist():
        edges ^= {((x0, y0), (x1, y0)), ((x0, y1), (x1, y1)), ((x0, y0), (x0, y1)), ((x1, y0), (x1, y1))}
    return sorted(edges)


def _draw_ranking(axes: Axes, evidence: Evidence, label: int) -> None:
    labels = evidence.ranking[:RANKED]
    shown = [evidence[one] for one in (labels if label in labels else [*labels[:-1], label])]
    rows = np.arange(len(shown))
    axes.barh(rows - 0.18, [one.top for one in shown], 0.36, color=FOR, label="h+")
    against = [evidence.pooling.alpha * one.low for one in shown]
    axes.barh(rows + 0.18, against, 0.36, color=AGAINST, hatch="///", edgecolor="white", linewidth=0, label="α × h−")
    axes.plot([one.score for one in shown], rows, "kd", markersize=5, label="score")
    axes.set_yticks(rows, [_literal(one.name, 20) for one in shown])
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.invert_yaxis()
    axes.locator_params(axis="x", nbins=4)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, fontsize=9, columnspacing=1)


def _draw_mask(axes: Axes, image: Image.Image, segmentation: Segmentation) -> None:
    _show(axes, paint_mask(image, segmentation.bounded), segmentation.evidence)
    found = segmentation.found
    patches = [Patch(color=DISTINCT[(value - 1) % len(DISTINCT)]) for value in found] or [Patch(color="none")]
    axes.legend(
        patches,
        [f" {_literal(name)}" for name in found.values()] or ["no class is present"],
        loc="lower left",
        fontsize=8,
    )


def _draw_modalities(figure: Figure, evidence: Evidence, label: int) -> None:
    maps, image = evidence.modality_maps(label), evidence.photo.within(160)
    limit, gap = float(np.abs(maps).max()) or 1.0, 6
    strip = Image.new("RGB", (len(maps) * (image.width + gap) - gap, image.height), "white")
    for index, one in enumerate(maps):
        strip.paste(
            paint_heat(image, evidence.grid.upsample(one / limit, *image.size)), (index * (image.width + gap), 0)
        )
    axes = figure.add_axes((0.02, 0.02, 0.53, 0.15))
    axes.imshow(strip)
    axes.set_axis_off()
    figure.text(0.285, 0.18, f"modalities (M = {len(maps)})", size=9, ha="center")
