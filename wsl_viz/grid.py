"""Where each region lies in the image. Nothing else converts between regions and pixels."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from wsl_viz.layouts import Layout

Crop = tuple[float, float, float, float]  # (x0, y0, x1, y1), as shares of an image
WHOLE: Crop = (0, 0, 1, 1)
DATA_SHARE = 0.95  # of a region's pixels


def covered_shares(mask: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The share of each box [K, (x0, y0, x1, y1)] that a bool mask covers, from its summed-area table."""
    sums = cv2.integral(mask.astype(np.uint8))
    size = np.array(mask.shape[::-1])
    first = np.rint(boxes[:, :2]).clip(0, size - 1).astype(int)
    x0, y0 = first.T
    x1, y1 = np.rint(boxes[:, 2:]).clip(first + 1, size).astype(int).T
    return (sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]) / ((x1 - x0) * (y1 - y0))


@dataclass(frozen=True)
class Grid(Layout):
    """`rows` x `columns` regions, numbered row by row, over an image of `width` x `height` pixels.

    The regions tile the image, unless `window` gives each one's width and height as shares of the image's. Windows
    are spread evenly from edge to edge, and overlap. An imported classifier's regions may tile only a `crop`.
    """

    rows: int
    columns: int
    width: int
    height: int
    window: tuple[float, float] | None = None
    crop: Crop = WHOLE
    tile_regions: int | None = None
    valid: np.ndarray | None = field(default=None, compare=False, repr=False)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def regions(self) -> int:
        return self.rows * self.columns

    @cached_property
    def span(self) -> np.ndarray:
        """A region's (width, height), as shares of the image's."""
        return np.array(self.window or self._extent / (self.columns, self.rows))

    @property
    def _extent(self) -> np.ndarray:
        return np.subtract(self.crop[2:], self.crop[:2])

    @cached_property
    def step(self) -> np.ndarray:
        """(across, down) from one region to the next, as shares of the image."""
        gaps = np.array([self.columns, self.rows]) - 1
        return np.where(gaps > 0, (self._extent - self.span) / gaps.clip(min=1), 1.0)

    def over(self, width: int, height: int) -> "Grid":
        """The same regions on a copy of the image at another size."""
        return replace(self, width=width, height=height)

    def boxes(self, regions: np.ndarray) -> np.ndarray:
        """Region numbers [K] to [K, (x0, y0, x1, y1)] in pixels."""
        rows, columns = np.divmod(regions, self.columns)
        corner = self.crop[:2] + np.stack([columns, rows], axis=-1) * self.step
        return np.concatenate([corner, corner + self.span], axis=-1).clip(0, 1) * ([self.width, self.height] * 2)

    def neighbours(self, regions: np.ndarray) -> np.ndarray:
        rows, columns = np.divmod(regions, self.columns)
        return np.stack([regions + self.columns * (rows + 1 < self.rows), regions + (columns + 1 < self.columns)], -1)

    def in_tiles(self, side: float) -> "Grid":
        """The same regions, of an image that was read in tiles of `side` pixels."""
        rows, columns = (
            round(n * min(1, side / length)) for n, length in zip(self.shape, (self.height, self.width), strict=True)
        )
        return replace(self, tile_regions=rows * columns)

    def with_data(self, pixels: np.ndarray) -> "Grid":
        """The same regions, with `valid` set from a bool mask, of any size, of the pixels that hold data."""
        shares = covered_shares(pixels, self.over(*pixels.shape[::-1]).boxes(np.arange(self.regions)))
        return replace(self, valid=None if (valid := shares >= DATA_SHARE * shares.max()).all() else valid)

    def region_at(self, points: np.ndarray) -> np.ndarray:
        """Points [..., (x, y)] in pixels to the numbers [...] of the regions whose centres are nearest."""
        places = (np.asarray(points) / (self.width, self.height) - self.crop[:2] - self.span / 2) / self.step
        nearest = np.floor(places + 0.5).clip(0, (self.columns - 1, self.rows - 1)).astype(int)
        return nearest[..., 1] * self.columns + nearest[..., 0]

    def upsample(self, values: np.ndarray, width: int, height: int) -> np.ndarray:
        """A map [rows, columns] as [height, width], interpolated between the regions' centres; 0 outside a crop."""
        (x, y), (left, top) = 1 / (self.step * (width, height)), (self.crop[:2] + self.span / 2) / self.step
        to_grid = np.array([[x, 0, x / 2 - left], [0, y, y / 2 - top]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        source = np.ascontiguousarray(values, dtype=np.float32)
        fine = cv2.warpAffine(source, to_grid, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return self.cropped(fine)

    def cropped(self, pixels: np.ndarray) -> np.ndarray:
        """Values [height, width] over the image, with zeros where the model does not look."""
        if self.valid is not None:
            valid = self.valid.reshape(self.shape).astype(np.uint8)
            pixels = pixels * cv2.resize(valid, pixels.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        if self.crop == WHOLE:
            return pixels
        x0, y0, x1, y1 = np.rint(np.clip(self.crop, 0, 1) * (pixels.shape[::-1] * 2)).astype(int)
        kept = np.zeros_like(pixels)
        kept[y0:y1, x0:x1] = pixels[y0:y1, x0:x1]
        return kept

    def downsample(self, values: np.ndarray) -> np.ndarray:
        """Pixels [height, width] of any size as [rows, columns]: the mean over each region of a tiling."""
        return cv2.resize(values.astype(np.float32), (self.columns, self.rows), interpolation=cv2.INTER_AREA)
