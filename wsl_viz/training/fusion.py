"""Combining the scores of several scales (Tables 5.1 and 6.5)."""

import numpy as np
import torch
from torch import Tensor


def fuse(scores: Tensor, targets: np.ndarray) -> tuple[Tensor, Tensor]:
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
    return weight, bias
