"""What an encoder makes of a photo."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from torch import Tensor

from wsl_viz.data.images import Photo
from wsl_viz.grid import Grid

BLOCK = 2048  # regions


@dataclass(frozen=True, eq=False)
class Encoding:
    """What an encoder makes of an image.

    Attributes
    ----------
    features : Tensor [rows, columns, D]
        Each region's. They are float16 where they are read straight from the cache.
    grid : Grid
        Where the regions lie in the upright original.
    """

    features: Tensor = field(repr=False)
    grid: Grid

    @staticmethod
    def tiling(features: Tensor, photo: Photo) -> "Encoding":
        """Of regions that tile the photo."""
        return Encoding(features, Grid(features.shape[0], features.shape[1], photo.width, photo.height))

    @property
    def regions(self) -> Tensor:
        """float32 [rows * columns, D], in the order of the grid's region numbers."""
        return self.features.flatten(0, 1).float()

    def blocks(self) -> Iterator[Tensor]:
        """`regions`, a few thousand at a time, which bounds the memory that a tiled image takes."""
        return (block.float() for block in self.features.flatten(0, 1).split(BLOCK))

    def each(self, measure: Callable[[Tensor, slice], Tensor]) -> Tensor:
        """[regions, ...], from `measure(block, its region numbers)`.

        Results go straight into one tensor. Kept in a list, each would stop a block's memory from being used again.
        """
        for number, block in enumerate(self.blocks()):
            place = slice(number * BLOCK, (number + 1) * BLOCK)
            values = measure(block, place)
            if not number:
                whole = values.new_empty(self.grid.regions, *values.shape[1:])
            whole[place] = values
            del values
        return whole


class Encodings(Protocol):
    """Several images' encodings: a list, or something that fetches each one as it is asked for."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Encoding: ...

    def __iter__(self) -> Iterator[Encoding]: ...
