"""A head for small things, by alternating between choosing regions and solving for them.

A late feature knows the whole image, so from labels alone any region could carry one. Here each map starts as the
regions' novelty, so the first regions to be chosen are the odd ones, and every normal region holds the map down.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.models.head import Head
from wsl_viz.pooling.settings import Pooling
from wsl_viz.training.finding.normal_regions import FOLDS, NormalRegions
from wsl_viz.training.minimising import minimise
from wsl_viz.training.problem import Problem

ROUNDS, STEPS = 3, 20
START = 1.0, -4.0  # the weight of novelty, and the bias
SHRINKAGE = 0.1  # of the normal regions' mean variance, added to that in each direction
RIDGE, NOVELTY_RIDGE, BIAS_RIDGE = 0.1, 0.01, 0.001
RIVALRY = 0.3  # how much it counts to tell the classes apart, beside telling them from nothing
DENSE_REGIONS = 2000
_PACE = 0.1, 0.3, 1.0  # of the weights, novelty's and the bias: L-BFGS is quickest when they are alike in stiffness


@dataclass(frozen=True)
class Whitening:
    """To rows [..., D + 2]: features in which the normal regions vary alike in all directions, novelty, and a 1."""

    mean: Tensor
    matrix: Tensor

    @classmethod
    def of(cls, sample: Tensor) -> "Whitening":
        variances, axes = torch.linalg.eigh(sample.T.cov())
        shrunk = variances.clamp(min=0) + SHRINKAGE * variances.mean() + 1e-6
        return cls(sample.mean(dim=0), axes / (shrunk * (variances / shrunk).mean().clamp(min=1e-3)).sqrt())

    def __call__(self, raw: Tensor) -> Tensor:
        return torch.cat([(raw[..., :-2] - raw[..., -1:] * self.mean) @ self.matrix, raw[..., -2:]], dim=-1)

    def undo(self, weights: Tensor) -> Tensor:
        """Weights on whitened rows, to those that give the same scores on raw ones."""
        plain = weights[..., :-2] @ self.matrix.T
        return torch.cat([plain, weights[..., -2:-1], weights[..., -1:] - (plain @ self.mean)[..., None]], dim=-1)


def raw_rows(regions: Tensor, novelty: Tensor) -> Tensor:
    return torch.cat([regions, novelty[:, None], torch.ones(len(regions), 1)], dim=1)


def maps_of(weights: Tensor, problem: Problem, normal: NormalRegions, image: int) -> Tensor:
    """Weights [..., D + 2] on raw rows, to an image's maps [..., regions]."""
    linear = torch.cat([weights[..., :-2] @ block.T for block in problem.encodings[image].blocks()], dim=-1)
    return linear + weights[..., -2:-1] * normal.held_out[image] + weights[..., -1:]


def head_of(weights: Tensor, normal: NormalRegions, pooling: Pooling) -> Head:
    weight, novelty_weight, bias = weights[:, None, :-2], weights[:, -2], weights[:, -1:]
    return Head(weight, bias, pooling, multi_label=True, novelty=normal.novelty, novelty_weight=novelty_weight)


def starting_weights(classes: int, width: int) -> Tensor:
    """[1 + FOLDS, C, D + 2]: of the head that learns from all the images, then of each that leaves a fold out."""
    return functional.pad(torch.tensor(START), (width, 0)).expand(1 + FOLDS, classes, -1)


def alternate(
    problem: Problem,
    normal: NormalRegions,
    folds: np.ndarray,
    pooling: Pooling,
    rounds: int,
    report: Callable[[int, int], None],
) -> Iterator[tuple[Tensor, float]]:
    """After each round, the weights of all the heads, which share each pass over the images, and the first's loss."""
    whitening, (classes, width) = Whitening.of(normal.sample), (problem.targets.shape[1], normal.sample.shape[1])
    step = max(1, len(normal.sample) // DENSE_REGIONS)
    dense = whitening(raw_rows(normal.sample[::step], normal.sample_novelty[::step]))
    images, labels = np.nonzero(problem.targets > 0)
    empty = np.flatnonzero(~problem.targets.any(axis=1))
    weights, solutions = starting_weights(classes, width), torch.zeros(1 + FOLDS, 1 + classes, width + 2)
    things, hardest = torch.zeros(0), []
    for done in range(rounds):
        chosen = []
        for image in range(len(problem)):
            chosen.append(_chosen_rows(weights, problem, normal, image, pooling))
            report(done * len(problem) + image + 1, rounds * len(problem))
        latest = whitening(torch.cat([chosen[image] for image in np.unique(images)], dim=1))
        things = latest if done < 2 else (things + latest) / 2  # or the rounds go in circles
        hardest.append(whitening(torch.cat([chosen[image] for image in empty], dim=1)))
        losses = []
        for twin, left_out in enumerate(range(-1, FOLDS)):
            pairs, normals = folds[images] != left_out, folds[empty] != left_out
            examples = _Examples(
                things[twin, pairs],
                torch.from_numpy(labels[pairs]),
                torch.from_numpy(problem.targets[images[pairs]] == 0),
                torch.cat([rows[twin, normals] for rows in hardest]),
                dense[normal.sample_folds[::step] != left_out],
            )
            solutions[twin], loss = _solve(examples, solutions[twin], whitening, problem)
            losses.append(loss)
        weights = whitening.undo(_weights(solutions))
        yield weights, losses[0]


def _chosen_rows(weights: Tensor, problem: Problem, normal: NormalRegions, image: int, pooling: Pooling) -> Tensor:
    """[heads, K, D + 2]: the pooled raw row for each of an image's K classes, or for a normal image's worst."""
    targets = problem.targets[image]
    maps = maps_of(weights[:, targets > 0] if targets.any() else weights, problem, normal, image)
    maps = maps if targets.any() else maps.amax(dim=1, keepdim=True)
    regions, (k_plus, k_minus) = problem.encodings[image].features.flatten(0, 1), pooling.counts(maps.shape[-1])

    def mean_row(k: int, largest: bool) -> Tensor:
        places = maps.topk(k, largest=largest).indices
        rows = raw_rows(regions[places.flatten()].float(), normal.held_out[image][places.flatten()])
        return rows.unflatten(0, places.shape).mean(dim=2)

    return mean_row(k_plus, True) + (pooling.alpha * mean_row(k_minus, False) if k_minus and pooling.alpha else 0)


@dataclass(frozen=True)
class _Examples:
    """Whitened rows."""

    things: Tensor  # [P, D + 2]: one for each image and class that it shows
    labels: Tensor  # [P]
    absent: Tensor  # [P, C] of bool: the classes that its image does not show
    hardest: Tensor  # the normal images' highest regions, of every round so far
    dense: Tensor  # normal regions at random


def _offsets(solution: Tensor) -> Tensor:
    return solution * functional.pad(torch.tensor(_PACE[1:]), (solution.shape[-1] - 2, 0), value=_PACE[0])


def _weights(solution: Tensor) -> Tensor:
    """[..., 1 + C, D + 2] to [..., C, D + 2]. The first row is shared, so a rare class learns from the others."""
    offsets = _offsets(solution)
    return offsets[..., :1, :] + offsets[..., 1:, :] + functional.pad(torch.tensor(START), (solution.shape[-1] - 2, 0))


def _solve(examples: _Examples, start: Tensor, whitening: Whitening, problem: Problem) -> tuple[Tensor, float]:
    own = functional.one_hot(examples.labels, len(start) - 1).bool()
    importance = functional.normalize(own.sum(dim=0)[examples.labels].rsqrt(), p=1, dim=0)
    ridges = functional.pad(torch.tensor([NOVELTY_RIDGE, BIAS_RIDGE]), (start.shape[1] - 2, 0), value=RIDGE)

    def objective(solution: Tensor) -> Tensor:
        weights = _weights(solution)
        scores = examples.things @ weights.T
        rivalry = scores.masked_fill(~(own | examples.absent), -torch.inf).logsumexp(dim=1) - scores[own]
        loss = importance @ (functional.softplus(-scores[own]) + RIVALRY * rivalry)
        for rows in (examples.hardest, examples.dense):
            loss = loss + functional.softplus((rows @ weights.T).logsumexp(dim=1)).mean()
        if problem.price:
            raw = whitening.undo(weights)
            loss = loss + problem.price(raw[:, :-2], raw[:, -1])
        return loss + (ridges * _offsets(solution).square()).sum()

    return minimise(objective, start, STEPS)
