"""Points from a density map, as many as its count. viewer/web/numbers/points.js mirrors this."""

import math

import numpy as np
from scipy.sparse import csr_array

FINE = 3  # places to a region's side
BLUR, SUPPRESSION = 0.8, 1.0  # in deviations of one thing's blob
DEVIATIONS = 0.8, 8.0  # the least and the most, in regions
_FLOOR = 1e-9


def blob_deviation(density: np.ndarray) -> float:
    """In regions. Gaussians of mass 1 that lie apart have sum(d^2) / sum(d) = 1 / (4 pi deviation^2)."""
    positive = density.astype(float).clip(0)
    return float(np.clip(math.sqrt(positive.sum() / (4 * math.pi * np.square(positive).sum() + 1e-30)), *DEVIATIONS))


def density_points(density: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Soft non-maximum suppression on a map [rows, columns]: the highest place is taken, and its surroundings lowered.

    Gives the points [count, (x, y)] as shares of the map, the highest first, and the map's height at each.
    """
    deviation = blob_deviation(density)
    down, across = (_enlarging(regions, max(0.5, BLUR * deviation)) for regions in density.shape)
    reach = int(3 * SUPPRESSION * deviation * FINE)
    steps = np.square(np.arange(-reach, reach + 1))
    kept = 1 - np.exp(-(steps[:, None] + steps) / (2 * (SUPPRESSION * deviation * FINE) ** 2))
    heights = np.pad((down @ (across @ density.astype(float).T).T).clip(_FLOOR), reach)
    highest, found = heights.max(axis=1), np.zeros((min(count, FINE**2 * density.size), 3))
    for point in found:
        y = int(highest.argmax())
        x, rows = int(heights[y].argmax()), slice(y - reach, y + reach + 1)
        point[:] = x, y, heights[y, x]
        heights[rows, x - reach : x + reach + 1] *= kept
        highest[rows] = heights[rows].max(axis=1)
    # Beyond the outermost regions' centres the map only goes on rising, and says nothing of a place.
    size = np.array(density.shape[::-1])
    return ((found[:, :2] - reach + 0.5) / FINE).clip(0.5, size - 0.5) / size, found[:, 2]


def _enlarging(regions: int, deviation: float) -> csr_array:
    """[FINE * regions, regions]: each place as a Gaussian mean of the regions round it."""
    distances = ((np.arange(FINE * regions) + 0.5) / FINE - 0.5)[:, None] - np.arange(regions)
    weights = np.exp(-np.square(distances / deviation) / 2) * (np.abs(distances) <= 4 * deviation)
    return csr_array(weights / weights.sum(axis=1, keepdims=True))
