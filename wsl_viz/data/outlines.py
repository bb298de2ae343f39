"""Masks drawn from polygons and run lengths."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from wsl_viz.errors import WslVizError

VOID = -1

Outline = list[list[float]] | dict[str, Any]  # polygons as x, y, x, y... in pixels, or COCO's run lengths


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
