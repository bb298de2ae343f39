"""Combining the scores of several scales (Tables 5.1 and 6.5)."""

import numpy as np
import torch
from torch import Tensor

from wsl_viz.models.head import Head
from wsl_viz.models.model import Fusion
from wsl_viz.training.calibration import calibrate
from wsl_viz.training.problem import Problem


def calibrated_fusion(
    problems: list[Problem], heads: list[Head], twins: list[Head], kept: list[int], held: list[int]
) -> Fusion:
    """Of each scale's head. The twins learned from the images `kept` alone, so those `held` calibrate it."""
    targets, learned = problems[0].targets, sorted(kept + held)

    def stacked(of: list[Head], indices: list[int]) -> Tensor:
        return torch.cat([one.part(indices).scores(head) for one, head in zip(problems, of, strict=True)], dim=1)

    twin = fuse(stacked(twins, kept), targets[kept])
    calibration = calibrate(twin(stacked(twins, held)), targets[held], problems[0].multi_label, 1.0)
    weight, bias = fuse(stacked(heads, learned), targets[learned])
    return Fusion(calibration.gain * weight, calibration.gain * bias + calibration.offsets)


def fuse(scores: Tensor, targets: np.ndarray) -> Fusion:
    """Object Bank fusion: for each class, a linear SVM on every scale's scores [N, scales * C]."""
    from sklearn.svm import LinearSVC

    mean, spread = scores.mean(dim=0), scores.std().clamp(min=1e-6)
    standard = ((scores - mean) / spread).numpy()
    weight, bias = torch.zeros(targets.shape[1], scores.shape[1]), torch.full((targets.shape[1],), -3.0)
    for label, column in enumerate(targets.T):
        if (column > 0).any() and (column == 0).any():
            svm = LinearSVC(C=0.03, dual=False, intercept_scaling=10).fit(standard[column >= 0], column[column >= 0])
            weight[label] = torch.from_numpy(svm.coef_[0]) / spread
            bias[label] = float(svm.intercept_[0]) - weight[label] @ mean
    return Fusion(weight, bias)
