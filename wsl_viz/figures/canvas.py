"""A display list in pixels from the top left, with two renderers: Matplotlib, and a quicker one for PNG files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import cv2
import numpy as np
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont

from wsl_viz.colours import to_rgb

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WIDTH, HEIGHT, DPI = 1200, 640, 100
INK, PAPER = "#000000", "#ffffff"
_MIDDLE = 0.36  # of a font's size: from the baseline to the middle of a digit

Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Picture:
    box: Box
    image: Image.Image


@dataclass(frozen=True)
class Boxes:
    """Filled rectangles (x0, y0, x1, y1). A level or upright line is a thin one."""

    boxes: Sequence[Sequence[float]] | np.ndarray
    colour: str


@dataclass(frozen=True)
class Strokes:
    """Hairlines (x0, y0, x1, y1) at any angle."""

    ends: Sequence[Sequence[float]]
    colour: str


@dataclass(frozen=True)
class Text:
    """One line, whose middle is at the height `y`. `size` is in pixels."""

    x: float
    y: float
    text: str
    size: int = 14
    align: Literal["left", "center", "right"] = "left"
    bold: bool = False

    @property
    def width(self) -> float:
        return _render_text(self.text, self.size, self.bold)[2]


Shape = Picture | Boxes | Strokes | Text


def to_figure(shapes: Iterable[Shape]) -> "Figure":
    """Text and lines stay vectors. No pyplot state is used."""
    from matplotlib.collections import LineCollection, PolyCollection
    from matplotlib.figure import Figure

    figure, points = Figure(figsize=(WIDTH / DPI, HEIGHT / DPI), dpi=DPI), 72 / DPI
    axes = figure.add_axes((0, 0, 1, 1))
    for order, shape in enumerate(shapes):
        if isinstance(shape, Picture):
            x0, y0, x1, y1 = shape.box
            axes.imshow(shape.image, extent=(x0, x1, y1, y0), zorder=order)
        elif isinstance(shape, Boxes):
            corners = np.reshape(shape.boxes, (-1, 4))[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
            axes.add_collection(PolyCollection(list(corners), facecolors=shape.colour, linewidths=0, zorder=order))
        elif isinstance(shape, Strokes):
            ends = list(np.reshape(shape.ends, (-1, 2, 2)))
            axes.add_collection(LineCollection(ends, colors=shape.colour, linewidths=points, zorder=order))
        else:
            style = {"size": shape.size * points, "weight": "bold" if shape.bold else "normal", "ha": shape.align}
            axes.text(shape.x, shape.y + _MIDDLE * shape.size, shape.text, style, parse_math=False, zorder=order)
    axes.set(xlim=(0, WIDTH), ylim=(HEIGHT, 0))
    axes.set_axis_off()
    return figure


def to_pixels(shapes: Iterable[Shape], size: tuple[int, int] = (WIDTH, HEIGHT)) -> np.ndarray:
    """RGB [height, width, 3], many times faster than Matplotlib draws it."""
    canvas = np.full((*size[::-1], 3), 255, np.uint8)
    for shape in shapes:
        if isinstance(shape, Picture):
            x0, y0, x1, y1 = shape.box
            canvas[y0:y1, x0:x1] = cv2.resize(np.asarray(shape.image), (x1 - x0, y1 - y0))
        elif isinstance(shape, Boxes):
            colour = to_rgb(shape.colour)
            for x0, y0, x1, y1 in np.floor(np.reshape(shape.boxes, (-1, 4)) + 0.5).astype(int).tolist():
                if x1 > x0 and y1 > y0:
                    cv2.rectangle(canvas, (x0, y0), (x1 - 1, y1 - 1), colour, cv2.FILLED)
        elif isinstance(shape, Strokes):
            ends = np.reshape(shape.ends, (-1, 2, 2)).round().astype(np.int32)
            cv2.polylines(canvas, list(ends), False, to_rgb(shape.colour), 1, cv2.LINE_AA)
        else:
            _write(canvas, shape)
    return canvas


def _write(canvas: np.ndarray, text: Text) -> None:
    ink, (left, top), width = _render_text(text.text, text.size, text.bold)
    x = max(0, round(text.x - width * {"left": 0, "center": 0.5, "right": 1}[text.align]) + left)
    y = max(0, round(text.y + _MIDDLE * text.size) + top)
    under = canvas[y : y + ink.shape[0], x : x + ink.shape[1]]
    under[:] = under * ink[: under.shape[0], : under.shape[1], None]


@lru_cache(maxsize=512)  # a batch repeats most of its words
def _render_text(text: str, size: int, bold: bool) -> tuple[np.ndarray, tuple[int, int], float]:
    """The rendered text (1 is paper, 0 is ink), its top left corner from the baseline's start, and its width."""
    face = font(size, bold)
    left, top, right, bottom = map(int, face.getbbox(text, anchor="ls"))
    image = Image.new("L", (right - left, bottom - top), 255)
    ImageDraw.Draw(image).text((-left, -top), text, 0, face, anchor="ls")
    return np.asarray(image) / np.float32(255), (left, top), face.getlength(text)


@cache
def font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", f"DejaVuSans{'-Bold' * bold}.ttf"), size)
