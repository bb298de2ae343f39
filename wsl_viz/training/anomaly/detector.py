"""The anomaly detector: a memory bank of normal regions plus a linear layer, fitted by alternating minimisation.

A late feature knows the whole image, so from labels alone any region could carry one. Here each map starts as the
regions' novelty, so the first regions to be chosen are the unusual ones, and every normal region is a known negative.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.models.head import Head
from wsl_viz.pooling.functional import pool
from wsl_viz.pooling.settings import Pooling
from wsl_viz.progress import Progress
from wsl_viz.tasks import Anomaly
from wsl_viz.training.anomaly.examples import ExampleMiner, Examples, Whitening, maps_of
from wsl_viz.training.anomaly.memory_bank import NormalRegions
from wsl_viz.training.folds import FOLDS, Folds, HeldOut, best_option, comparison
from wsl_viz.training.lbfgs import minimise
from wsl_viz.training.objective import Problem
from wsl_viz.training.settings import TrainSettings

POOLING = Pooling(3, 3, 0.0)  # h- is shown and weighs nothing: a plain ground does not speak against a fault on it
OTHER_COUNTS = 1, 10, 30  # the values of k that are compared with it
ROUNDS, STEPS = 3, 20
START = 1.0, -4.0  # the weight of novelty, and the bias
RIDGE, NOVELTY_RIDGE, BIAS_RIDGE = 0.1, 0.01, 0.001
# The weights of three losses, where that of telling things from normal regions is 1.
CLASS_LOSS = 0.3  # telling the classes apart
ABSENCE_LOSS = 0.2  # a map on the things of other classes: a bounded loss, or a glaring thing would undo novelty
SURROUNDINGS_LOSS = 3.0  # a map on what only stands beside its things
_RATES = 0.1, 0.3, 1.0  # of the weights, novelty's and the bias: L-BFGS is quickest when they are alike in stiffness


def fit_detector(
    problem: Problem, folds: Folds, settings: TrainSettings, progress: Progress
) -> Iterator[tuple[int, float, Head, Callable[[], HeldOut]]]:
    """After each round: its number, the loss, the head, and a function that scores the held-out images.

    With normal images alone there is nothing to fit, so there is one round, numbered 0, whose map is the novelty.
    """
    pooling, terms, rounds = settings.chosen_pooling(POOLING), problem.head_terms, settings.epochs or ROUNDS
    problem = problem.blanked()
    normal = NormalRegions.of(problem, folds.numbers, partial(progress.step, "Comparing with normal images"))

    def head(weights: Tensor) -> Head:
        bank = replace(normal.bank, weight=weights[0, :, -2])
        return Head(weights[0, :, None, :-2], weights[0, :, -1:], pooling, task=problem.task).with_terms(*terms, bank)

    def held_out(weights: Tensor) -> HeldOut:
        maps = [
            maps_of(weights[1 + folds.numbers[image]], problem, normal, image).unflatten(1, encoding.grid.shape)
            for image, encoding in zip(folds.scored, problem.part(folds.scored).encodings, strict=True)
        ]
        novelty = [normal.novelty[image] for image in folds.scored]
        return _pooled(HeldOut(head(weights), problem.targets[folds.scored], torch.empty(0), maps, novelty), pooling)

    # Of the head that learns from all the images, and then of each that leaves a fold out.
    solutions = torch.zeros(1 + FOLDS, 1 + problem.targets.shape[1], normal.sample.shape[1] + 2)
    weights = _weights(solutions)
    if not (problem.targets > 0).any():
        yield 0, 0.0, head(weights), partial(held_out, weights)
        return
    miner = ExampleMiner(problem, normal, folds.numbers, pooling)
    parts = [problem.part((folds.numbers != left_out).nonzero()[0]) for left_out in range(-1, FOLDS)]

    def report(done: int, images: int) -> None:
        progress.step("Training", done * len(problem) + images, rounds * len(problem))

    for done in range(rounds):
        mined = zip(miner.mine(weights, partial(report, done)), solutions, parts, strict=True)
        solved = [_solve(examples, start, miner.whitening, part) for examples, start, part in mined]
        solutions = torch.stack([solution for solution, _ in solved])
        weights = miner.whitening.undo(_weights(solutions))
        yield done + 1, solved[0][1], head(weights), partial(held_out, weights)


def choose_k(result: HeldOut) -> tuple[HeldOut, str]:
    """Pool the held-out maps with each k. Gives the best, and a sentence that says why."""
    usual = result.head.pooling
    if not result.headline:
        return result, f"k is {usual.k_plus} regions, the usual count: no labels can say otherwise."
    results = {k: _pooled(result, replace(usual, k_plus=k, k_minus=k)) for k in (usual.k_plus, *OTHER_COUNTS)}
    figures = {k: one.headline for k, one in results.items()}
    chosen = best_option(figures)
    return results[chosen], f"k is {chosen}: {comparison(figures, 'k = {}'.format, chosen)}."


def _pooled(result: HeldOut, pooling: Pooling) -> HeldOut:
    scores = torch.stack([pool(maps.flatten(1), pooling) for maps in result.maps])
    return replace(result, head=replace(result.head, pooling=pooling), scores=scores)


def _offsets(solution: Tensor) -> Tensor:
    return solution * functional.pad(torch.tensor(_RATES[1:]), (solution.shape[-1] - 2, 0), value=_RATES[0])


def _weights(solution: Tensor) -> Tensor:
    """[..., 1 + C, D + 2] to [..., C, D + 2]. The first row is shared, so a rare class learns from the others."""
    offsets = _offsets(solution)
    return offsets[..., :1, :] + offsets[..., 1:, :] + functional.pad(torch.tensor(START), (solution.shape[-1] - 2, 0))


def _solve(examples: Examples, start: Tensor, whitening: Whitening, problem: Problem) -> tuple[Tensor, float]:
    own = functional.one_hot(examples.labels, len(start) - 1).bool()
    shares = functional.normalize(own.sum(dim=0)[examples.labels].rsqrt(), p=1, dim=0)
    ridges = functional.pad(torch.tensor([NOVELTY_RIDGE, BIAS_RIDGE]), (start.shape[1] - 2, 0), value=RIDGE)
    negatives = (examples.negatives, 1), (examples.surroundings, SURROUNDINGS_LOSS)

    def objective(solution: Tensor) -> Tensor:
        weights = _weights(solution)
        scores = examples.positives @ weights.T
        cross_entropy = scores.masked_fill(~(own | examples.absent), -torch.inf).logsumexp(dim=1) - scores[own]
        loss = shares @ (functional.softplus(-scores[own]) + CLASS_LOSS * cross_entropy)
        for rows, weight in negatives:
            loss = loss + weight / max(1, len(rows)) * functional.softplus((rows @ weights.T).logsumexp(dim=1)).sum()
        # Forward correction: the best regions of a mislabelled normal image are things, and must cost little.
        alarms = (examples.hard_negatives @ weights.T).logsumexp(dim=1).sigmoid()
        loss = loss - torch.log1p((Anomaly.label_noise - 1) * alarms).sum() / max(1, len(alarms))
        loss = loss + ABSENCE_LOSS * shares @ (scores.sigmoid() * examples.absent).sum(dim=1)
        if problem.terms:
            raw = whitening.undo(weights)
            loss = sum((term(raw[:, :-2], raw[:, -1]) for term in problem.terms), loss)
        return loss + (ridges * _offsets(solution).square()).sum()

    return minimise(objective, start, STEPS)
