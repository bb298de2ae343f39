"""Platt scaling of held-out scores, folded into a head's weights, and the fusion of several scales."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from wsl_viz.linear import Standardiser
from wsl_viz.models.head import Head
from wsl_viz.models.prediction import Fusion
from wsl_viz.pooling.settings import MAX_BETA
from wsl_viz.tasks import Task
from wsl_viz.training.lbfgs import minimise

OFFSET_SPREAD, FREE_SPREAD = 0.1, 3.0  # the prior deviation of offsets that a loss has set, and of those it left free
FUSION_C = 0.03


@dataclass(frozen=True)
class Calibration:
    """calibrated score = gain * score + offsets [C]."""

    gain: float
    offsets: Tensor

    def __call__(self, scores: Tensor) -> Tensor:
        return self.gain * scores + self.offsets

    def fold(self, head: Head) -> Head:
        """A head whose scores are the calibrated ones."""
        pooling, bias = head.pooling, head.bias * self.gain + self.offsets[:, None] / head.offset_gain
        if pooling.beta is not None and not head.pool_first:
            pooling = replace(pooling, beta=min(pooling.beta / self.gain, MAX_BETA))
        terms = tuple(term.scaled(self.gain) for term in head.terms)
        return replace(head, weight=head.weight * self.gain, bias=bias, pooling=pooling, terms=terms)


def calibrate(scores: Tensor, targets: np.ndarray, task: Task, offset_spread: float) -> Calibration:
    """Platt scaling of scores [N, C]. `offset_spread` is how far a class's offset is expected to lie from the rest."""
    count, classes = scores.shape
    if count == 0:
        return Calibration(1.0, torch.zeros(classes))

    def objective(values: Tensor) -> Tensor:
        """Of the gain's logarithm, a shared offset, and each class's own."""
        loss = task.calibration_loss(values[0].exp() * scores.double() + values[1] + values[2:], targets)
        return loss + (values[:2] ** 2).sum() / 8 + (values[2:] ** 2).sum() / (2 * offset_spread**2)

    fitted, _ = minimise(objective, torch.zeros(classes + 2, dtype=torch.float64), 200)
    return Calibration(float(fitted[0].exp()), (fitted[1] + fitted[2:]).float())


def fit_fusion(scores: Tensor, targets: np.ndarray, folds: np.ndarray, task: Task) -> tuple[Fusion, Tensor]:
    """Stack the scales' held-out scores [N, scales * C]. Gives a calibrated fusion, and its own held-out scores."""
    fused = torch.zeros(targets.shape)
    for held in (folds == fold for fold in np.unique(folds)):
        fused[held] = _object_bank(scores[~held], targets[~held])(scores[held])
    calibration, fusion = calibrate(fused, targets, task, 1.0), _object_bank(scores, targets)
    return Fusion(calibration.gain * fusion.weight, calibration(fusion.bias)), calibration(fused)


def _object_bank(scores: Tensor, targets: np.ndarray) -> Fusion:
    """Object Bank fusion (Tables 5.1 and 6.5): a linear SVM for each class. One that has no SVM takes the mean."""
    from sklearn.svm import LinearSVC

    classes, width = targets.shape[1], scores.shape[1]
    weight, bias = torch.eye(classes).repeat(1, width // classes) * classes / width, torch.zeros(classes)
    for label, column in enumerate(targets.T):
        if (column > 0).any() and (column == 0).any():
            standardiser, svm = Standardiser.of(scores), LinearSVC(C=FUSION_C * width, dual=False)
            svm.set_params(intercept_scaling=10 / width**0.5).fit(
                standardiser(scores)[column >= 0], column[column >= 0]
            )
            layer = (torch.from_numpy(part[0, ...]).float() for part in (svm.coef_, svm.intercept_))
            weight[label], bias[label] = standardiser.to_raw(*layer)
    return Fusion(weight, bias)
