"""The bag that an encoder makes of one image, with cells or with the sliding windows of Table 4.1 as its regions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from wsl_viz.bag import Bag
from wsl_viz.data.images import Photo
from wsl_viz.grid import Grid


@dataclass(frozen=True, eq=False)
class Encoding(Bag):
    """The bag of one image's regions.

    Attributes
    ----------
    features : Tensor [rows, columns, D]
        Each region's. They are float16 where they are read straight from the cache.
    layout : Grid
        Where the regions lie in the upright original. `grid` gives it too.
    """

    layout: Grid

    @property
    def grid(self) -> Grid:
        """Where the regions lie in the upright original."""
        return self.layout

    def where_data(self, photo: Photo) -> Self:
        """Mark the regions that lie in an image's no-data areas, so that they hold no evidence.

        Parameters
        ----------
        photo : Photo
            The image that was encoded.

        Returns
        -------
        Encoding
            With the same features.
        """
        return self if photo.valid is None else replace(self, layout=self.grid.with_data(photo.valid))

    @staticmethod
    def tiling(features: Tensor, photo: Photo) -> "Encoding":
        """From the features [rows, columns, D] of regions that tile the photo."""
        return Encoding(features, Grid(features.shape[0], features.shape[1], photo.width, photo.height))


class Encodings(Protocol):
    """Several images' encodings: a list, or something that fetches each one as it is asked for."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Encoding: ...

    def __iter__(self) -> Iterator[Encoding]: ...


def window_grid(region_scale: float, width: int = 1, height: int = 1) -> Grid:
    """Windows about a tenth of the image apart: 8 x 8 of them at a scale of 30%, 2 x 2 at 90%."""
    side = round((1 - region_scale) * 10) + 1
    return Grid(side, side, width, height, (region_scale, region_scale))


def pool_windows(cells: Encoding, region_scale: float) -> Encoding:
    """A feature map to unit-length window features, each cell weighted by its overlap."""
    grid = window_grid(region_scale, cells.grid.width, cells.grid.height)
    starts = torch.arange(grid.rows, device=cells.features.device)[:, None] * float(grid.step[0])

    def overlap(count: int) -> Tensor:
        edges = torch.arange(count + 1, device=starts.device) / count
        return (torch.minimum(starts + region_scale, edges[1:]) - torch.maximum(starts, edges[:-1])).clamp(min=0)

    pooled = torch.einsum("rh,cw,hwd->rcd", *map(overlap, cells.grid.shape), cells.features.float())
    return Encoding(normalize(pooled, dim=-1), grid)


def crop_windows(photo: Photo, region_scale: float, features: Callable[[Sequence[Photo]], Tensor]) -> Encoding:
    """The thesis's own way: each window is cut out and run through the backbone, which `features` does."""
    grid, rows = window_grid(region_scale, *photo.pixels.size), []
    for boxes in grid.boxes(np.arange(grid.regions)).reshape(*grid.shape, 4):
        corners = np.hstack([boxes[:, :2], np.ceil(boxes[:, 2:] - 1e-6)]).astype(int).tolist()
        rows.append(features([photo.with_pixels(photo.pixels.crop(box)) for box in corners]).mean(dim=(1, 2)))
    return Encoding(normalize(torch.stack(rows), dim=-1), grid.over(photo.width, photo.height))
