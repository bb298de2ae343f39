"""Watershed segmentation of a map: its prominent peaks, and the regions that belong to each."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.sparse import csgraph, csr_matrix

SMOOTHING = 0.25  # of an object's side: the parts of one thing then make one hill
PROMINENCE = 0.1  # of a peak's height above the ground: with a shallower valley, it is part of its higher neighbour
EXTENT = 0.5  # an object reaches down to this share of its peak's height above the ground

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_SIDES = (np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])
_CORNERS = (np.s_[1:, 1:], np.s_[:-1, :-1]), (np.s_[1:, :-1], np.s_[:-1, 1:])


@dataclass(frozen=True)
class Peaks:
    """K peaks of a map [rows, columns], highest first."""

    regions: np.ndarray  # [K]: their numbers
    heights: np.ndarray  # [K], on the smoothed map
    owners: np.ndarray  # [rows, columns]: the peak that each region climbs to, or -1 for one that was left out
    ground: float
    hollows: np.ndarray  # [rows, columns]: where a ridge runs all round a place, its lowest height; elsewhere -inf


def find_peaks(values: np.ndarray, object_side: float) -> Peaks:
    """The peaks above the ground, and always the highest. Objects about `object_side` regions across get one each."""
    smooth, ground = smoothed(values, object_side), float(np.median(values))
    # The middle of a wide stain looks as plain as the ground: only its rim scores.
    filled = _fill_holes(smooth)
    summits = _merge_by_prominence(_summits(filled), filled, ground)
    regions = np.unique(summits)
    regions = regions[np.argsort(-filled.flat[regions], kind="stable")]
    regions = regions[: max(1, (filled.flat[regions] > ground).sum())]
    numbers = np.full(values.size, -1)
    numbers[regions] = np.arange(len(regions))
    return Peaks(regions, filled.flat[regions], numbers[summits], ground, np.where(filled > smooth, filled, -np.inf))


def smoothed(values: np.ndarray, object_side: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), SMOOTHING * object_side, borderType=cv2.BORDER_REFLECT)


def _fill_holes(values: np.ndarray) -> np.ndarray:
    """Greyscale hole filling: the level at which water would stand, if it could only run off at the map's edge.

    A basin overflows at the highest saddle on its way out along the minimum spanning tree of the basins.
    """
    depths = np.pad(-values, 1, constant_values=np.inf)  # all of the outside drains to the last corner
    bottoms, basins = np.unique(_summits(depths), return_inverse=True)
    basins, count = basins.reshape(depths.shape), len(bottoms)
    saddles, *pairs = _saddles(basins, depths, _SIDES + _CORNERS)
    tree = csgraph.minimum_spanning_tree(csr_matrix((np.arange(len(saddles)) + 1, pairs), (count, count))).tocoo()
    _, outlets = csgraph.breadth_first_order(tree, count - 1, directed=False)
    outlets[-1], levels = count - 1, np.full(count, np.inf, values.dtype)
    levels[np.where(outlets[tree.row] == tree.col, tree.row, tree.col)] = saddles[tree.data.astype(int) - 1]
    while (outlets != count - 1).any():
        levels, outlets = np.minimum(levels, levels[outlets]), outlets[outlets]
    return np.maximum(values, -levels[basins[1:-1, 1:-1]])


def _summits(values: np.ndarray) -> np.ndarray:
    """[rows, columns]: the region that each ends up at by stepping to its highest neighbour."""
    order = np.argsort(values, axis=None, kind="stable")
    ranks = np.empty(values.size)  # with no ties
    ranks[order] = np.arange(values.size)
    steps = order[cv2.dilate(ranks.reshape(values.shape), _NEIGHBOURS).astype(int).ravel()]
    while (steps != (further := steps[steps])).any():
        steps = further
    return steps.reshape(values.shape)


def _saddles(labels: np.ndarray, values: np.ndarray, neighbours: tuple) -> tuple[np.ndarray, ...]:
    """The highest crossing between each two labels that touch, highest first: heights, and the two labels."""
    crossings = []
    for first, second in neighbours:
        between = labels[first] != labels[second]
        one, other = labels[first][between], labels[second][between]
        pairs = np.minimum(one, other) * labels.size + np.maximum(one, other)
        crossings.append((np.minimum(values[first], values[second])[between], pairs))
    heights, pairs = map(np.concatenate, zip(*crossings, strict=True))
    pairs, numbers = np.unique(pairs, return_inverse=True)
    highest = np.full(len(pairs), -np.inf, values.dtype)
    np.maximum.at(highest, numbers, heights)
    order = np.argsort(highest, kind="stable")[::-1]
    return highest[order], *np.divmod(pairs[order], labels.size)


def _merge_by_prominence(summits: np.ndarray, values: np.ndarray, ground: float) -> np.ndarray:
    """`summits`, with each that is not prominent given up for the one across its highest saddle (union-find)."""
    kept, labels = np.unique(summits, return_inverse=True)
    labels = labels.reshape(values.shape)
    saddles = _saddles(labels, values, _SIDES)
    heights, joins = values.flat[kept].tolist(), list(range(len(kept)))

    def top(summit: int) -> int:
        while joins[summit] != summit:
            joins[summit] = summit = joins[joins[summit]]
        return summit

    for height, *pair in zip(*(one[saddles[0] > ground].tolist() for one in saddles), strict=True):
        lower, higher = sorted(map(top, pair), key=heights.__getitem__)
        if heights[lower] - height <= PROMINENCE * (heights[lower] - ground):
            joins[lower] = higher
    return kept[[top(summit) for summit in range(len(kept))]][labels]
