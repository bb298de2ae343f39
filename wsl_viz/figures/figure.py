"""The printed figure: for Matplotlib, as a PNG file, or as a GIF in which alpha or k sweeps its range."""

import io
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from PIL import Image

from wsl_viz.data.images import image_bytes
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.figures.canvas import DPI, HEIGHT, to_figure, to_pixels
from wsl_viz.figures.layout import frame_shapes, ranked, span_of
from wsl_viz.figures.styles import style_of
from wsl_viz.masks.segmentation import Segmentation
from wsl_viz.pooling.adjustment import Adjustment

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FRAMES = 11
_SIZE = 960, 512


def draw_figure(evidence: Evidence, label: int, segmentation: Segmentation, side: int = HEIGHT) -> "Figure":
    """The photos are sharp until the figure is `side` pixels high."""
    return to_figure(style_of(evidence).shapes(evidence, label, segmentation, side / HEIGHT))


def figure_png(evidence: Evidence, label: int, segmentation: Segmentation) -> bytes:
    """The same figure at its own size, quickly."""
    pixels = to_pixels(style_of(evidence).shapes(evidence, label, segmentation, 1))
    return cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()  # quicker than Pillow's


def figure_bytes(figure: "Figure", kind: str, dpi: int = DPI) -> bytes:
    """A figure as "png", "svg" or "pdf"."""
    options: dict[str, Any] = {"pil_kwargs": {"compress_level": 1}} if kind == "png" else {}
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=dpi, **options)
    return buffer.getvalue()


def sweep_steps(evidence: Evidence, over: str) -> list[Evidence]:
    """The frames of a sweep: "alpha" from 0 to 1 with h- switched on, or "k" from one region to half of them."""
    k_plus, k_minus = evidence.counts
    if over == "alpha":
        return [
            evidence.adjusted(Adjustment(alpha=alpha, k_minus=k_minus or k_plus))
            for alpha in np.linspace(0, 1, FRAMES).round(2).tolist()
        ]
    counts = np.unique(np.geomspace(1, max(1, evidence.grid.regions / 2), FRAMES).round().astype(int)).tolist()
    return [evidence.adjusted(Adjustment(k_plus=k, k_minus=k if k_minus else 0)) for k in counts]


def sweep_animation(evidence: Evidence, label: int, over: str) -> bytes:
    steps = sweep_steps(evidence, over)
    # One axis for every frame, so that the bars move and the axis does not.
    span = span_of([one for step in steps for one in ranked(step, label)])
    frames = [Image.fromarray(to_pixels(frame_shapes(step, label, span))) for step in steps]
    frames = [frame.resize(_SIZE, Image.Resampling.LANCZOS) for frame in frames]
    return image_bytes(
        frames[0], "GIF", save_all=True, append_images=frames[1:] + frames[-2:0:-1], duration=350, loop=0
    )
