"""The sliding windows that SyMIL and MANTRA use as regions (Table 4.1)."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from wsl_viz.data.images import Photo
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.grid import Grid


def window_grid(region_scale: float, width: int = 1, height: int = 1) -> Grid:
    """Windows about a tenth of the image apart: 8 x 8 of them at a scale of 30%, 2 x 2 at 90%."""
    side = round((1 - region_scale) * 10) + 1
    return Grid(side, side, width, height, (region_scale, region_scale))


def pool_windows(cells: Encoding, region_scale: float) -> Encoding:
    """A feature map to unit-length window features, each cell weighted by its overlap."""
    grid = window_grid(region_scale, cells.grid.width, cells.grid.height)
    starts = torch.arange(grid.rows)[:, None] * float(grid.step[0])

    def overlap(count: int) -> Tensor:
        edges = torch.arange(count + 1) / count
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
