"""Pixel outlines of a map's blobs, by hysteresis thresholding of local contrast, or else by a colour model.

`height` [H, W] is the map over a crop, 1 at the peak and 0 on the ground. Only the pixels that are `mine` are taken.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy import ndimage

from wsl_viz.masks.guided_filter import guided_filter
from wsl_viz.masks.peaks import EXTENT

CORE = 0.7  # the height above which the thing itself must lie, in part
GROUND_WINDOWS = 2.5, 5.0  # in regions: the median over a window is the ground under a thing less than half as wide
LEVEL = 0.4  # of its strongest contrast with the ground, where a thing ends
LEAST_CLARITY = 2.0  # that level must be this many times the ground's own contrast
LEAST_OVERLAP = 0.45  # the least overlap of the blob with an outline that is blurred as the map is
BINS = 8  # of a colour histogram, on each channel, round the core's mean
BINS_A_DEVIATION = 1.2
COLOUR_NOISE = 3.0  # added to the core's deviation, so that a flat colour does not get narrow bins
COLOUR_WEIGHT = 0.7  # how far colour moves a height
COLOUR_LEVEL = 0.45  # the filtered height at which the thing ends
SEED = 0.9  # of the highest filtered height: a part that stays below this is dropped


def coarse_outline(height: np.ndarray, mine: np.ndarray) -> np.ndarray:
    top = height[mine].max()
    return mine & _parts_touching(mine & (height >= min(EXTENT, top)), height >= min(CORE, top))


def fine_outline(
    height: np.ndarray, similarity: np.ndarray, mine: np.ndarray, pixels: np.ndarray, region_side: float
) -> np.ndarray:
    """What stands out from the ground under the blob, if that accounts for the blob. Otherwise `colour_outline`.

    No colour or shape is assumed: each object's contrast is read from its own RGB `pixels`. `similarity` [H, W] is that
    of the features to those at the peak, where it is 1.
    """
    blob = coarse_outline(height, mine)
    core = blob & (height >= min(CORE, height[blob].max()))
    around = height < EXTENT
    if not around.any():
        return blob
    best, outline = LEAST_OVERLAP, None
    for ground in _grounds(pixels, around, region_side):
        difference = cv2.GaussianBlur(pixels.astype(np.float32) - ground, (0, 0), region_side / 20)
        for contrast in _contrasts(difference, core):
            level = LEVEL * float(np.quantile(contrast[core], 0.99))
            noise = float(np.sqrt(np.square(contrast[around].clip(min=0)).mean() * 2)) + 0.5
            if level > LEAST_CLARITY * noise:
                found = _parts_touching((contrast > level) & (height > EXTENT / 2), core)
                if (overlap := _blob_overlap(found, height >= EXTENT, mine, region_side)) > best and (
                    found & mine
                ).any():
                    best, outline = overlap, found & mine
    if outline is None:
        return colour_outline((height + similarity * min(1, height[mine].max())) / 2, mine, pixels, region_side)
    return outline


def colour_outline(height: np.ndarray, mine: np.ndarray, pixels: np.ndarray, region_side: float) -> np.ndarray:
    """The blob, moved towards the colours of its core as in GrabCut, and then onto the image's edges."""
    colours = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), region_side / 10)
    leaning = _colour_leaning(colours, mine & (height >= _share_of_top(height, mine, CORE)), height)
    scores = guided_filter(colours, height + COLOUR_WEIGHT * leaning, region_side)
    level = min(COLOUR_LEVEL, _share_of_top(scores, mine, CORE))
    return mine & _parts_touching(mine & (scores >= level), scores >= _share_of_top(scores, mine, SEED))


def _share_of_top(values: np.ndarray, mine: np.ndarray, share: float) -> float:
    """Never above the top itself, which may be negative."""
    top = float(values[mine].max())
    return min(share * top, top)


def _colour_leaning(colours: np.ndarray, core: np.ndarray, height: np.ndarray) -> np.ndarray:
    """[H, W]: 1 for a colour that only the core has, and -1 for one that only its near surroundings have."""
    deviations = (colours - colours[core].mean(axis=0)) / (colours[core].std(axis=0) + COLOUR_NOISE)
    bins = (BINS_A_DEVIATION * deviations + BINS / 2).clip(0, BINS - 1).astype(int) @ BINS ** np.arange(3)
    weights = core, (height < EXTENT) * height.clip(min=0.02) ** 2
    inside, outside = (np.bincount(bins.ravel(), one.ravel(), BINS**3) / max(one.sum(), 1e-9) for one in weights)
    return ((inside - outside) / (inside + outside + 1e-3)).astype(np.float32)[bins]


def _grounds(pixels: np.ndarray, around: np.ndarray, region_side: float) -> Iterator[np.ndarray]:
    """Background estimates by median filtering: for a thin object, a wider one, and one of any width."""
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


def _blob_overlap(found: np.ndarray, blob: np.ndarray, mine: np.ndarray, region_side: float) -> float:
    """The best IoU of the blob with the outline, widened by up to two regions."""
    distance = cv2.distanceTransform((~found).astype(np.uint8), cv2.DIST_L2, 3)[mine]
    widened = distance <= region_side * np.array([0, 0.5, 1, 1.5, 2])[:, None]
    return float(((widened & blob[mine]).sum(axis=1) / (widened | blob[mine]).sum(axis=1).clip(min=1)).max())
