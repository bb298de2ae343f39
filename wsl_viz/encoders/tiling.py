"""Reading a large image in overlapping tiles, as one seamless encoding that does not live in memory."""

import math
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, product
from typing import IO

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from wsl_viz.data.images import Photo
from wsl_viz.encoders.backbone import Backbone
from wsl_viz.encoders.encoding import BLOCK, Encoding
from wsl_viz.encoders.lanes import in_lanes
from wsl_viz.errors import WslVizError
from wsl_viz.grid import Grid
from wsl_viz.progress import Progress
from wsl_viz.storage import home

OVERLAP = 0.19  # of a tile's side, at least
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


def needs_tiles(tile: int | None, width: int, height: int) -> bool:
    return tile is not None and width * height > (WHOLE_UP_TO * tile) ** 2


def tile_shares(regions: int, tile: int) -> dict[int, Tensor]:
    """Along one axis, each tile's first region and its share [tile] of each that it covers. A region's sum to 1.

    A region at a tile's edge sees half of its surroundings, so it has next to no say, and one tile fades into the next.
    """
    tile = min(tile, regions)
    count = 1 + math.ceil((regions - tile) / max(1, tile - round(OVERLAP * tile)))
    say = torch.minimum(torch.arange(tile) + 0.5, tile - torch.arange(tile) - 0.5) ** 2
    starts, total = np.linspace(0, regions - tile, count).round().astype(int).tolist(), torch.zeros(regions)
    for start in starts:
        total[start : start + tile] += say
    return {start: say / total[start : start + tile] for start in starts}


def encode_tiles(
    photo: Photo, backbone: Backbone, layers: tuple[int, ...], zoom: float, side: int, progress: Progress
) -> TiledEncoding:
    """The photo at `zoom` times its size, in tiles of `side` pixels as the backbone sees them."""
    network, least = backbone.network, backbone.network.usable_size(1)
    # An early layer's regions are finer than the network's stride.
    fewest = backbone.features([torch.zeros(least, least, 3, dtype=torch.uint8)], layers).shape[1]
    stride = round(least / fewest)
    rows, columns = (max(fewest, round(zoom * length / stride)) for length in (photo.height, photo.width))
    grid = Grid(rows, columns, photo.width, photo.height)
    down, across = tile_shares(rows, side // stride), tile_shares(columns, side // stride)
    high, wide, corners = len(down[0]), len(across[0]), list(product(down, across))
    size = network.usable_size(wide * stride), network.usable_size(high * stride)

    def pixels(top: int, left: int) -> Tensor:
        first, last = grid.over(*photo.pixels.size).boxes(
            top * columns + left + np.array([0, (high - 1) * columns + wide - 1])
        )
        box = (*first[:2], *np.minimum(last[2:], photo.pixels.size))
        return torch.from_numpy(np.array(photo.pixels.resize(size, Image.Resampling.BICUBIC, box)))

    def run(batch: Sequence[tuple[int, int]]) -> Tensor:
        features = backbone.features([pixels(*corner) for corner in batch], layers)
        # Some networks drop or add a region at the edge.
        return functional.interpolate(features.permute(0, 3, 1, 2), (high, wide)).permute(0, 2, 3, 1)

    def bands() -> Iterator[Tensor]:
        """The rows that no later tile reaches."""
        band, reached = torch.zeros(high, columns, network.width(layers)), 0
        tiles = chain.from_iterable(in_lanes(run, corners, backbone.batch_size))
        for done, (features, (top, left)) in enumerate(zip(tiles, corners, strict=True), 1):
            if finished := top - reached:
                yield band[:finished]
                band, reached = band.roll(-finished, dims=0), top
                band[-finished:] = 0
            band[:, left : left + wide].addcmul_(features, down[top][:, None, None] * across[left][:, None])
            progress.step("Reading tiles", done, len(corners))
        yield band

    return _spilled(bands(), grid, photo.name)


def _spilled(bands: Iterator[Tensor], grid: Grid, name: str) -> TiledEncoding:
    folder = home() / "cache"  # the system's temporary folder is often memory itself
    try:
        folder.mkdir(parents=True, exist_ok=True)
        file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        for band in bands:
            file.write(band.half().numpy().data)
        file.flush()
    except OSError as error:
        raise WslVizError(f"{name}: its tiles' features cannot be kept in {folder} ({error.strerror}).") from error
    encoding = TiledEncoding(torch.from_numpy(np.memmap(file, np.float16, "c")).view(*grid.shape, -1), grid, file)
    weakref.finalize(encoding, file.close)
    return encoding
