"""Where a classifier's regions lie: which of its tensors are feature maps, and what its preprocessing crops."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from wsl_viz.errors import WslVizError
from wsl_viz.grid import WHOLE, Crop

MAX_PREFIX = 8  # class tokens and registers
MAX_STRIDE = 64
MAX_SKEW = math.log(1.5)  # unpadded convolutions change a map's shape a little

MAX_SIDE = 2048  # a larger image is probed at this size
SLACK = 0.005  # an edge this near the image's own is the image's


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


def crop_of(preprocess: Callable[[Image.Image], Tensor], width: int, height: int) -> Crop:
    """The part of an image that `preprocess` keeps, from a linear fit to its output on two grey ramps.

    `preprocess` gives [1, channels, rows, columns]. A crop that is padded reaches past the image.
    """
    shrink = min(1, MAX_SIDE / max(width, height))
    width, height = max(1, round(width * shrink)), max(1, round(height * shrink))

    def shown(levels: np.ndarray | float) -> np.ndarray:
        grey = np.broadcast_to(np.rint(np.multiply(levels, 255)).astype(np.uint8), (height, width))
        return preprocess(Image.fromarray(grey).convert("RGB"))[0].float().mean(dim=0).cpu().numpy()

    black, white = shown(0), shown(1)
    ramps = shown((np.arange(width) + 0.5) / width), shown((np.arange(height)[:, None] + 0.5) / height)
    if any(one.shape != black.shape for one in (white, *ramps)) or not np.abs(white - black).max() > 0:
        return WHOLE
    rows, columns = np.nonzero(np.abs(white - black) > 0.99 * np.abs(white - black).max())  # not the padding
    ends = []
    for ramp, places, length, own in zip(ramps, (columns, rows), black.shape[::-1], (width, height), strict=True):
        if own < 4 or not np.ptp(places):
            ends.append((0.0, 1.0))
            continue
        shares = (ramp - black)[rows, columns] / (white - black)[rows, columns]
        extent, start = np.polyfit((places + 0.5) / length, shares, 1)
        if extent < -SLACK:
            raise WslVizError("The preprocessing mirrors the image: use the one for evaluation, not for training.")
        end = start + max(extent, 1 / own)
        ends.append((0.0 if abs(start) < SLACK else float(start), 1.0 if abs(end - 1) < SLACK else float(end)))
    (x0, x1), (y0, y1) = ends
    return x0, y0, x1, y1
