"""Where each region lies in the image."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Grid:
    """`side` x `side` regions, numbered row by row, over an image of `width` x `height` pixels.

    A region spans `region_scale` of each side of the image, and regions are spread evenly from edge to edge.
    At 1 / side they tile the image; above that they overlap.
    """

    side: int
    region_scale: float
    width: int
    height: int

    @property
    def step(self) -> float:
        """From one region to the next, as a share of the image."""
        return (1 - self.region_scale) / (self.side - 1) if self.side > 1 else 1.0

    def boxes(self, regions: np.ndarray) -> np.ndarray:
        """Region numbers [K] to [K, (x0, y0, x1, y1)] in pixels."""
        rows, columns = np.divmod(regions, self.side)
        corner = np.stack([columns, rows], axis=-1) * self.step
        return np.concatenate([corner, corner + self.region_scale], axis=-1) * ([self.width, self.height] * 2)

    def centres(self, regions: np.ndarray) -> np.ndarray:
        """Region numbers [K] to [K, (x, y)] in pixels."""
        boxes = self.boxes(regions)
        return (boxes[..., :2] + boxes[..., 2:]) / 2

    def upsample(self, values: np.ndarray, width: int, height: int) -> np.ndarray:
        """A map [side, side] as [height, width], interpolated between the regions' centres."""
        x, y = 1 / (width * self.step), 1 / (height * self.step)
        first = self.region_scale / 2 / self.step
        to_grid = np.array([[x, 0, x / 2 - first], [0, y, y / 2 - first]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        source = np.ascontiguousarray(values, dtype=np.float32)
        return cv2.warpAffine(source, to_grid, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
