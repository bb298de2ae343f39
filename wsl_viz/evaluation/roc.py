"""Telling the images that show something from those that show nothing, at every threshold."""

from dataclasses import dataclass

import numpy as np

from wsl_viz import metrics


@dataclass(frozen=True, eq=False)
class Roc:
    """Rates are in per cent. Images are given by their place in the report, the most telling first."""

    scores: np.ndarray  # [N]: each image's best
    thresholds: np.ndarray  # along the curve, from infinity down: scores that reach one raise an alarm
    false_alarms: np.ndarray
    caught: np.ndarray
    area: float
    point: tuple[float, float]  # (false alarms, caught) at the model's own threshold
    hits: np.ndarray
    misses: np.ndarray
    alarms: np.ndarray  # the false ones


def roc_of(scores: np.ndarray, targets: np.ndarray, threshold: float) -> Roc | None:
    """Of scores and targets [N, C], if there are images of both kinds."""
    best, shows = scores.max(axis=1), metrics.shows_a_class(targets)
    if shows.all() or not shows.any():
        return None
    order, raised = np.argsort(-best, kind="stable"), best > threshold
    point = 100 * float(raised[~shows].mean()), 100 * float(raised[shows].mean())
    hits, misses, alarms = (order[kind[order]] for kind in (shows & raised, shows & ~raised, ~shows & raised))
    return Roc(best, *metrics.roc_curve(best, shows), metrics.auroc(best, shows), point, hits, misses[::-1], alarms)
