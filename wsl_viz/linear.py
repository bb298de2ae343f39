"""Standardisation and ridge regression, for everything that fits a linear layer to features."""

from typing import NamedTuple

import torch
from torch import Tensor


class Standardiser(NamedTuple):
    """Centres features and scales them to a mean square length of 1. One scale for all dimensions keeps angles."""

    mean: Tensor  # [D]
    scale: float

    @classmethod
    def of(cls, sample: Tensor) -> "Standardiser":
        """From features [N, D]."""
        return cls(sample.mean(dim=0), max(float(sample.var(dim=0, correction=0).sum().sqrt()), 1e-6))

    def __call__(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.scale

    def to_raw(self, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """A layer on standardised features, weight [..., D] and bias [...], as the same layer on raw ones."""
        weight = weight / self.scale
        return weight, bias - weight @ self.mean.to(weight)

    def from_raw(self, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        return weight * self.scale, bias + weight @ self.mean


def ridge_solve(gram: Tensor, moments: Tensor, penalty: Tensor | float) -> Tensor:
    """Ridge regression from its normal equations: (X'WX + diag(penalty))^-1 X'WY.

    `gram` is X'WX [D, D], `moments` is X'WY [D, K], and `penalty` is one number or [D].
    """
    system = gram.clone()
    system.diagonal().add_(penalty)
    return torch.cholesky_solve(moments, torch.linalg.cholesky(system))
