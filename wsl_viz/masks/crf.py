"""The fully connected CRF of Krähenbühl and Koltun, by mean-field inference in plain PyTorch."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class Kernels:
    """k(i, j) = exp(-|p_i - p_j|^2 / 2 reach^2 - |I_i - I_j|^2 / 2 colour^2), and the same with `near` alone.

    Distances are shares of the image's longer side, and colours run from 0 to 255. Each kernel is normalised to sum
    to 1 over j, then weighted; labels interact by the Potts model.
    """

    reach: float = 0.12
    colour: float = 12.0
    appearance_weight: float = 6.0
    near: float = 0.01
    smoothness_weight: float = 2.0


def mean_field(logits: Tensor, image: np.ndarray, kernels: Kernels, iterations: int = 5, stride: int = 4) -> Tensor:
    """Unary log-probabilities [L, H, W] and an RGB image [H, W, 3] to refined logits [L, H, W].

    Every pixel hears from the whole image. The one approximation is that the appearance kernel is summed over every
    `stride`-th row and column; at a stride of 1 the update is exact.
    """
    height, width = logits.shape[1:]
    rows, columns = (torch.arange(length) / max(height, width) for length in (height, width))
    places = torch.stack(torch.meshgrid(rows, columns, indexing="ij"), dim=-1)
    points = torch.cat([places / kernels.reach, (torch.tensor(image) - 128.0) / kernels.colour], dim=-1)
    sampled = tuple(slice(min(stride, length) // 2, None, stride) for length in (height, width))
    appearance = _normalised_gaussian(points.flatten(0, 1), points[sampled].flatten(0, 1))
    down, across = (
        _normalised_gaussian(axis[:, None] / kernels.near, axis[:, None] / kernels.near) for axis in (rows, columns)
    )

    refined = logits
    for _ in range(iterations):
        beliefs = refined.softmax(dim=0)
        alike = (appearance @ beliefs[:, sampled[0], sampled[1]].flatten(1).T).T.reshape(logits.shape)
        refined = logits + kernels.appearance_weight * alike + kernels.smoothness_weight * (down @ beliefs @ across.T)
    return refined


def _normalised_gaussian(targets: Tensor, sources: Tensor) -> Tensor:
    """[T, S]. The target's own squared length is the same along a row, so the softmax needs only the other terms."""
    weights = torch.addmm(-(sources**2).sum(dim=1) / 2, targets, sources.T).softmax(dim=1)
    # Denormal numbers would make every later product many times slower.
    return torch.nn.functional.threshold(weights, 1e-12, 0, inplace=True)
