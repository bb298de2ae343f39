"""Encoding a large image in overlapping tiles, which are blended into one memory-mapped feature map."""

import math
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, product
from typing import IO, Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.bag import BLOCK
from wsl_viz.data.images import Photo
from wsl_viz.encoders.backbone import Backbone, to_input
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.parallel import parallel_map
from wsl_viz.errors import WslVizError
from wsl_viz.grid import Grid
from wsl_viz.progress import Progress
from wsl_viz.storage import home

OVERLAP = 0.19  # of a tile's side, at least
DISK_SHARE = 0.9  # of the free space, that one image's features may take
WHOLE_UP_TO = 1.25  # tile sides: an image that is barely larger than a tile is better shrunk a little than cut


@dataclass(frozen=True, eq=False)
class TiledEncoding(Encoding):
    """`features` map a temporary file, and take memory only where they are touched."""

    file: IO[bytes] = field(repr=False)

    def blocks(self) -> Iterator[Tensor]:
        """Each block is mapped on its own, so that a pass over the image leaves nothing in memory."""
        depth = self.features.shape[-1]
        for start in range(0, self.grid.regions, BLOCK):
            shape = min(BLOCK, self.grid.regions - start), depth
            yield torch.from_numpy(np.memmap(self.file, np.float16, "c", 2 * start * depth, shape)).float()


def blend_weights(regions: int, tile: int) -> dict[int, Tensor]:
    """Along one axis, each tile's first region and its blending weights [tile]. A region's weights sum to 1.

    A region at a tile's edge sees half of its surroundings, so its weight is near 0, and tiles cross-fade.
    """
    tile = min(tile, regions)
    count = 1 + math.ceil((regions - tile) / max(1, tile - round(OVERLAP * tile)))
    window = torch.minimum(torch.arange(tile) + 0.5, tile - torch.arange(tile) - 0.5) ** 2
    starts, total = np.linspace(0, regions - tile, count).round().astype(int).tolist(), torch.zeros(regions)
    for start in starts:
        total[start : start + tile] += window
    return {start: window / total[start : start + tile] for start in starts}


@dataclass(frozen=True)
class Tiling:
    """An image is shown at `zoom` times its size, in tiles of `side` pixels."""

    zoom: float
    side: int
    stride: int  # pixels to a region. An early layer's regions are finer than the network's own stride
    fewest: int  # regions along a side

    @classmethod
    def of(cls, backbone: Backbone, layers: tuple[int, ...], tile: int, side: int) -> "Tiling":
        """`tile` is a tile's side in the image's own pixels."""
        least = backbone.network.usable_size(1)
        fewest = backbone.features([torch.zeros(least, least, 3, dtype=torch.uint8)], layers).shape[1]
        return cls(side / tile, side, round(least / fewest), fewest)

    def regions(self, length: Any) -> Any:
        """How many lie along a side of the image. Only NumPy's operators, so that the ONNX export can record them."""
        return np.maximum(np.rint(self.zoom * length / self.stride), self.fewest)

    def grid(self, width: int, height: int) -> Grid:
        rows, columns = int(self.regions(height)), int(self.regions(width))
        return Grid(rows, columns, width, height).in_tiles(self.side / self.zoom)


def encode_tiles(
    photo: Photo, backbone: Backbone, layers: tuple[int, ...], tiling: Tiling, progress: Progress
) -> TiledEncoding:
    network, grid, side, stride = backbone.network, tiling.grid(photo.width, photo.height), tiling.side, tiling.stride
    rows, columns = grid.shape
    down, across = blend_weights(rows, side // stride), blend_weights(columns, side // stride)
    high, wide, corners = len(down[0]), len(across[0]), list(product(down, across))
    size = network.usable_size(wide * stride), network.usable_size(high * stride)

    def pixels(top: int, left: int) -> Tensor:
        first, last = grid.over(*photo.pixels.size).boxes(
            top * columns + left + np.array([0, (high - 1) * columns + wide - 1])
        )
        box = (*first[:2], *np.minimum(last[2:], photo.pixels.size))
        return to_input(photo.pixels, size, box)

    def run(batch: Sequence[tuple[int, int]]) -> Tensor:
        features = backbone.features([pixels(*corner) for corner in batch], layers)
        # Some networks drop or add a region at the edge.
        return functional.interpolate(features.permute(0, 3, 1, 2), (high, wide)).permute(0, 2, 3, 1)

    def bands() -> Iterator[Tensor]:
        """Yield rows of the feature map as soon as no later tile overlaps them."""
        band, reached = torch.zeros(high, columns, network.width(layers)), 0
        tiles = chain.from_iterable(parallel_map(run, corners, backbone.batch_size))
        for done, (features, (top, left)) in enumerate(zip(tiles, corners, strict=True), 1):
            if finished := top - reached:
                yield band[:finished]
                band, reached = band.roll(-finished, dims=0), top
                band[-finished:] = 0
            band[:, left : left + wide].addcmul_(features, down[top][:, None, None] * across[left][:, None])
            progress.step("Reading tiles", done, len(corners))
        yield band

    return _spilled(bands(), grid, network.width(layers), f"{photo.name}: its tiles of {round(side / tiling.zoom)} px")


def _spilled(bands: Iterator[Tensor], grid: Grid, depth: int, subject: str) -> TiledEncoding:
    folder = home() / "cache"  # the system's temporary folder is often memory itself
    try:
        folder.mkdir(parents=True, exist_ok=True)
        needed, free = 2 * grid.regions * depth, shutil.disk_usage(folder).free
        if needed > DISK_SHARE * free:
            raise WslVizError(
                f"{subject} need {needed / 1e9:.3g} GB for their features in {folder}, where {free / 1e9:.3g} GB "
                "is free: use larger tiles, or set WSL_VIZ_HOME to another disk."
            )
        file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        for band in bands:
            file.write(band.half().numpy().data)
        file.flush()
    except OSError as error:
        raise WslVizError(f"{subject} cannot be kept in {folder} ({error.strerror}).") from error
    encoding = TiledEncoding(torch.from_numpy(np.memmap(file, np.float16, "c")).view(*grid.shape, -1), grid, file)
    weakref.finalize(encoding.features, file.close)
    return encoding
