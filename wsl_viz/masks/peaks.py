"""A map's peaks, and the regions that belong to each."""

from dataclasses import dataclass

import cv2
import numpy as np

SMOOTHING = 0.25  # of an object's side: the parts of one thing then make one hill
PROMINENCE = 0.1  # of a peak's height above the ground: with a shallower valley, it is part of its higher neighbour
EXTENT = 0.5  # an object reaches down to this share of its peak's height above the ground

_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Peaks:
    """K peaks of a map [rows, columns], highest first."""

    regions: np.ndarray  # [K]: their numbers
    heights: np.ndarray  # [K], on the smoothed map
    owners: np.ndarray  # [rows, columns]: the peak that each region climbs to, or -1 for one that was left out
    ground: float
    hollows: np.ndarray  # [rows, columns]: where a ridge runs all round a place, its lowest height; elsewhere -inf


def find_peaks(values: np.ndarray, object_side: float, most: int) -> Peaks:
    """The peaks above the ground, and always the highest. Objects about `object_side` regions across get one each."""
    smooth, ground = smoothed(values, object_side), float(np.median(values))
    # The middle of a wide stain looks as plain as the ground: only its rim scores.
    filled = _filled(smooth)
    summits = _joined(_summits(filled), filled, ground)
    regions = np.unique(summits)
    regions = regions[np.argsort(-filled.flat[regions], kind="stable")]
    regions = regions[: np.clip((filled.flat[regions] > ground).sum(), 1, most)]
    numbers = np.full(values.size, -1)
    numbers[regions] = np.arange(len(regions))
    return Peaks(regions, filled.flat[regions], numbers[summits], ground, np.where(filled > smooth, filled, -np.inf))


def smoothed(values: np.ndarray, object_side: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), SMOOTHING * object_side, borderType=cv2.BORDER_REFLECT)


def _filled(values: np.ndarray) -> np.ndarray:
    """The level at which water would stand, if it could only run off at the map's edge."""
    level = values.copy()
    level[1:-1, 1:-1] = values.max()
    while ((lower := np.maximum(values, cv2.erode(level, _NEIGHBOURS))) < level).any():
        level = lower
    return level


def _summits(values: np.ndarray) -> np.ndarray:
    """[rows, columns]: the region that each ends up at by stepping to its highest neighbour."""
    order = np.argsort(values, axis=None, kind="stable")
    ranks = np.empty(values.size)  # with no ties
    ranks[order] = np.arange(values.size)
    steps = order[cv2.dilate(ranks.reshape(values.shape), _NEIGHBOURS).astype(int).ravel()]
    while (steps != (further := steps[steps])).any():
        steps = further
    return steps.reshape(values.shape)


def _joined(summits: np.ndarray, values: np.ndarray, ground: float) -> np.ndarray:
    """`summits`, with each that is not prominent given up for the one across its highest pass."""
    passes: list[tuple[float, int, int]] = []
    for first, second in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        height = np.minimum(values[first], values[second])
        between = (summits[first] != summits[second]) & (height > ground)
        passes += zip(*(one[between].tolist() for one in (height, summits[first], summits[second])), strict=True)
    heights, joins = values.ravel().tolist(), list(range(values.size))

    def top(summit: int) -> int:
        while joins[summit] != summit:
            joins[summit] = summit = joins[joins[summit]]
        return summit

    for height, *pair in sorted(passes, reverse=True):
        lower, higher = sorted(map(top, pair), key=heights.__getitem__)
        if heights[lower] - height <= PROMINENCE * (heights[lower] - ground):
            joins[lower] = higher
    kept, places = np.unique(summits, return_inverse=True)
    return np.array([top(summit) for summit in kept.tolist()])[places].reshape(values.shape)
