"""A head for small things, by alternating between choosing regions and solving for them.

A late feature knows the whole image, so from labels alone any region could carry one. Here each map starts as the
regions' novelty, so the first regions to be chosen are the odd ones, and every normal region holds the map down.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.models.head import Head
from wsl_viz.pooling.settings import Pooling
from wsl_viz.progress import Progress
from wsl_viz.training.finding.examples import Chooser, Examples, Whitening
from wsl_viz.training.finding.normal_regions import FOLDS, NormalRegions
from wsl_viz.training.minimising import minimise
from wsl_viz.training.problem import Problem

ROUNDS, STEPS = 3, 20
START = 1.0, -4.0  # the weight of novelty, and the bias
RIDGE, NOVELTY_RIDGE, BIAS_RIDGE = 0.1, 0.01, 0.001
RIVALRY = 0.3  # how much it counts to tell the classes apart, beside telling them from nothing
ABSENCE = 0.2  # to keep a map low on the things of other classes: a bounded loss, or a glaring one would undo novelty
SURROUNDINGS = 3.0  # and to keep it low on what only stands beside its own
_PACE = 0.1, 0.3, 1.0  # of the weights, novelty's and the bias: L-BFGS is quickest when they are alike in stiffness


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
    progress: Progress,
) -> Iterator[tuple[Tensor, float]]:
    """After each round, the weights of all the heads, which share each pass over the images, and the first's loss."""
    chooser, (classes, width) = (
        Chooser(problem, normal, folds, pooling),
        (problem.targets.shape[1], normal.sample.shape[1]),
    )
    weights, solutions = starting_weights(classes, width), torch.zeros(1 + FOLDS, 1 + classes, width + 2)

    def report(done: int, images: int) -> None:
        progress.step("Training", done * len(problem) + images, rounds * len(problem))

    for done in range(rounds):
        losses = []
        for twin, examples in enumerate(chooser.choose(weights, partial(report, done))):
            solutions[twin], loss = _solve(examples, solutions[twin], chooser.whitening, problem)
            losses.append(loss)
        weights = chooser.whitening.undo(_weights(solutions))
        yield weights, losses[0]


def _offsets(solution: Tensor) -> Tensor:
    return solution * functional.pad(torch.tensor(_PACE[1:]), (solution.shape[-1] - 2, 0), value=_PACE[0])


def _weights(solution: Tensor) -> Tensor:
    """[..., 1 + C, D + 2] to [..., C, D + 2]. The first row is shared, so a rare class learns from the others."""
    offsets = _offsets(solution)
    return offsets[..., :1, :] + offsets[..., 1:, :] + functional.pad(torch.tensor(START), (solution.shape[-1] - 2, 0))


def _solve(examples: Examples, start: Tensor, whitening: Whitening, problem: Problem) -> tuple[Tensor, float]:
    own = functional.one_hot(examples.labels, len(start) - 1).bool()
    importance = functional.normalize(own.sum(dim=0)[examples.labels].rsqrt(), p=1, dim=0)
    ridges = functional.pad(torch.tensor([NOVELTY_RIDGE, BIAS_RIDGE]), (start.shape[1] - 2, 0), value=RIDGE)

    def objective(solution: Tensor) -> Tensor:
        weights = _weights(solution)
        scores = examples.things @ weights.T
        rivalry = scores.masked_fill(~(own | examples.absent), -torch.inf).logsumexp(dim=1) - scores[own]
        loss = importance @ (functional.softplus(-scores[own]) + RIVALRY * rivalry)
        for rows, weight in ((examples.hardest, 1), (examples.dense, 1), (examples.surroundings, SURROUNDINGS)):
            loss = loss + weight / max(1, len(rows)) * functional.softplus((rows @ weights.T).logsumexp(dim=1)).sum()
        loss = loss + ABSENCE * importance @ (scores.sigmoid() * examples.absent).sum(dim=1)
        if problem.price:
            raw = whitening.undo(weights)
            loss = loss + problem.price(raw[:, :-2], raw[:, -1])
        return loss + (ridges * _offsets(solution).square()).sum()

    return minimise(objective, start, STEPS)
