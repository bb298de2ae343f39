"""Rasterising polygons and run lengths, and aligning boxes and masks with an image that was resized or rotated."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from wsl_viz.data.dataset import UNIT_FRAME, Box, Sample
from wsl_viz.data.images import Shape, measure, upright
from wsl_viz.errors import WslVizError

VOID = -1

Outline = list[list[float]] | dict[str, Any]  # polygons as x, y, x, y... in pixels, or COCO's run lengths
Size = tuple[int, int]  # width and height

SCALED = "Scaled the boxes and masks of images that were annotated at another size"
TURNED = "Rotated the boxes and masks of images that were annotated before their EXIF rotation"
MISFIT = "Ignored boxes and masks that do not fit their image, but kept the labels of"

# For each EXIF orientation that swaps the sides: whether x and y then run backwards.
_MIRRORED = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


def draw_mask(path: Path, height: int, width: int, outlines: list[tuple[int, Outline]]) -> np.ndarray:
    """Each outline filled with its value. Where they overlap, the smaller lies on top, and VOID beneath all."""
    mask = np.zeros((height, width), dtype=np.int16)
    try:
        shapes = [(value, shape) for value, outline in outlines for shape in _encode(outline, height, width)]
        for value, shape in sorted(shapes, key=lambda one: (one[0] > 0, -int(coco_mask.area(one[1])))):
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # pycocotools on NumPy 2
                mask[coco_mask.decode(shape) > 0] = value
    except (ValueError, OverflowError) as error:
        raise WslVizError(f"{path}: its segmentation is damaged ({error}).") from error
    return mask


def _encode(outline: Outline, height: int, width: int) -> list[Any]:
    if isinstance(outline, dict):
        if tuple(outline["size"]) != (height, width):
            raise ValueError(f"its size is {tuple(outline['size'])}, and the image's is {(height, width)}")
        return [outline if isinstance(outline["counts"], str) else coco_mask.frPyObjects(outline, height, width)]
    # pycocotools walks every edge pixel by pixel, so a corner far outside the image would exhaust memory.
    reach = 2 * max(height, width)
    polygons = [np.clip(polygon, -reach, reach).tolist() for polygon in outline if len(polygon) >= 6]
    return [coco_mask.merge(coco_mask.frPyObjects(polygons, height, width))] if polygons else []


def blank_mask(path: Path) -> np.ndarray:
    shape = measure(path)
    return np.zeros((shape.height, shape.width), dtype=np.int16)


def aligned(sample: Sample, shape: Shape, frame: Size | None, mask_size: Size | None) -> tuple[Sample, set[str]]:
    """Bring boxes that were drawn on `frame`, and a mask of `mask_size`, to the upright image's pixels.

    Also returns the changes that were made, for a warning.
    """
    boxes, mask = sample.boxes, sample.mask
    box_change = None if frame == UNIT_FRAME else _change(frame, shape)
    mask_change = _change(mask_size, shape) if mask else None
    if boxes and frame and frame != shape[:2] and box_change != MISFIT:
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
    """Whether the aspect ratios are equal, up to rounding to whole pixels."""
    return abs(size[0] * shape.height - size[1] * shape.width) <= max(*size, *shape[:2])


def _moved(box: Box, frame: Size, shape: Shape, turn: bool) -> Box:
    xs, ys = np.array([box.x0, box.x1]) / frame[0], np.array([box.y0, box.y1]) / frame[1]
    if turn:
        mirror_x, mirror_y = _MIRRORED[shape.orientation]
        xs, ys = 1 - ys[::-1] if mirror_x else ys, 1 - xs[::-1] if mirror_y else xs
    (x0, x1), (y0, y1) = (xs * shape.width).round(3).tolist(), (ys * shape.height).round(3).tolist()
    return Box(box.label, x0, y0, x1, y1, box.difficult)


def _moved_mask(read: Callable[[], np.ndarray], shape: Shape, turn: bool) -> np.ndarray:
    mask = upright(read(), shape.orientation if turn else 1)
    return cv2.resize(mask, shape[:2], interpolation=cv2.INTER_NEAREST_EXACT)
