"""Finding which part of an image a preprocessing keeps, by showing it ramps of grey."""

from collections.abc import Callable

import numpy as np
from PIL import Image
from torch import Tensor

from wsl_viz.errors import WslVizError
from wsl_viz.grid import WHOLE, Crop

MAX_SIDE = 2048  # a larger image is probed at this size
SLACK = 0.005  # an edge this near the image's own is the image's


def crop_of(preprocess: Callable[[Image.Image], Tensor], width: int, height: int) -> Crop:
    """`preprocess` gives [1, channels, rows, columns]. A crop that is padded reaches past the image."""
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
