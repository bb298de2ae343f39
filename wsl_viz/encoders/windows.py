"""The sliding windows that SyMIL and MANTRA use as regions (Table 4.1)."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from wsl_viz.encoders.backbone import Backbone, to_input
from wsl_viz.grid import Grid


def window_grid(region_scale: float, width: int = 1, height: int = 1) -> Grid:
    """Windows about a tenth of the image apart: 8 x 8 of them at a scale of 30%, 2 x 2 at 90%."""
    side = round((1 - region_scale) * 10) + 1
    return Grid(side, side, width, height, (region_scale, region_scale))


def pool_windows(features: Tensor, region_scale: float) -> Tensor:
    """A feature map [h, h, D] to unit-length window features [side, side, D], each cell weighted by its overlap."""
    grid, cells = window_grid(region_scale), features.shape[0]
    starts, edges = torch.arange(grid.rows)[:, None] * float(grid.step[0]), torch.linspace(0, 1, cells + 1)
    overlap = (torch.minimum(starts + region_scale, edges[1:]) - torch.maximum(starts, edges[:-1])).clamp(min=0)
    return normalize(torch.einsum("rh,cw,hwd->rcd", overlap, overlap, features.float()), dim=-1)


def crop_windows(backbone: Backbone, image: Image.Image, size: int, region_scale: float) -> Tensor:
    """The thesis's own way: each window is cut out, resized to `size` and run through the backbone."""
    grid = window_grid(region_scale, *image.size)
    rows = []
    for boxes in grid.boxes(np.arange(grid.regions)).reshape(*grid.shape, 4):
        crops = [
            image.crop((int(x0), int(y0), int(np.ceil(x1 - 1e-6)), int(np.ceil(y1 - 1e-6)))) for x0, y0, x1, y1 in boxes
        ]
        rows.append(backbone.features([to_input(crop, (size, size)) for crop in crops]).mean(dim=(1, 2)))
    return normalize(torch.stack(rows), dim=-1)
