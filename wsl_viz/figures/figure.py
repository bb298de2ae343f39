"""The printed figure, as a Matplotlib figure or as a PNG file."""

import io
from typing import TYPE_CHECKING, Any

import cv2

from wsl_viz.evidence.evidence import Evidence
from wsl_viz.figures.drawing import DPI, HEIGHT, to_figure, to_pixels
from wsl_viz.figures.layout import figure_marks
from wsl_viz.masks.segmentation import Segmentation

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw_figure(evidence: Evidence, label: int, segmentation: Segmentation, side: int = HEIGHT) -> "Figure":
    """The photos are sharp until the figure is `side` pixels high."""
    return to_figure(list(figure_marks(evidence, label, segmentation, side / HEIGHT)))


def figure_png(evidence: Evidence, label: int, segmentation: Segmentation) -> bytes:
    """The same figure at its own size, quickly."""
    pixels = to_pixels(list(figure_marks(evidence, label, segmentation)))
    return cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()  # quicker than Pillow's


def figure_bytes(figure: "Figure", kind: str, dpi: int = DPI) -> bytes:
    """A figure as "png", "svg" or "pdf"."""
    options: dict[str, Any] = {"pil_kwargs": {"compress_level": 1}} if kind == "png" else {}
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=dpi, **options)
    return buffer.getvalue()
