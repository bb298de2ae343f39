"""The solver for numbers: Gauss-Newton on the objective, with the task's squared loss, Ridge and any point marks.

Round a head's weights, an image's score is linear in them. Each round takes that linear form of every image, in one
pass over the features, and solves a ridge regression for every strength at once. Held-out loss chooses the strength.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.bag import BLOCK, Bag
from wsl_viz.data.splits import spread
from wsl_viz.pooling.functional import pool
from wsl_viz.pooling.presets import PRESETS
from wsl_viz.pooling.settings import Pooling
from wsl_viz.regression import Regression
from wsl_viz.training.density_marks import MarkedRegions
from wsl_viz.training.folds import Folds
from wsl_viz.training.objective import SAMPLED_IMAGES, Problem

ROUNDS = 7
STRENGTHS = 2.0 ** torch.arange(-12, 5, dtype=torch.float64)  # of Ridge, against a loss summed over the images
NEAR_BEST = 1.02  # the strongest ridge within this of the least loss is taken, since it gives the cleaner map
STEP = 0.6  # a softplus is far from linear over a whole step
SHIFT = 0.5  # of the mean label: a softplus rises from this far below the floor, so that an empty image can reach it
CONSTANT = 10.0  # the bias's feature, so large that Ridge hardly holds it back
DENSITY_WEIGHT = 5.0  # of the marked regions' mean squared error, against one image's label


class Form(NamedTuple):
    """How regions' linear scores become a number. With a `knee`, each passes through knee * softplus first.

    A softplus is exponential below its knee and linear above it. The knee is in units of a typical region's score, so a
    high one gives the log link of Poisson regression, except that an odd region cannot blow the number up.
    """

    pooling: Pooling
    knee: float = 0.0

    def __str__(self) -> str:
        regions = "all regions" if self.pooling == PRESETS["average"] else str(self.pooling)
        return regions + (" with a log link" if self.knee > 1 else " with a softplus" * bool(self.knee))

    def link(self, scores: Tensor) -> Tensor:
        return self.knee * functional.softplus(scores) if self.knee else scores


class Solution(NamedTuple):
    """For one target, in its own unit."""

    weight: Tensor  # [D], fitted to all the images
    bias: Tensor
    unit: float  # that of a softplus
    base: float  # the score of a region from which a softplus rises
    held_out: Tensor  # [N]: each image's score by the head that never saw it
    losses: list[float]  # after each round


@dataclass(frozen=True, eq=False)
class Features:
    """Each dimension is standardised on its own, so that a few large ones do not escape the ridge."""

    mean: Tensor
    scale: Tensor
    extents: Tensor  # [N]

    @classmethod
    def of(cls, problem: Problem) -> "Features":
        bags = (
            problem.encodings[index].features.flatten(0, -2) for index in spread(range(len(problem)), SAMPLED_IMAGES)
        )
        sample = torch.cat([regions[:: 1 + len(regions) // 256 | 1].float() for regions in bags])
        deviations = sample.std(dim=0, correction=0)
        deviations = deviations.clamp(min=max(1e-6, float(deviations.quantile(0.75)) / 4))
        pooled = (bag.layout.pooled(torch.empty(bag.layout.regions)) for bag in problem.encodings)
        extents = torch.tensor([float(problem.task.extent(regions)) for regions in pooled])
        return cls(sample.mean(dim=0), deviations * len(deviations) ** 0.5, extents)

    def rows(self, sums: Tensor, totals: Tensor) -> Tensor:
        """Weighted sums of raw features [..., D] and their weights' totals [..., 1], standardised: [..., D + 1]."""
        return torch.cat([(sums - totals * self.mean) / self.scale, CONSTANT * totals], dim=-1)

    def raw(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """A layer on `rows` as a weight and a bias on raw features."""
        weight = points[..., :-1] / self.scale
        return weight, CONSTANT * points[..., -1] - weight @ self.mean


def solve_target(
    problem: Problem,
    task: Regression,
    label: int,
    forms: Sequence[Form],
    folds: Folds,
    features: Features,
    marked: Sequence[MarkedRegions],
    rounds: int,
    report: Callable[[int, int], None],
) -> list[Solution]:
    """A solution for each form. All forms and folds share each pass."""
    task, labels = task.only(label), torch.from_numpy(problem.targets[:, label])
    quantity, known, count = task.quantities[0], ~labels.isnan(), len(problem)
    mean, typical = float(labels.nanmean()), float(features.extents.mean())
    floor = quantity.floor or 0.0
    scale = mean - floor if quantity.floor is not None and mean > floor else quantity.deviation
    shift = 0 if task.is_censored else SHIFT
    bases = torch.tensor([(floor / scale - shift) * bool(form.knee) for form in forms])[:, None]
    learns = torch.stack([torch.from_numpy(np.isin(np.arange(count), subset)) for subset in folds.subsets])
    scorers, images = torch.zeros(count, dtype=torch.long), torch.arange(count)
    scorers[folds.scored] = torch.from_numpy(folds.scorers)
    judged = known & (scorers > 0)
    # Every head starts from a constant map that gives the mean label.
    starts = [
        math.log(math.expm1((1 + shift) / form.knee)) if form.knee else mean / scale / form.pooling.offset_gain
        for form in forms
    ]
    points = torch.zeros(len(forms), len(learns), len(features.mean) + 1)
    rows, offsets = (
        points.new_zeros(*points.shape[:2], count, points.shape[2]),
        torch.zeros(len(forms), len(learns), count),
    )
    scores, losses = torch.zeros_like(offsets), [list[float]() for _ in forms]
    marks = [[one for one in marked if learned[one.image]] for learned in learns]

    for done in range(rounds + 1):
        weight, bias = features.raw(points)
        # Top instances change from round to round, so their linear forms are averaged, as in `alternate`.
        rate = torch.tensor([1 if form.pooling.k_plus == "100%" else max(0.5, 1 / max(done, 1)) for form in forms])
        for index, bag in enumerate(problem.encodings):
            pooled, *sums = _linearised(bag, weight, bias + torch.tensor(starts)[:, None], forms, task, not done)
            share = features.extents[index] / typical
            scores[..., index], row = share * (pooled + bases), share * features.rows(*sums)
            rows[:, :, index].lerp_(row, rate[:, None, None].float())
            offsets[..., index].lerp_(scores[..., index] - (row * points).sum(dim=-1), rate[:, None].float())
            report(done * count + index + 1, (rounds + 1) * count)
        for place, form in enumerate(forms):
            if done:
                losses[place].append(
                    float(task.loss(scale * scores[place, 0, :, None], labels[:, None], known.float()))
                )
            if done == rounds:
                continue
            used = learns & task.counted(scale * scores[place, ..., None], labels[:, None])[..., 0]
            wanted = labels / scale - offsets[place]
            priors = [
                _mark_moments(own, features, scale / typical, form, point, starts[place], float(bases[place]))
                for own, point in zip(marks, points[place], strict=True)
            ]
            paths = torch.stack(
                [
                    ridge_path(rows[place, fold][kept], wanted[fold][kept], priors[fold])
                    for fold, kept in enumerate(used)
                ]
            )
            tried = (rows[place] @ paths + offsets[place][..., None])[scorers, images][judged]
            errors = [task.loss(scale * one[:, None], labels[judged, None], torch.ones(1)) for one in tried.T]
            best = _strongest_near_best(torch.stack(errors)) if judged.any() else len(STRENGTHS) // 2
            points[place].lerp_(paths[..., best], STEP if form.knee else 1.0)

    units = [scale / typical * (form.knee or 1) for form in forms]
    return [
        Solution(
            unit * weight[place, 0],
            unit * (bias[place, 0] + start),
            unit,
            float(bases[place]) * scale / typical,
            scale * scores[place, scorers, images],
            loss,
        )
        for place, (unit, start, loss) in enumerate(zip(units, starts, losses, strict=True))
    ]


def ridge_path(rows: Tensor, wanted: Tensor, prior: tuple[Tensor, Tensor] | None = None) -> Tensor:
    """Ridge regression of `wanted` [N] on `rows` [N, P] at each of STRENGTHS, as [P, S].

    `prior` is a further quadratic loss, as its Gram matrix [P, P] and moments [P].
    """
    rows, wanted = rows.double(), wanted.double()
    if prior is None and len(rows) < rows.shape[1]:  # the dual form is the smaller
        values, vectors = torch.linalg.eigh(rows @ rows.T)
        return (rows.T @ (vectors @ ((wanted @ vectors)[:, None] / (values[:, None] + STRENGTHS)))).float()
    gram, moments = prior or (0, 0)
    values, vectors = torch.linalg.eigh(rows.T @ rows + gram)
    return (vectors @ (((wanted @ rows + moments) @ vectors)[:, None] / (values[:, None] + STRENGTHS))).float()


def _strongest_near_best(errors: Tensor) -> int:
    return int((errors <= NEAR_BEST * errors.min()).nonzero().max())


def _linearised(
    bag: Bag, weight: Tensor, bias: Tensor, forms: Sequence[Form], task: Regression, is_first: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """For heads [F, K]: the pooled score, and its gradients by the weight [F, K, D] and by the bias [F, K, 1]."""
    bag = bag if bag.layout.regions > 8 * BLOCK else replace(bag, features=bag.features.float())
    linear = (
        bag.each(lambda block: block @ weight.flatten(0, 1).T).T.unflatten(0, bias.shape) + bias[..., None]
    ).clone()

    def pooled(scores: Tensor, form: Form) -> Tensor:
        scores = bag.layout.pooled(form.link(scores))
        if is_first:  # a constant map has no highest regions
            return form.pooling.offset_gain * scores.mean(dim=-1)
        return pool(scores, task.pooling_over(form.pooling, bag.layout))

    with torch.enable_grad():
        scores = torch.stack(list(map(pooled, linear.requires_grad_(), forms)))
        [shares] = torch.autograd.grad(scores.sum(), linear)
    sums = sum(part @ block for part, block in zip(shares.split(BLOCK, dim=-1), bag.blocks(), strict=True))
    return scores.detach(), torch.as_tensor(sums), shares.sum(dim=-1, keepdim=True)


def _mark_moments(
    marked: Sequence[MarkedRegions],
    features: Features,
    unit: float,
    form: Form,
    point: Tensor,
    start: float,
    base: float,
) -> tuple[Tensor, Tensor] | None:
    """The loss on the marked regions, linearised round `point`, as a Gram matrix and moments."""
    if not marked:
        return None
    regions, density = torch.cat([one.features for one in marked]), torch.cat([one.density for one in marked])
    rows = features.rows(regions, torch.ones(len(regions), 1))
    linear = rows @ point + start
    rows = rows * (form.knee * linear.sigmoid()[:, None] if form.knee else 1)
    weight = DENSITY_WEIGHT / sum(one.covered for one in marked)
    wanted = density / unit - base - form.link(linear) + rows @ point
    return weight * (rows.T @ rows).double(), weight * (wanted @ rows).double()
