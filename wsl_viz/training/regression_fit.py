"""From bags and numbers to a model: the pooling by cross-validation, and intervals from the held-out residuals."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import torch
from scipy.optimize import nnls
from scipy.special import ndtr, stdtrit
from torch import Tensor

from wsl_viz.data.dataset import Dataset, Sample
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.errors import WslVizError
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.models.terms import Softplus
from wsl_viz.pooling.presets import PRESETS
from wsl_viz.pooling.settings import Pooling
from wsl_viz.progress import SILENT, Progress
from wsl_viz.quantities import COVERAGE, Quantity, RegressionConfig
from wsl_viz.regression import Regression, regression_task
from wsl_viz.training.density_marks import marked_regions
from wsl_viz.training.folds import Folds, HeldOut, best_option, comparison, resamples
from wsl_viz.training.gauss_newton import ROUNDS, Features, Form, solve_target
from wsl_viz.training.objective import Problem
from wsl_viz.training.settings import TrainSettings

MEAN = Form(PRESETS["average"])
SOFTPLUS, LOG_LINK = Form(MEAN.pooling, knee=1.0), Form(MEAN.pooling, knee=60.0)
MOST_GRADES = 30
FEWEST_LABELS = 4
_FOR_CLASSES = {
    "start": "--start", "normal_class": "--normal-class", "false_alarms": "--false-alarms",
    "pool_first": "--pool-first",
    "loss": "--loss", "learning_rate": "--learning-rate", "batch_size": "--batch-size", "fine_tune": "--fine-tune",
    "solver": "--method", "beta": "--beta", "add": "--add",
}  # fmt: skip


def check_settings(dataset: Dataset, samples: Sequence[Sample], settings: TrainSettings) -> None:
    """Refuse what has no meaning for this kind of number."""
    refused = [flag for name, flag in _FOR_CLASSES.items() if getattr(settings, name)]
    refused += ["--size with several sizes"] * (len(settings.sizes or ()) > 1)
    if dataset.target == "count":
        refused += ["--pooling, --k-plus or --k-minus"] * (not settings.leaves_k_open)
    elif any(sample.marks for sample in samples):
        raise WslVizError(
            f"{dataset.name}: a model of {dataset.target}s cannot use marks (--marks). Counts can (--target count)."
        )
    if settings.alpha and settings.leaves_k_open:
        refused.append("--alpha" + " without --k-minus" * (dataset.target != "count"))
    if refused:
        raise WslVizError(f"{dataset.name}: a model of {dataset.target}s cannot use this setting ({refused[0]}).")


def task_for(dataset: Dataset, targets: np.ndarray) -> Regression:
    """The task that these training labels pose, or an error that names the column which cannot be learned."""
    kind = cast(Any, dataset.target)
    for name, column in zip(dataset.classes, targets.T, strict=True):
        labels, subject = column[~np.isnan(column)], f"{dataset.name}: the column {name!r}"
        if len(levels := np.unique(labels)) == 1:
            raise WslVizError(
                f"{subject} is {labels[0]:g} in every training {dataset.kind}, so there is nothing to learn."
            )
        if len(labels) < FEWEST_LABELS:
            raise WslVizError(f"{subject} has {len(labels)} training labels, and at least {FEWEST_LABELS} are needed.")
        if kind == "grade" and len(levels) > MOST_GRADES:
            raise WslVizError(f"{subject} has {len(levels):,} values, too many for grades: it is an amount (--target).")
    quantities = (Quantity.of(kind, column, unit) for column, unit in zip(targets.T, dataset.units, strict=True))
    return regression_task(RegressionConfig(kind=kind, quantities=tuple(quantities)))


def cross_validate(
    problem: Problem, folds: Folds, settings: TrainSettings, progress: Progress = SILENT, label: str = ""
) -> tuple[HeldOut, str]:
    """The head of the best form, with a task that has its intervals, and a sentence on the choice of form."""
    task, samples, features = cast(Regression, problem.task), folds.groups.samples, Features.of(problem)
    forms, targets = _forms(task, settings), problem.targets[folds.scored]
    rounds = settings.epochs or (1 if forms == [MEAN] and not task.is_censored else ROUNDS)
    by_target = [
        solve_target(
            problem, task, target, forms, folds, features, marked_regions(samples, problem.encodings, target), rounds,
            lambda done, of, target=target: progress.step("Training", target * of + done, len(task.quantities) * of),  # type: ignore[misc]
        )
        for target in range(len(task.quantities))
    ]  # fmt: skip
    results, losses = {}, {}
    for form, solutions in zip(forms, zip(*by_target, strict=True), strict=True):
        weight, bias = torch.stack([one.weight for one in solutions]), torch.stack([one.bias for one in solutions])
        scores = torch.stack([one.held_out for one in solutions]).T[folds.scored]
        gain, offset = task.calibration(scores, torch.from_numpy(targets))
        weight, bias, term = gain[:, None] * weight, gain * bias, None
        if form.knee:
            bases = torch.tensor([one.base for one in solutions])
            term = Softplus(gain * torch.tensor([one.unit for one in solutions]), gain * bases + offset)
        else:
            bias += offset / form.pooling.offset_gain
        head = Head(weight[:, None], bias[:, None], form.pooling, task=task).with_terms(term)
        results[form] = HeldOut(head, targets, gain * scores + offset)
        losses[form] = np.sum([one.losses for one in solutions], axis=0).tolist()
    headlines = {form: result.headline for form, result in results.items()}
    best = best_option(headlines)
    for epoch, loss in enumerate(losses[best], 1):
        progress.record(epoch=epoch, scale=label, loss=loss)
    result, why = results[best], f": {comparison(headlines, str, best)}" if len(forms) > 1 and headlines[best] else ""
    config = task.config.model_copy(
        update={"quantities": _with_margins(task, result), "regions": int(features.extents.max())}
    )
    choice = f"The {config.kind} is a {task.aggregate} over {best}{why}."
    return replace(result, head=replace(result.head, task=regression_task(config))), choice


def fit_regression(
    problem: Problem, encoder: Encoder, names: Sequence[str], folds: Folds, settings: TrainSettings, progress: Progress
) -> Model:
    result, choice = cross_validate(problem, folds, settings, progress, str(encoder))
    task, cautions = cast(Regression, result.head.task), list(folds.groups.cautions)
    facts: dict[str, Any] = {"regression": task.config, "choices": (choice,), "groups": str(folds.groups), "maps": 1}
    if (~np.isnan(result.targets)).sum(axis=0).min() < COVERAGE / (1 - COVERAGE) - 1e-9:
        cautions.append("Too few labels could be held out to measure the intervals, so they are rough.")
    if settings.validation and result.headline:
        scores = result.scores.numpy()
        facts["scores"] = figures = task.named_figures(scores, result.targets, names)
        facts["scored_on"] = folds.scored_on
        if len(names) == 1:
            facts["interval"] = score_interval(
                task, scores, result.targets, folds.groups.ids[folds.scored], next(iter(figures))
            )
        for label, column in task.columns(scores, result.targets).items():
            if task.skill(*column)[1] <= 0:
                cautions.append(f"On held-out images, {names[label]!r} is predicted no better than by guessing.")
    for caution in cautions:
        progress.warn(caution)
    return Model.of(encoder, result.head, names, cautions=tuple(cautions), **facts)


def _forms(task: Regression, settings: TrainSettings) -> list[Form]:
    """The simplest first, since another must beat it by a margin."""
    if not settings.leaves_k_open:
        return [Form(settings.chosen_pooling(MEAN.pooling))]
    bounded = all(one.floor is not None for one in task.quantities)
    tops = [Form(Pooling(share)) for share in task.top_shares]
    links = [LOG_LINK] if task.is_censored else [SOFTPLUS, LOG_LINK]
    return [MEAN, *links * bounded, *tops]


def _with_margins(task: Regression, result: HeldOut) -> tuple[Quantity, ...]:
    """Least squares gives the margin's shape a + b * magnitude, and a conformal quantile its size."""
    targets = torch.from_numpy(result.targets)
    columns = zip(task.quantities, task.misses(result.scores, targets).T, task.magnitudes(result.scores).T, strict=True)
    return tuple(
        one.model_copy(update={"margin": _margin(misses[~misses.isnan()], sizes[~misses.isnan()], one)})
        for one, misses, sizes in columns
    )


def _margin(misses: Tensor, magnitudes: Tensor, quantity: Quantity) -> tuple[float, float]:
    if not len(misses):
        return 2 * quantity.deviation, 0.0
    slope = 0.0
    if quantity.floor is not None and not quantity.levels:
        slope = nnls(np.c_[np.ones(len(misses)), magnitudes], misses.double().numpy())[0][1]
    least = max(float(misses.mean() - slope * magnitudes.mean()), float(misses.mean()) / 4, 1e-6 * quantity.deviation)
    ratios = (misses / (least + slope * magnitudes)).sort().values
    size = float(ratios[min(len(ratios), math.ceil(COVERAGE * (len(ratios) + 1))) - 1])
    return size * least, float(size * slope)


def score_interval(
    task: Regression, scores: np.ndarray, targets: np.ndarray, groups: np.ndarray, name: str
) -> tuple[float, float] | None:
    """The 95% interval of one target's figure, with groups as the independent units. None if no resample differs.

    A plain percentile interval is too narrow for few groups, so this is Hesterberg's expanded one (2015).
    """
    values, truth, quantity = task.columns(scores, targets)[0]
    figures = [task.figures(values[one], truth[one], quantity)[name] for one in resamples(groups)]
    count = max(2, len(set(groups)))
    tail = ndtr(math.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.025))
    low, high = (float(f"{end:.4g}") for end in np.quantile(figures, [tail, 1 - tail]))
    return (low, high) if low < high else None
