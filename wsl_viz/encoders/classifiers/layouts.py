"""Telling which of a network's tensors are maps of its input, and where their regions are."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

MAX_PREFIX = 8  # class tokens and registers
MAX_STRIDE = 64
MAX_SKEW = math.log(1.5)  # unpadded convolutions change a map's shape a little


@dataclass(frozen=True)
class Layout:
    """[1, D, rows, columns], [1, rows, columns, D], or tokens [1, prefix + rows * columns, D]."""

    rows: int
    columns: int
    channels_first: bool = False
    prefix: int = 0

    def regions(self, output: Tensor) -> Tensor:
        """[rows, columns, D]."""
        if output.ndim == 3:
            return output[0, self.prefix :].unflatten(0, (self.rows, self.columns))
        return output[0].permute(1, 2, 0) if self.channels_first else output[0]

    def scaled(self, output: Tensor, scales: Tensor) -> Tensor:
        """`output` with each region multiplied by its one of `scales` [rows, columns]."""
        if output.ndim == 3:
            return output * torch.cat([scales.new_ones(self.prefix), scales.flatten()])[:, None]
        return output * (scales if self.channels_first else scales[..., None])


def layout_of(shape: torch.Size, height: int, width: int) -> Layout | None:
    """How a tensor of this shape lies over an input of this size, if it does."""

    def skew(layout: Layout) -> float:
        return abs(math.log(layout.rows * width / (layout.columns * height)))

    if len(shape) not in (3, 4) or shape[0] != 1 or 0 in shape:
        return None
    if len(shape) == 4:
        layout = min(Layout(shape[2], shape[3], channels_first=True), Layout(shape[1], shape[2]), key=skew)
        return layout if layout.rows * layout.columns > 1 and skew(layout) < MAX_SKEW else None
    for stride in range(1, MAX_STRIDE + 1):
        rows, columns = height // stride, width // stride
        if shape[2] > 1 and rows * columns > 1 and 0 <= shape[1] - rows * columns <= MAX_PREFIX:
            return Layout(rows, columns, prefix=shape[1] - rows * columns)
    return None
