"""A map's peaks, and the regions that belong to each."""

from dataclasses import dataclass

import cv2
import numpy as np

SMOOTHING = 0.18  # of an object's side
WINDOW = 0.75  # of an object's side: a peak is the highest point this far around
EXTENT = 0.5  # an object reaches down to this share of its peak's height above the ground


@dataclass(frozen=True)
class Peaks:
    """K peaks of a map [rows, columns], highest first."""

    regions: np.ndarray  # [K]: their numbers
    heights: np.ndarray  # [K], on the smoothed map
    owners: np.ndarray  # [rows, columns]: the peak that each region climbs to, or -1 for one that was left out


def find_peaks(values: np.ndarray, object_side: float, floor: float, most: int) -> Peaks:
    """The peaks above `floor`, and always the highest. Objects about `object_side` regions across get one each."""
    smooth = smoothed(values, object_side)
    summits = _summits(smooth, max(1.5, WINDOW * object_side))
    regions = np.unique(summits)
    regions = regions[np.argsort(-smooth.flat[regions], kind="stable")]
    regions = regions[: np.clip((smooth.flat[regions] >= floor).sum(), 1, most)]
    numbers = np.full(values.size, -1)
    numbers[regions] = np.arange(len(regions))
    return Peaks(regions, smooth.flat[regions], numbers[summits].reshape(values.shape))


def smoothed(values: np.ndarray, object_side: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), SMOOTHING * object_side, borderType=cv2.BORDER_REFLECT)


def _summits(values: np.ndarray, radius: float) -> np.ndarray:
    """[regions]: where each ends up by stepping to the highest region within `radius`, until it is there."""
    order = np.argsort(values, axis=None, kind="stable")
    ranks = np.empty(values.size, np.float64)  # with no ties, a plateau has one summit
    ranks[order] = np.arange(values.size)
    offsets = np.arange(-int(radius), int(radius) + 1)
    disc = (np.hypot(offsets[:, None], offsets) <= radius).astype(np.uint8)
    steps = order[cv2.dilate(ranks.reshape(values.shape), disc).astype(int).ravel()]
    while (steps != (further := steps[steps])).any():
        steps = further
    return steps
