"""How evidence is drawn for classes, and for numbers."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from wsl_viz.colours import FOR
from wsl_viz.evidence.captions import equation, number_equation
from wsl_viz.evidence.evidence import Evidence, Point
from wsl_viz.figures.canvas import INK, PAPER, Boxes, Picture, Shape, Text
from wsl_viz.figures.layout import figure_shapes, fitted, overlay, photo_in, short
from wsl_viz.masks.segmentation import Segmentation, segment

LEGEND = "Orange raises the number, and blue lowers it."


def counted_points(segmentation: Segmentation, label: int) -> list[Point]:
    return [one.point for one in segmentation.objects if one.name == segmentation.evidence.model.classes[label]]


def number_shapes(evidence: Evidence, label: int, segmentation: Segmentation, zoom: float = 1) -> Iterator[Shape]:
    doubt = "Unlike anything it learned.  " * bool(evidence.unfamiliar)
    name = short(evidence.model.classes[label], 44 - len(doubt))
    yield Text(24, 27, doubt + evidence.prediction.describe(label, name), 24, bold=True)
    yield Text(24, 59, f"{number_equation(evidence, label)}     ({short(evidence.model.name)}; 90% interval)", 15)
    left, right = fitted((24, 84, 590, 600), evidence), fitted((610, 84, 1176, 600), evidence)
    image = photo_in(evidence, left, zoom)
    yield Picture(left, image)
    yield Picture(right, overlay(evidence, label, image))
    yield Text(right[0], right[3] + 18, LEGEND)
    if points := counted_points(segmentation, label):
        places = np.tile(np.multiply(points, (left[2] - left[0]) / evidence.photo.width) + left[:2], 2)
        for reach, colour in ((4, INK), (3, PAPER), (2, FOR)) if len(points) < 1000 else ((1, FOR),):
            yield Boxes(places + reach * np.array([-1, -1, 1, 1]), colour)
        yield Text(left[0], left[3] + 18, "A point for each object that was counted.")


class Style(NamedTuple):
    """Each function takes the evidence and a class."""

    shapes: Callable[[Evidence, int, Segmentation, float], Iterator[Shape]]  # the whole printed figure
    equation: Callable[[Evidence, int], str]
    outlined: Callable[[Evidence, int], tuple[np.ndarray, np.ndarray]]  # the regions of h+ and of h-
    points: Callable[[Evidence, int], list[Point]]
    marker: dict[str, Any]  # Matplotlib's options for the points
    legend: str


CLASSES = Style(
    figure_shapes,
    equation,
    outlined=Evidence.regions,
    points=lambda evidence, label: [evidence[label].point],
    marker={"marker": "+", "markersize": 9},
    legend="Orange is evidence for the class, and blue against it.",
)
NUMBERS = Style(
    number_shapes,
    number_equation,
    outlined=lambda *_: (np.empty(0, int), np.empty(0, int)),
    points=lambda evidence, label: counted_points(segment(evidence), label),
    marker={"marker": "o", "markersize": 2.5},
    legend=LEGEND,
)


def style_of(evidence: Evidence) -> Style:
    return NUMBERS if evidence.model.task.numeric else CLASSES
