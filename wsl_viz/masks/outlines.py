"""From a blob of a map, which is as coarse as its regions, to the pixels of the thing.

`height` [H, W] is the map over a crop, 1 at the peak and 0 on the ground. Only the pixels that are `mine` are taken.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy import ndimage

from wsl_viz.masks.peaks import EXTENT

CORE = 0.7  # the height above which the thing itself must lie, in part
GROUND_WINDOWS = 2.5, 5.0  # in regions: the median over a window is the ground under a thing less than half as wide
LEVEL = 0.4  # of its strongest contrast with the ground, where a thing ends
CLEARNESS = 2.0  # that level must be this many times the ground's own contrast
EXPLAINED = 0.45  # the least overlap of the blob with an outline that is blurred as the map is


def coarse_outline(height: np.ndarray, mine: np.ndarray) -> np.ndarray:
    top = height[mine].max()
    return mine & _parts_touching(mine & (height >= min(EXTENT, top)), height >= min(CORE, top))


def fine_outline(height: np.ndarray, mine: np.ndarray, pixels: np.ndarray, region_side: float) -> np.ndarray:
    """What stands out from the ground under the blob, if that accounts for the blob. Otherwise the blob itself.

    No colour or shape is assumed: each object's contrast is read from its own RGB `pixels`.
    """
    blob = coarse_outline(height, mine)
    core, around = blob & (height >= min(CORE, height[blob].max())), height < EXTENT
    if not around.any():
        return blob
    best, outline = EXPLAINED, blob
    for ground in _grounds(pixels, around, region_side):
        difference = cv2.GaussianBlur(pixels.astype(np.float32) - ground, (0, 0), region_side / 20)
        for contrast in _contrasts(difference, core):
            level = LEVEL * float(np.quantile(contrast[core], 0.99))
            noise = float(np.sqrt(np.square(contrast[around].clip(min=0)).mean() * 2)) + 0.5
            if level > CLEARNESS * noise:
                found = _parts_touching((contrast > level) & (height > EXTENT / 2), core)
                if (merit := _explained(found, height >= EXTENT, mine, region_side)) > best and (found & mine).any():
                    best, outline = merit, found & mine
    return outline


def _grounds(pixels: np.ndarray, around: np.ndarray, region_side: float) -> Iterator[np.ndarray]:
    """Guesses at the pixels without the thing: for a thin one, a wider one, and one of any width."""
    for window in GROUND_WINDOWS:
        yield cv2.medianBlur(pixels, min(255, int(window * region_side) | 1))
    yield np.median(pixels[around], axis=0).astype(np.float32)


def _contrasts(difference: np.ndarray, core: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[H, W] along the colour in which the core differs most from the ground, one way and the other."""
    contrast = difference @ np.linalg.eigh(difference[core].T @ difference[core])[1][:, -1]
    return contrast, -contrast


def _parts_touching(marked: np.ndarray, core: np.ndarray) -> np.ndarray:
    _, parts = cv2.connectedComponents(marked.astype(np.uint8))
    return ndimage.binary_fill_holes(np.isin(parts, parts[marked & core]))


def _explained(found: np.ndarray, blob: np.ndarray, mine: np.ndarray, region_side: float) -> float:
    """The best IoU of the blob with the outline, widened by up to two regions."""
    distance = cv2.distanceTransform((~found).astype(np.uint8), cv2.DIST_L2, 3)[mine]
    widened = distance <= region_side * np.array([0.5, 1, 1.5, 2])[:, None]
    return float(((widened & blob[mine]).sum(axis=1) / (widened | blob[mine]).sum(axis=1).clip(min=1)).max())
