"""Choosing one intensity window, and three bands, from a training set."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from wsl_viz.data.dataset import Sample
from wsl_viz.data.images import read_photo
from wsl_viz.data.intensity import IntensityWindow, make_window
from wsl_viz.errors import WslVizError
from wsl_viz.progress import SILENT, Progress

_MOST_IMAGES = 200
_OUTLIER_SHARE = 0.02  # of the images, which may reach past the window
_SIGNIFICANCE = 0.001
_MARGIN = 0.1  # of explained variance, by which another band must beat one of the first three


def fit_window(samples: Sequence[Sample], progress: Progress = SILENT) -> IntensityWindow | None:
    """The window that spans the values of the images with more than 8 bits or 3 bands. None if there are none.

    Where their numbers of bands differ, it is for the commonest.
    """
    deep = sorted((sample for sample in samples if sample.is_raster), key=lambda sample: (sample.labels, sample.digest))
    deep = deep[:: len(deep) // _MOST_IMAGES + 1]
    found = []
    for done, sample in enumerate(deep, 1):
        with suppress(WslVizError):  # it is named when its features are extracted
            if raster := read_photo(sample.path).raster:
                limits = raster.limits[: raster.band_count]
                thumbnail = raster.reduced(max(2, min(raster.values.shape[:2]) // 64)).values[..., : raster.band_count]
                moments = [moment(np.nan_to_num(thumbnail), axis=(0, 1), dtype=float) for moment in (np.mean, np.std)]
                kind = raster.band_count, raster.dtype, raster.is_colour
                found.append((kind, sample.labels, np.column_stack([limits, *moments])))
        progress.step("Measuring intensities", done, len(deep))
    if not found:
        return None
    [((band_count, dtype, is_colour), _)] = Counter(kind for kind, *_ in found).most_common(1)
    if len(types := sorted({dtype.name for (_, dtype, _), *_ in found})) > 1:
        progress.warn(f"The images mix {' and '.join(types)}. They share one window, so their units must be the same.")
    usual = [(labels, statistics) for kind, labels, statistics in found if kind[0] == band_count]
    statistics = np.stack([one for _, one in usual])
    low = np.quantile(statistics[..., 0], _OUTLIER_SHARE, axis=0, method="nearest")
    high = np.quantile(statistics[..., 1], 1 - _OUTLIER_SHARE, axis=0, method="nearest")
    bands = _select_bands(statistics, [labels for labels, _ in usual], low < high) if band_count > 3 else None
    return make_window(np.column_stack([low, high]), dtype, is_colour, bands)


def describe_window(window: IntensityWindow) -> str:
    """For a model's card."""
    bands = f" of {window.band_choice}" * bool(window.band_choice)
    return f"In every 16-bit, float or multi-band image, the values {window}{bands} run from black to white."


def _select_bands(statistics: np.ndarray, labels: list[tuple[int, ...]], varies: np.ndarray) -> list[int]:
    """The first three bands. One is replaced if it is blank, or if another separates the classes clearly better.

    `statistics` is [images, bands, S]. A band's merit is the largest squared Spearman correlation between one of its
    statistics and one class, where that is significant after Bonferroni's correction.
    """
    from scipy.stats import chi2, rankdata

    def unit(columns: np.ndarray) -> np.ndarray:
        centred = columns - columns.mean(axis=0)
        return centred / np.linalg.norm(centred, axis=0).clip(1e-12)

    classes = sorted({label for own in labels for label in own}) or [0]
    shown = np.array([[label in own for label in classes] for own in labels], float)
    squares = np.einsum("ibs,ic->bsc", unit(rankdata(statistics, axis=0)), unit(shown)) ** 2
    merit = squares.max(axis=(1, 2))
    merit[chi2.sf((len(labels) - 1) * merit, 1) * squares.size > _SIGNIFICANCE] = 0
    merit[:3] += _MARGIN
    best = np.argsort(-np.where(varies, merit, -1), kind="stable")[:3].tolist()
    newcomers = iter(band for band in best if band > 2)
    return [band if band in best else next(newcomers) for band in range(3)]
