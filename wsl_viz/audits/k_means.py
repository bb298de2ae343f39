"""Sampling and k-means whose results move only a little when their inputs do.

Features differ in their last digits between processors. The usual weighted draw searches a cumulative sum, so that any
change to one weight picks other points, and k-means then ends somewhere else altogether. Here each point has its own
fixed noise (the Gumbel-max trick), and points are assigned softly, so that no tie decides anything.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

CONCENTRATION = 25.0  # a centre that is nearer by 0.04 in cosine gets e times as much of a point
SHARPNESS = 30.0
ITERATIONS, SEED_TRIALS = 20, 6
SAME = 1e-3  # a cosine distance that is only rounding


def soft_draws(points: Tensor, weights: Tensor, count: int, random: np.random.Generator) -> Tensor:
    """`count` of the points [N, D], drawn by weight with replacement. A near tie gives a blend (Gumbel-softmax)."""
    return (SHARPNESS * _gumbel_logits(weights, count, random)).softmax(dim=1).clamp(min=1e-12) @ points


def memberships(points: Tensor, centres: Tensor) -> Tensor:
    """Unit vectors [N, D] and [K, D] to each point's share in each centre, [N, K]."""
    # The floor keeps subnormal numbers, which are slow, out of the products that follow.
    return (CONCENTRATION * points @ centres.T).softmax(dim=1).clamp(min=1e-12)


def spherical_k_means(points: Tensor, count: int) -> Tensor:
    """Up to `count` unit centres for unit vectors [N, D], by soft k-means from greedy k-means++ seeds."""
    random, seeds, distances = np.random.default_rng(0), list[Tensor](), torch.full((len(points),), 2.0)
    while len(seeds) < count and distances.any():
        tried = points[_gumbel_logits(distances, SEED_TRIALS, random).argmax(dim=1)]
        remaining = (1 - SAME - tried @ points.T).clamp(min=0).minimum(distances)
        best = remaining.sum(dim=1).argmin()
        seeds.append(tried[best])
        distances = remaining[best]
    return refined(points, torch.stack(seeds), points[:0], ITERATIONS)


def refined(points: Tensor, centres: Tensor, fixed: Tensor, iterations: int) -> Tensor:
    """The centres after some steps of soft k-means, in which those that are `fixed` take points but do not move."""
    for _ in range(iterations):
        shares = memberships(points, torch.cat([centres, fixed]))[:, : len(centres)]
        centres = normalize(shares.T @ points, dim=1)
    return centres


def _gumbel_logits(weights: Tensor, count: int, random: np.random.Generator) -> Tensor:
    """[count, N], in which each row's arg-max is a draw in proportion to `weights` [N]."""
    return weights.log() + torch.from_numpy(random.gumbel(size=(count, len(weights)))).float()
