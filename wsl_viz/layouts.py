"""Where the instances of a bag lie. `Grid` is the layout of one image, whole or in tiles."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

Values = TypeVar("Values", bound=Any)


class Layout(ABC):
    """Instances are called regions, and are numbered from 0."""

    tile_regions: int | None = None  # how many regions one tile has, if the image was read in tiles
    valid: np.ndarray | None = None  # bool [N]: the regions that hold data, if some do not. Only they are pooled

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The shape of one class's map."""

    @property
    def regions(self) -> int:
        return self.shape[0]

    def pooled(self, values: Values) -> Values:
        """Of values [..., N], those of the regions that hold data."""
        return values if self.valid is None else values[..., self.valid]

    @abstractmethod
    def boxes(self, regions: np.ndarray) -> np.ndarray:
        """Region numbers [K] to [K, (x0, y0, x1, y1)], in pixels of the image that each lies in."""

    def centres(self, regions: np.ndarray) -> np.ndarray:
        """Region numbers [K] to [K, (x, y)] in pixels."""
        boxes = self.boxes(regions)
        return (boxes[..., :2] + boxes[..., 2:]) / 2

    def locate(self, region: int) -> tuple[int, "Layout", int]:
        """The number of the image that a region lies in, that image's layout, and the region's number there."""
        return 0, self, region

    def neighbours(self, regions: np.ndarray) -> np.ndarray:
        """[K, (below, right)]: the next region in each direction, or the region itself where there is none."""
        return np.stack([regions, regions], axis=-1)


@dataclass(frozen=True)
class Unplaced(Layout):
    """Instances that have no place, such as the rows of a table."""

    count: int

    @property
    def shape(self) -> tuple[int]:
        return (self.count,)

    def boxes(self, regions: np.ndarray) -> np.ndarray:
        return np.zeros((*np.shape(regions), 4))


@dataclass(frozen=True, eq=False)
class Coordinates(Layout):
    """Square patches of one large image, such as those of a slide."""

    corners: np.ndarray  # [N, (x0, y0)] in pixels
    side: float
    tile_regions: int | None = None

    @property
    def shape(self) -> tuple[int]:
        return (len(self.corners),)

    def boxes(self, regions: np.ndarray) -> np.ndarray:
        return np.concatenate([self.corners[regions], self.corners[regions] + self.side], axis=-1)


@dataclass(frozen=True)
class Stack(Layout):
    """Several images, or the frames of a video, one after another."""

    parts: tuple[Layout, ...]

    @cached_property
    def starts(self) -> np.ndarray:
        """The number of each part's first region, and then the number of regions."""
        return np.cumsum([0, *(part.regions for part in self.parts)])

    @property
    def shape(self) -> tuple[int]:
        return (int(self.starts[-1]),)

    @cached_property
    def valid(self) -> np.ndarray | None:  # type: ignore[override]
        if all(part.valid is None for part in self.parts):
            return None
        return np.concatenate([np.ones(one.regions, bool) if one.valid is None else one.valid for one in self.parts])

    def part_of(self, regions: np.ndarray) -> np.ndarray:
        """The image that each region lies in."""
        return np.searchsorted(self.starts, regions, side="right") - 1

    def locate(self, region: int) -> tuple[int, Layout, int]:
        part = int(self.part_of(np.array(region)))
        return part, self.parts[part], region - int(self.starts[part])

    def boxes(self, regions: np.ndarray) -> np.ndarray:
        parts, boxes = self.part_of(regions), np.empty((*np.shape(regions), 4))
        for part in np.unique(parts):
            boxes[parts == part] = self.parts[part].boxes(regions[parts == part] - self.starts[part])
        return boxes

    def neighbours(self, regions: np.ndarray) -> np.ndarray:
        parts, found = self.part_of(regions), super().neighbours(regions)
        for part, start in ((part, self.starts[part]) for part in np.unique(parts)):
            found[parts == part] = start + self.parts[part].neighbours(regions[parts == part] - start)
        return found
