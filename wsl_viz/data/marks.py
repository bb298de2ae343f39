"""Marks: the points, boxes and masks with which a user says where a class is in an image, or where none is."""

import warnings
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from wsl_viz.grid import Grid

BACKGROUND = -1  # as a label: no class is there
BACKGROUND_NAME = "background"
MASK_SIDE = 256  # a mask is kept on a square of this side, stretched over the image


@dataclass(frozen=True)
class Mark:
    """A point (x, y), a box from there to (x1, y1), or a mask. Coordinates are shares of the upright image's sides."""

    label: int
    x: float
    y: float
    x1: float | None = None
    y1: float | None = None
    mask: str | None = None  # COCO's run lengths. (x, y) is then the pixel that lies deepest inside it

    @classmethod
    def of_mask(cls, label: int, mask: np.ndarray) -> Self:
        """From bool [height, width] with at least one pixel set. A line thinner than MASK_SIDE's pixels is kept."""
        shares = cv2.resize(mask.astype(np.float32), (MASK_SIDE, MASK_SIDE), interpolation=cv2.INTER_AREA)
        square = (shares >= shares.max() / 2).astype(np.uint8)
        depth = cv2.distanceTransform(np.pad(square, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
        y, x = (np.array(divmod(depth.argmax(), MASK_SIDE)) + 0.5) / MASK_SIDE
        return cls(label, float(x), float(y), mask=coco_mask.encode(np.asfortranarray(square))["counts"].decode())

    @property
    def kind(self) -> str:
        return "mask" if self.mask else "point" if self.x1 is None else "box"

    def pixels(self, width: int, height: int) -> np.ndarray:
        """What it covers of the image at this size, as bool [height, width]. A point covers one pixel."""
        covered = np.zeros((height, width), dtype=bool)
        if self.mask:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # pycocotools on NumPy 2
                square = coco_mask.decode({"size": [MASK_SIDE, MASK_SIDE], "counts": self.mask})
            covered = cv2.resize(square.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA) >= 0.5
        elif self.x1 is not None and self.y1 is not None:
            x0, y0, x1, y1 = np.rint(np.array([self.x, self.y, self.x1, self.y1]) * ((width, height) * 2)).astype(int)
            covered[y0:y1, x0:x1] = True
        if not covered.any():
            x, y = self.centre
            covered[min(int(y * height), height - 1), min(int(x * width), width - 1)] = True
        return covered

    def regions(self, grid: Grid) -> np.ndarray:
        """The numbers of the regions whose centres it covers, or else of the one nearest region."""
        if self.kind != "point":
            centres = grid.over(MASK_SIDE, MASK_SIDE).centres(np.arange(grid.regions)).clip(0, MASK_SIDE - 1)
            x, y = centres.astype(int).T
            if len(inside := np.flatnonzero(self.pixels(MASK_SIDE, MASK_SIDE)[y, x])):
                return inside
        return grid.over(1, 1).region_at(np.array([self.centre]))

    @property
    def centre(self) -> tuple[float, float]:
        if self.x1 is None or self.y1 is None:
            return self.x, self.y
        return (self.x + self.x1) / 2, (self.y + self.y1) / 2
