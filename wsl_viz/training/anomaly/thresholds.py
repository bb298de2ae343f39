"""An anomaly model's thresholds for images, objects and novelty, from the scores of held-out images."""

import math
from typing import Any

import numpy as np
import torch
from scipy import ndimage
from scipy.special import expit

from wsl_viz.data.files import some, storable
from wsl_viz.masks.peaks import EXTENT, smoothed
from wsl_viz.metrics import shows_a_class
from wsl_viz.models.config import AnomalyConfig
from wsl_viz.pooling.functional import pool
from wsl_viz.tasks import Anomaly
from wsl_viz.training.calibration import Calibration
from wsl_viz.training.folds import Folds, HeldOut

FALSE_ALARMS = 5.0  # per cent, where no abnormal image can balance them and no rate is asked for
OUTLIER_DEVIATIONS = 3.0
TAIL_SHARE = 0.25
THRESHOLD_CHOICE = "The threshold is a score of"  # how the sentence on it begins


def conformal_threshold(normal_scores: np.ndarray, false_alarms: float) -> float:
    """A new normal image is as likely to fall in any of the n + 1 gaps between n others, so this many lie above."""
    above = math.floor(false_alarms / 100 * (len(normal_scores) + 1) + 1e-9)
    return float(np.sort(normal_scores)[-max(1, above)]) + 1e-4


def outlier_fence(scores: np.ndarray) -> float:
    """Hampel's rule, on the upper half alone, since scores are skewed."""
    median, quartile = np.quantile(scores, [0.5, 0.75])
    return float(median + OUTLIER_DEVIATIONS * 1.4826 * (quartile - median))


def one_class_threshold(scores: np.ndarray, false_alarms: float | None) -> float:
    """Unless a rate is asked for, outliers are taken to be mislabelled and may not raise the threshold."""
    if false_alarms is None:
        scores = scores[scores <= outlier_fence(scores)]
    return conformal_threshold(scores, false_alarms or FALSE_ALARMS)


def one_class_calibration(result: HeldOut, false_alarms: float | None) -> Calibration:
    """With normal images alone no probability can be fitted, so the alarm is put at a score of 0."""
    threshold = one_class_threshold(result.scores.amax(dim=1).numpy(), false_alarms)
    return Calibration(1.0, torch.full(result.scores.shape[1:], -threshold))


def gumbel_scale(normal_scores: np.ndarray) -> float:
    """A Gumbel distribution's upper tail is exponential, and its scale is the mean excess over a high quantile."""
    tail = np.sort(normal_scores)[-max(2, round(TAIL_SHARE * len(normal_scores))) :]
    return float((tail - tail[0]).sum() / max(1, len(tail) - 1))


def object_side(maps: list[np.ndarray]) -> float:
    """In regions: that of a square as large as the blob round a typical map's peak."""
    areas = []
    for values in maps:
        ground = np.median(values)
        blobs, _ = ndimage.label(values >= ground + EXTENT * (values.max() - ground), np.ones((3, 3)))
        areas.append((blobs == blobs.flat[values.argmax()]).sum())
    return round(float(np.median(areas)) ** 0.5, 2) if areas else AnomalyConfig().object_side


def threshold_facts(result: HeldOut, folds: Folds, false_alarms: float | None) -> dict[str, Any]:
    """Fields of ModelConfig, from calibrated scores. Calibration put the balance of misses and false alarms at 0."""
    scores, abnormal = result.scores.amax(dim=1).numpy(), shows_a_class(result.targets)
    normal, balanced = ~abnormal, bool(abnormal.any())
    fence = outlier_fence(scores[normal])
    suspect = normal & (scores > (np.clip(fence, 0, Anomaly.suspect_score) if balanced else fence))
    trusted = normal if (suspect == normal).all() else normal & ~suspect
    threshold = conformal_threshold(scores[normal], false_alarms) if false_alarms and balanced else 0.0

    maps = [one.amax(dim=0).numpy() for one in result.maps]
    side = object_side([maps[image] for image in np.flatnonzero(abnormal)])
    peaks = np.array([smoothed(one, side).max() for one in maps])
    cuts = [] if balanced and not false_alarms else [one_class_threshold(peaks[normal], false_alarms)]
    if balanced:
        # Where the two kinds lie far apart, what only stands beside the things still peaks above any normal image.
        cuts.append(float(np.median(peaks[normal]) + np.median(peaks[abnormal])) / 2)
    novelty = np.array([float(pool(one, result.head.pooling)) for one in result.novelty])
    rate = false_alarms or FALSE_ALARMS
    finding = AnomalyConfig(
        one_class=not folds.targets.any(),
        false_alarms=false_alarms,
        object_threshold=float(expit(max(cuts))),
        object_side=side,
        novelty_threshold=conformal_threshold(novelty[trusted], rate) if len(novelty) else None,
        tail_scale=round(gumbel_scale(scores[trusted]), 5),
    )

    aim = (
        f"for at most {rate:g}% false alarms" if false_alarms or not balanced else "to balance misses and false alarms"
    )
    alarms, caught = (int((scores[part] > threshold).sum()) for part in (normal, abnormal))
    choice = (
        f"{THRESHOLD_CHOICE} {threshold:.2f}, {aim}. In cross-validation it flagged {alarms:,} of "
        f"{normal.sum():,} normal images{f', and {caught:,} of the {abnormal.sum():,} others' * balanced}."
    )
    paths = (folds.groups.samples[folds.scored[row]].path for row in np.argsort(-scores) if suspect[row])
    suspects, cautions = tuple(storable(f"{path.parent.name}/{path.name}") for path in paths), []
    if suspects:
        cautions.append(f"These images are labelled normal but score as if they were not: {some(suspects)}.")
    if (false_alarms or not balanced) and normal.sum() < (needed := math.ceil(100 / rate - 1 - 1e-9)):
        cautions.append(
            f"A false-alarm rate of {rate:g}% needs {needed:,} held-out normal images, and there are "
            f"{normal.sum():,}: expect about {100 / (normal.sum() + 1):.2g}%."
        )
    facts = {"threshold": round(threshold, 5) + 0.0, "finding": finding, "suspects": suspects}
    return facts | {"choices": (choice,), "cautions": cautions}
