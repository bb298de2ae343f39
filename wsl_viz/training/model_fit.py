"""From encodings, targets and terms to a calibrated model. Training, a warm start and a correction all come here.

Each head is fitted to all the images, and again without each fold. The scores of the held-out images then give the
calibration, the fusion of several scales, the thresholds and the one score that is reported.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wsl_viz.data.groups import Groups
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.layouts import Layout
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.progress import SILENT, Progress
from wsl_viz.tasks import Task
from wsl_viz.training.anomaly.detector import choose_k, fit_detector
from wsl_viz.training.anomaly.thresholds import one_class_calibration, threshold_facts
from wsl_viz.training.calibration import FREE_SPREAD, OFFSET_SPREAD, calibrate, fit_fusion
from wsl_viz.training.checkpoints import NO_CHECKPOINTS, Checkpoints
from wsl_viz.training.fit import fit_heads
from wsl_viz.training.folds import Folds, HeldOut, confidence_interval
from wsl_viz.training.objective import Problem
from wsl_viz.training.settings import TrainSettings


def fit_model(
    problems: Sequence[Problem],
    encoders: Sequence[Encoder],
    classes: Sequence[str],
    groups: Groups,
    settings: TrainSettings,
    progress: Progress = SILENT,
    *,
    detector: bool = False,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
    on_epoch: Callable[[int, Head, Encoder], None] | None = None,
) -> Model:
    """There is a problem for each encoder, on the images of `groups`. The model has no post-processing yet.

    With `detector`, the head is an anomaly detector's, which starts from a memory bank of the normal images.
    """
    folds = Folds.of(problems[0].targets, groups, by_presence=detector)
    results, choices = list[HeldOut](), list[str]()

    def epochs(problem: Problem, encoder: Encoder) -> Iterator[tuple[int, float, Head, Callable[[], HeldOut]]]:
        if detector:
            yield from fit_detector(problem, folds, settings, progress)
            return
        for step in fit_heads(problem, folds.subsets, settings, progress, f" at {encoder}", checkpoints):
            yield step.epoch, step.loss, step.heads[0], partial(score_held_out, problem, step.heads, folds, settings)

    for problem, encoder in zip(problems, encoders, strict=True):
        for epoch, loss, head, scorer in epochs(problem, encoder):
            held_out = cache(scorer)  # it takes a pass over the images
            if epoch and progress is not SILENT:
                progress.record(epoch=epoch, scale=str(encoder), loss=loss, **held_out().headline)
            if on_epoch:
                on_epoch(epoch, head, encoder)
        results.append(held_out())
    if detector and settings.leaves_k_open:
        results[0], *choices = choose_k(results[0])
    return calibrated_model(results, encoders, classes, folds, settings, progress, choices)


def score_held_out(problem: Problem, heads: Sequence[Head], folds: Folds, settings: TrainSettings) -> HeldOut:
    """`heads` has one for each of `folds.subsets`."""
    if settings.loss == "ap":  # a ranking loss sets no offsets, so the heads' scores are not yet comparable
        parts = map(problem.part, folds.subsets)
        heads = [
            calibrate(part.scores(head), part.targets, part.task, FREE_SPREAD).fold(head)
            for head, part in zip(heads, parts, strict=True)
        ]
    scores, maps = torch.zeros(len(folds.scored), problem.targets.shape[1]), []
    for row, (encoding, fold) in enumerate(zip(problem.part(folds.scored).encodings, folds.scorers, strict=True)):
        scores[row] = heads[fold].scores(encoding)
        if problem.task.small_things:
            maps.append(_at_peak(heads[fold].maps(encoding), encoding.layout))
    return HeldOut(heads[0], problem.targets[folds.scored], scores, maps)


def _at_peak(maps: Tensor, layout: Layout) -> Tensor:
    """The maps of the image that holds a bag's highest region."""
    _, image, region = layout.locate(peak := int(maps.amax(dim=0).argmax()))
    return maps.flatten(1)[:, peak - region :][:, : image.regions].unflatten(1, image.shape)


def calibrated_model(
    results: Sequence[HeldOut],
    encoders: Sequence[Encoder],
    classes: Sequence[str],
    folds: Folds,
    settings: TrainSettings,
    progress: Progress,
    choices: Sequence[str] = (),
) -> Model:
    """The second half of `fit_model`, for heads that are already fitted."""
    task, targets = results[0].head.task, results[0].targets

    def calibrated(result: HeldOut) -> HeldOut:
        if task.small_things and not targets.any():
            return result.calibrated(one_class_calibration(result, settings.false_alarms))
        # A hinge loss leaves each class's offset nearly free, while a log loss has already set it.
        return result.calibrated(
            calibrate(result.scores, targets, task, FREE_SPREAD if settings.solver else OFFSET_SPREAD)
        )

    results = list(map(calibrated, results))
    best = int(np.argmax([sum(one.headline.values()) for one in results]))
    fusion, result = None, results[best]
    if len(results) > 1:
        fusion, fused = fit_fusion(torch.cat([one.scores for one in results], dim=1), targets, folds.scorers, task)
        result = replace(result, scores=fused)
    facts: dict[str, Any] = {"choices": (), "cautions": (), "default_scale": best, "groups": str(folds.groups)}
    if task.small_things:
        facts |= threshold_facts(result, folds, settings.false_alarms)
    cautions = [*facts["cautions"], *folds.cautions(classes)]
    if settings.validation and result.headline:
        facts |= _score_facts(result.scores, targets, task, folds)
        cautions.append(task.constant_answer_warning(result.scores.numpy(), targets, classes))
    facts |= {"choices": (*choices, *facts["choices"]), "cautions": tuple(filter(None, cautions))}
    for caution in facts["cautions"]:
        progress.warn(caution)
    return replace(Model.of(encoders, [one.head for one in results], classes, **facts), fusion=fusion)


def _score_facts(scores: Tensor, targets: np.ndarray, task: Task, folds: Folds) -> dict[str, Any]:
    """Fields of ModelConfig."""
    values, groups = scores.numpy(), folds.groups.ids[folds.scored]
    name, score = task.headline(values, targets)

    def metric(images: np.ndarray) -> float:
        """A resample may lack the images that this metric needs, and give another."""
        return dict([task.headline(values[images], targets[images])]).get(name, np.nan)

    baseline = task.metrics(values, targets).get("baseline_accuracy")
    return {
        "scores": {name: round(score, 2)},
        "interval": confidence_interval(metric, groups),
        "scored_on": folds.scored_on,
        "baseline": baseline and round(baseline, 2),
    }
