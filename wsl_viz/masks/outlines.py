"""From a blob of a map, which is as coarse as its regions, to the pixels of the thing.

`height` [H, W] is the map over a crop, 1 at the peak and 0 on the ground. Only the pixels that are `mine` are taken.
"""

import numpy as np

from wsl_viz.masks.peaks import EXTENT


def coarse_outline(height: np.ndarray, mine: np.ndarray) -> np.ndarray:
    return mine & (height >= min(EXTENT, height[mine].max()))


def fine_outline(height: np.ndarray, mine: np.ndarray, pixels: np.ndarray, region_side: float) -> np.ndarray:
    return coarse_outline(height, mine)
