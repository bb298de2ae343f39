"""A bag of images as one picture, for whatever shows a single image with a grid of regions."""

import math
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np
from PIL import Image

from wsl_viz.data.images import Photo
from wsl_viz.grid import Grid
from wsl_viz.layouts import Layout, Stack

SIDE = 896  # of a sheet, in pixels
CELLS = 96  # across its grid, at most
BLANK = (128, 128, 128)


class Picture(NamedTuple):
    """A grid over an image or a contact sheet, and the region that each cell shows, or -1 for none."""

    grid: Grid
    regions: np.ndarray  # [cells]

    @classmethod
    def of(cls, layout: Layout) -> "Picture":
        if not isinstance(layout, Stack):
            return cls(cast(Grid, layout), np.arange(layout.regions))
        parts = cast(tuple[Grid, ...], layout.parts)
        (across, down), (width, height) = _arrangement(len(parts), parts[0].width, parts[0].height)
        rows, columns = (min(length, max(1, CELLS // across)) for length in parts[0].shape)
        cell = Grid(rows, columns, 1, 1)
        centres, regions = cell.centres(np.arange(cell.regions)), np.full((down * across, cell.regions), -1)
        for number, part in enumerate(parts):
            regions[number] = layout.starts[number] + part.over(1, 1).region_at(centres)
        by_row = regions.reshape(down, across, rows, columns).swapaxes(1, 2)
        return cls(Grid(down * rows, across * columns, across * width, down * height), by_row.ravel())

    def show(self, values: np.ndarray, blank: float = 0) -> np.ndarray:
        """A value for each region, to [rows, columns]."""
        return np.where(self.regions < 0, blank, values.ravel()[self.regions]).reshape(self.grid.shape)


def contact_sheet(name: str, count: int, read: Callable[[int], Photo]) -> Photo:
    """Images in rows, each squeezed to the shape of the first."""
    first = read(0)
    (across, down), (width, height) = _arrangement(count, first.width, first.height)
    sheet = Image.new("RGB", (across * width, down * height), BLANK)
    for number in range(count):
        pixels = (read(number) if number else first).pixels.resize((width, height))
        sheet.paste(pixels, (number % across * width, number // across * height))
    return Photo(name, sheet, *sheet.size)


def _arrangement(count: int, width: int, height: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """How many images lie across and down, and the size of each."""
    across = math.ceil(math.sqrt(count))
    zoom = SIDE / across / max(width, height)
    return (across, math.ceil(count / across)), (max(1, round(zoom * width)), max(1, round(zoom * height)))
