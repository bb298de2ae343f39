"""Holding boxes and masks against the image as it is now, which may have been shrunk or turned since."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags

from wsl_viz.data.dataset import UNIT_FRAME, Box, Sample
from wsl_viz.data.images import opened

Size = tuple[int, int]  # width and height

SCALED = "Scaled the boxes and masks of images that were annotated at another size"
TURNED = "Turned the boxes and masks of images that were annotated before their EXIF rotation"
MISFIT = "Kept the labels, but not the boxes or masks, of images that these do not fit"

# For each EXIF orientation that swaps the sides: whether x and y then run backwards.
_MIRRORED = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


class Shape(NamedTuple):
    """An image's upright size, and the EXIF orientation that makes it so."""

    width: int
    height: int
    orientation: int = 1


def measure(path: Path) -> Shape:
    with opened(path, str(path)) as image:
        orientation = 1
        with suppress(Exception):  # a faulty EXIF block leaves the pixels sound
            orientation = int(image.getexif().get(ExifTags.Base.Orientation, 1))
        is_swapped = orientation in _MIRRORED and image.format != "TIFF"  # Pillow gives a TIFF's upright size
        return Shape(image.height, image.width, orientation) if is_swapped else Shape(*image.size, orientation)


def stored_size(path: Path) -> Size:
    with opened(path, str(path)) as image:
        return image.size


def blank_mask(path: Path) -> np.ndarray:
    shape = measure(path)
    return np.zeros((shape.height, shape.width), dtype=np.int16)


def fitted(sample: Sample, shape: Shape, frame: Size | None, mask_size: Size | None) -> tuple[Sample, set[str]]:
    """The sample with boxes drawn on `frame`, and a mask of `mask_size`, in upright pixels; and what that took."""
    size, boxes, mask = shape[:2], sample.boxes, sample.mask
    box_change = None if frame == UNIT_FRAME else _change(frame, shape)
    mask_change = _change(mask_size, shape) if mask else None
    if boxes and frame and frame != size and box_change != MISFIT:
        boxes = tuple(_moved(box, frame, shape, box_change == TURNED) for box in boxes)
    if any(box.x0 + box.x1 > 2 * shape.width or box.y0 + box.y1 > 2 * shape.height for box in boxes or ()):
        box_change = MISFIT
    if boxes and box_change == MISFIT:
        boxes = None
    if mask and mask_change:
        mask = None if mask_change == MISFIT else partial(_moved_mask, mask, shape, mask_change == TURNED)
    changes = {change for change in (box_change if sample.boxes else None, mask_change) if change}
    return sample if boxes is sample.boxes and mask is sample.mask else replace(sample, boxes=boxes, mask=mask), changes


def _change(size: Size | None, shape: Shape) -> str | None:
    if size is None or size == shape[:2]:
        return None
    if _is_similar(size, shape):
        return SCALED
    return TURNED if shape.orientation in _MIRRORED and _is_similar(size[::-1], shape) else MISFIT


def _is_similar(size: Size, shape: Shape) -> bool:
    """Whether the proportions are the same, but for rounding to whole pixels."""
    return abs(size[0] * shape.height - size[1] * shape.width) <= max(*size, *shape[:2])


def _moved(box: Box, frame: Size, shape: Shape, turn: bool) -> Box:
    xs, ys = np.array([box.x0, box.x1]) / frame[0], np.array([box.y0, box.y1]) / frame[1]
    if turn:
        mirror_x, mirror_y = _MIRRORED[shape.orientation]
        xs, ys = 1 - ys[::-1] if mirror_x else ys, 1 - xs[::-1] if mirror_y else xs
    (x0, x1), (y0, y1) = (xs * shape.width).round(3).tolist(), (ys * shape.height).round(3).tolist()
    return Box(box.label, x0, y0, x1, y1, box.difficult)


def _moved_mask(read: Callable[[], np.ndarray], shape: Shape, turn: bool) -> np.ndarray:
    mask = read()
    if turn:
        mirror_x, mirror_y = _MIRRORED[shape.orientation]
        mask = mask.T[:: -1 if mirror_y else 1, :: -1 if mirror_x else 1]
    rows = (np.arange(shape.height) + 0.5) * mask.shape[0] / shape.height
    columns = (np.arange(shape.width) + 0.5) * mask.shape[1] / shape.width
    return mask[np.ix_(rows.astype(int), columns.astype(int))]
