"""Fitting a model's heads again, from where they were, under a user's corrections."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from wsl_viz.auditing.answers import model_targets
from wsl_viz.auditing.blanking import blanked
from wsl_viz.auditing.concepts import Grouping
from wsl_viz.auditing.corrections import Paint
from wsl_viz.auditing.images import AuditImages
from wsl_viz.auditing.prices import Price, Stroke
from wsl_viz.encoders.stored import StoredEncodings
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.matching import match_classes
from wsl_viz.metrics import shows_a_class
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.progress import Progress
from wsl_viz.training.calibration import OFFSET_SPREAD, calibrate
from wsl_viz.training.finding.finder import Finder, finding, judged_by
from wsl_viz.training.finding.normal_class import FEWEST_NORMAL
from wsl_viz.training.fit import fitting
from wsl_viz.training.fusion import calibrated_fusion
from wsl_viz.training.images import split_for_calibration
from wsl_viz.training.problem import Priors, Problem
from wsl_viz.training.settings import train_settings

# The smoothest maps are those of what the whole image shares, such as the traces of a background that was set aside.
MUTED_PRIORS = Priors(ridge=0.1, smoothness=0.05)


def refit(
    model: Model,
    images: AuditImages,
    scales: Sequence[StoredEncodings],
    grouping: Grouping,
    muted: Mapping[int, Tensor],
    paints: Sequence[Paint],
    progress: Progress,
) -> Model:
    """`muted` has the trace of each concept to set aside.

    Classes that the images do not show keep their weights or, if they are rivals of those that do, are dropped.
    """
    model = _with_rivals_in(images, model)
    lesson, problems = _Lesson(model, images), []
    lesson.check(paints)
    model = replace(model, heads=tuple(grouping.muting(head, muted) for head in model.heads), folder=None)
    for head, encodings in zip(model.heads, scales, strict=True):
        strokes = [lesson.stroke(paint, encodings, scales[model.config.default_scale]) for paint in paints]
        # A finder is fitted afresh, so it has no weights to stay near.
        anchored = not images.familiar and head.novelty is None
        price = Price.of(head.only(lesson.labels), grouping, list(muted.values()), strokes, anchored)
        shown, priors = blanked(head, encodings.part(lesson.learned)), MUTED_PRIORS if head.muting else None
        problems.append(Problem(shown, lesson.targets, head.multi_label, price, priors))
    if model.heads[0].novelty is not None:
        return _refitted_finder(model, problems[0], progress)
    return _refitted(model, lesson, problems, progress)


@dataclass(frozen=True)
class _Lesson:
    """What a model can learn from an audit's images: which of its classes, from which images."""

    model: Model
    images: AuditImages

    @cached_property
    def _all_targets(self) -> np.ndarray:
        return model_targets(self.model, self.images)

    @cached_property
    def learned(self) -> list[int]:
        known = shows_a_class(self._all_targets) | self.model.config.multi_label
        return [image for image in self.images.learned if known[image]]

    @cached_property
    def labels(self) -> list[int]:
        config = self.model.config
        every = not config.multi_label or bool(config.finding and config.finding.one_class)
        return np.flatnonzero((self._all_targets[self.learned] > 0).any(axis=0) | every).tolist()

    @cached_property
    def targets(self) -> np.ndarray:
        return self._all_targets[self.learned][:, self.labels]

    @cached_property
    def calibration_split(self) -> tuple[list[int], list[int]]:
        """(kept, held), as rows of `targets`."""
        return split_for_calibration(tuple(self.images.samples[image] for image in self.learned))

    @cached_property
    def _columns(self) -> dict[str, int]:
        """Of `targets`, by the data's name for each class."""
        matching, names = match_classes(self.images.dataset, self.model), self.images.dataset.classes
        labels = {names[own]: matching.labels[column] for own, column in matching.columns.items()}
        return {name: self.labels.index(label) for name, label in labels.items() if label in self.labels}

    def check(self, paints: Sequence[Paint]) -> None:
        model, targets, data = self.model, self.targets, self.images.dataset.name
        if model.config.finding:
            if len(self.labels) < len(model.classes) or (~targets.any(axis=1)).sum() < FEWEST_NORMAL:
                raise WslVizError(
                    f"{model.name} has one threshold for all that it finds, so a refit needs normal images and images "
                    f"of each of its classes, and {data} lacks some."
                )
            if paints and not targets.any():
                raise WslVizError(f"{model.name} learns from normal images alone, so it has no class to paint.")
        elif not targets.size or (targets == targets[0]).all():
            raise WslVizError(f"Every image of {data} that the model could learn from has the same labels.")
        if untaught := [paint.name for paint in paints if paint.name not in self._columns]:
            raise WslVizError(f"{untaught[0]!r} cannot be painted: the model does not learn that class from {data}.")

    def stroke(self, paint: Paint, encodings: StoredEncodings, painted_on: StoredEncodings) -> Stroke:
        """At one scale, from regions that were painted at the model's default one."""
        image = self.images.index(paint.file)
        grid, encoding = painted_on[image].grid, encodings[image]
        if not 0 <= min(paint.regions) <= max(paint.regions) < grid.regions:
            raise WslVizError(f"{paint.file}: its regions are numbered 0 to {grid.regions - 1}.")
        regions = encoding.grid.region_at(grid.centres(np.array(paint.regions)))
        return Stroke(encoding.features.flatten(0, 1)[regions].float(), self._columns[paint.name], paint.shows)


def _with_rivals_in(images: AuditImages, model: Model) -> Model:
    dataset, config = images.dataset, model.config
    if config.multi_label:
        return model
    if dataset.multi_label:
        raise WslVizError(
            f"{model.name} names one class an image, so it cannot be refitted to {dataset.name}, whose images have any "
            "number of them."
        )
    known = sorted(match_classes(dataset, model).columns.values())
    if len(known) == len(model.classes):
        return model
    if len(known) < 2 or model.fusion is not None:
        raise WslVizError(
            f"{model.name} chooses among {len(model.classes):,} classes and {dataset.name} has only {len(known):,} of "
            "them, so it cannot be refitted to that data."
        )
    config = config.model_copy(update={"classes": tuple(model.classes[label] for label in known)})
    return replace(model, config=config, heads=tuple(head.only(known) for head in model.heads))


def _refitted(model: Model, lesson: _Lesson, problems: list[Problem], progress: Progress) -> Model:
    """As in training, a twin that learns without some of the images tells how sure each head should be."""
    (kept, held), labels, heads, twins = lesson.calibration_split, lesson.labels, [], []
    for head, problem in zip(model.heads, problems, strict=True):
        start = replace(head.only(labels), muting=None)
        whole = _fitted(problem, start, progress, "Refitting")
        twin = _fitted(problem.part(kept), start, progress, "Calibrating")
        calibration = calibrate(problem.part(held).scores(twin), problem.targets[held], head.multi_label, OFFSET_SPREAD)
        heads.append(calibration.fold(whole))
        twins.append(calibration.fold(twin))
    if model.fusion is not None and len(labels) == len(model.classes):
        model = replace(model, fusion=calibrated_fusion(problems, heads, twins, kept, held))
    pairs, best = zip(model.config.scales, heads, strict=True), model.config.default_scale
    # Calibration changes the beta of a smooth pooling.
    facts = {"scales": tuple(scale.model_copy(update={"pooling": head.pooling}) for scale, head in pairs)}
    if model.config.finding:
        facts |= _finder_facts(model, judged_by(heads[best], twins[best], problems[best].part(held)))
    joined = tuple(_with_rows(old, new, labels) for old, new in zip(model.heads, heads, strict=True))
    return replace(model, config=model.config.model_copy(update=facts), heads=joined)


def _refitted_finder(model: Model, problem: Problem, progress: Progress) -> Model:
    *_, finder = finding(problem, model.heads[0].pooling, progress)
    finder = finder.calibrated(_false_alarms(model))
    config = model.config.model_copy(update=_finder_facts(model, finder))
    return replace(model, config=config, heads=(replace(finder.head, muting=model.heads[0].muting),))


def _finder_facts(model: Model, finder: Finder) -> dict[str, Any]:
    """The old `choices` tell of the old threshold."""
    facts = finder.facts(_false_alarms(model))
    scored = {} if finder.auroc is None else {"auroc": round(finder.auroc, 2)}
    return facts | {
        "choices": (),
        "scores": scored,
        "scored_on": f"{len(finder.maps):,} images, held out" * len(scored),
    }


def _false_alarms(model: Model) -> float | None:
    return model.config.finding.false_alarms if model.config.finding else None


def _fitted(problem: Problem, start: Head, progress: Progress, stage: str) -> Head:
    settings = train_settings(pooling=start.pooling, maps=start.weight.shape[1], pool_first=start.pool_first)
    *_, last = fitting(problem, settings, progress, stage, start=start)
    return last.head


def _with_rows(head: Head, fitted: Head, labels: list[int]) -> Head:
    weight, bias = head.weight.clone(), head.bias.clone()
    weight[labels], bias[labels] = fitted.weight, fitted.bias
    objections = head.objections and head.objections.waived(labels)  # the fit was of the linear layer alone
    return replace(head, weight=weight, bias=bias, pooling=fitted.pooling, objections=objections)
