"""A drawing is a list of marks, in pixels from the top left. It becomes a Matplotlib figure, or at once an image."""

from collections.abc import Sequence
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
        return _lettering(self.text, self.size, self.bold)[2]


Mark = Picture | Boxes | Strokes | Text


def to_figure(marks: Sequence[Mark]) -> "Figure":
    """Text and lines stay vectors. No pyplot state is used."""
    from matplotlib.collections import LineCollection, PolyCollection
    from matplotlib.figure import Figure

    figure, points = Figure(figsize=(WIDTH / DPI, HEIGHT / DPI), dpi=DPI), 72 / DPI
    axes = figure.add_axes((0, 0, 1, 1))
    for order, mark in enumerate(marks):
        if isinstance(mark, Picture):
            x0, y0, x1, y1 = mark.box
            axes.imshow(mark.image, extent=(x0, x1, y1, y0), zorder=order)
        elif isinstance(mark, Boxes):
            corners = np.reshape(mark.boxes, (-1, 4))[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
            axes.add_collection(PolyCollection(list(corners), facecolors=mark.colour, linewidths=0, zorder=order))
        elif isinstance(mark, Strokes):
            ends = list(np.reshape(mark.ends, (-1, 2, 2)))
            axes.add_collection(LineCollection(ends, colors=mark.colour, linewidths=points, zorder=order))
        else:
            style = {"size": mark.size * points, "weight": "bold" if mark.bold else "normal", "ha": mark.align}
            axes.text(mark.x, mark.y + _MIDDLE * mark.size, mark.text, style, parse_math=False, zorder=order)
    axes.set(xlim=(0, WIDTH), ylim=(HEIGHT, 0))
    axes.set_axis_off()
    return figure


def to_pixels(marks: Sequence[Mark], size: tuple[int, int] = (WIDTH, HEIGHT)) -> np.ndarray:
    """RGB [height, width, 3], many times sooner than Matplotlib gives it."""
    canvas = np.full((*size[::-1], 3), 255, np.uint8)
    for mark in marks:
        if isinstance(mark, Picture):
            x0, y0, x1, y1 = mark.box
            canvas[y0:y1, x0:x1] = cv2.resize(np.asarray(mark.image), (x1 - x0, y1 - y0))
        elif isinstance(mark, Boxes):
            colour = to_rgb(mark.colour)
            for x0, y0, x1, y1 in np.floor(np.reshape(mark.boxes, (-1, 4)) + 0.5).astype(int).tolist():
                if x1 > x0 and y1 > y0:
                    cv2.rectangle(canvas, (x0, y0), (x1 - 1, y1 - 1), colour, cv2.FILLED)
        elif isinstance(mark, Strokes):
            ends = np.reshape(mark.ends, (-1, 2, 2)).round().astype(np.int32)
            cv2.polylines(canvas, list(ends), False, to_rgb(mark.colour), 1, cv2.LINE_AA)
        else:
            _write(canvas, mark)
    return canvas


def _write(canvas: np.ndarray, text: Text) -> None:
    ink, (left, top), width = _lettering(text.text, text.size, text.bold)
    x = max(0, round(text.x - width * {"left": 0, "center": 0.5, "right": 1}[text.align]) + left)
    y = max(0, round(text.y + _MIDDLE * text.size) + top)
    under = canvas[y : y + ink.shape[0], x : x + ink.shape[1]]
    under[:] = under * ink[: under.shape[0], : under.shape[1], None]


@lru_cache(maxsize=512)  # a batch repeats most of its words
def _lettering(text: str, size: int, bold: bool) -> tuple[np.ndarray, tuple[int, int], float]:
    """How much light each pixel keeps, where the first lies from the start of the baseline, and the text's width."""
    font = _font(size, bold)
    left, top, right, bottom = map(int, font.getbbox(text, anchor="ls"))
    image = Image.new("L", (right - left, bottom - top), 255)
    ImageDraw.Draw(image).text((-left, -top), text, 0, font, anchor="ls")
    return np.asarray(image) / np.float32(255), (left, top), font.getlength(text)


@cache
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", f"DejaVuSans{'-Bold' * bold}.ttf"), size)
