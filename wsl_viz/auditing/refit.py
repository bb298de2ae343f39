"""Fitting a model's heads again, from where they were, under a user's corrections."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from torch import Tensor

from wsl_viz.auditing.concepts import Grouping
from wsl_viz.auditing.corrections import Paint
from wsl_viz.auditing.images import AuditImages
from wsl_viz.auditing.prices import Price, Stroke
from wsl_viz.data.splits import hold_out
from wsl_viz.encoders.encoding import Encoding, Encodings
from wsl_viz.encoders.stored import HELD_BYTES, StoredEncodings
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.matching import match_classes
from wsl_viz.models.config import ModelConfig
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.progress import Progress
from wsl_viz.training.calibration import calibrate
from wsl_viz.training.fit import fitting
from wsl_viz.training.fusion import calibrated_fusion
from wsl_viz.training.images import CALIBRATION_SHARE
from wsl_viz.training.problem import Problem
from wsl_viz.training.settings import train_settings

OFFSET_SPREAD = 0.3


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
    matching = match_classes(images.dataset, model)
    targets = matching.targets([images.samples[image] for image in images.learned])
    shown = (targets > 0).any(axis=0) | (not model.config.multi_label)
    taught, targets = np.array(matching.labels)[shown].tolist(), targets[:, shown]
    usable = np.flatnonzero((targets > 0).any(axis=1) | model.config.multi_label)
    learned, targets = [images.learned[row] for row in usable], targets[usable]
    if not targets.size or (targets == targets[0]).all():
        raise WslVizError(f"Every image that {model.name} could learn from here has the same labels.")
    names = {images.dataset.classes[label]: matching.labels[column] for label, column in matching.columns.items()}
    names = {name: taught.index(label) for name, label in names.items() if label in taught}
    if untaught := [paint.name for paint in paints if paint.name not in names]:
        raise WslVizError(f"{untaught[0]!r} cannot be painted: the model does not learn that class from these images.")

    kept, held = _calibration_split(images, learned)
    problems, heads, twins, shown_scale = [], [], [], scales[model.config.default_scale]
    for head, encodings in zip(model.heads, scales, strict=True):
        start = grouping.muting(head, muted).only(taught)
        strokes = [Stroke(_painted(one, images, encodings, shown_scale), names[one.name], one.shows) for one in paints]
        price = Price.of(start, grouping, list(muted.values()), strokes, anchored=not images.familiar)
        problem = Problem(_shown(start, encodings.part(learned)), targets, head.multi_label, price)
        whole, twin = _fitted(problem, start, progress, "Refitting"), _fitted(problem.part(kept), start, progress)
        calibration = calibrate(problem.part(held).scores(twin), targets[held], head.multi_label, OFFSET_SPREAD)
        problems.append(problem)
        heads.append(calibration.fold(whole))
        twins.append(calibration.fold(twin))
    if model.fusion is not None and len(taught) == len(model.classes):
        model = replace(model, fusion=calibrated_fusion(problems, heads, twins, kept, held))
    pairs = zip(model.heads, heads, strict=True)
    heads = [_with_rows(grouping.muting(old, muted), new, taught) for old, new in pairs]
    return replace(model, config=_pooled_as(heads, model.config), heads=tuple(heads), folder=None)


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


def _calibration_split(images: AuditImages, learned: list[int]) -> tuple[list[int], list[int]]:
    samples = [images.samples[image] for image in learned]
    held = {id(sample) for sample in hold_out(samples, CALIBRATION_SHARE)[1]}
    is_held = np.array([id(sample) in held for sample in samples])
    return np.flatnonzero(~is_held).tolist(), np.flatnonzero(is_held).tolist()


def _painted(paint: Paint, images: AuditImages, encodings: Encodings, painted_on: Encodings) -> Tensor:
    """The features [R, D], at one scale, under regions that were painted at the model's default scale."""
    image = images.index(paint.file)
    grid, encoding = painted_on[image].grid, encodings[image]
    if not 0 <= min(paint.regions) <= max(paint.regions) < grid.regions:
        raise WslVizError(f"{paint.file}: its regions are numbered 0 to {grid.regions - 1}.")
    return encoding.features.flatten(0, 1)[encoding.grid.region_at(grid.centres(np.array(paint.regions)))].float()


def _fitted(problem: Problem, start: Head, progress: Progress, stage: str = "Calibrating") -> Head:
    settings = train_settings(pooling=start.pooling, maps=start.weight.shape[1], pool_first=start.pool_first)
    *_, last = fitting(problem, settings, progress, stage, start=replace(start, muting=None))
    return last.head


def _with_rows(head: Head, fitted: Head, labels: list[int]) -> Head:
    weight, bias = head.weight.clone(), head.bias.clone()
    weight[labels], bias[labels] = fitted.weight, fitted.bias
    return replace(head, weight=weight, bias=bias, pooling=fitted.pooling)


def _pooled_as(heads: list[Head], config: ModelConfig) -> ModelConfig:
    """Calibration changes the beta of a smooth pooling."""
    pairs = zip(config.scales, heads, strict=True)
    scales = tuple(scale.model_copy(update={"pooling": head.pooling}) for scale, head in pairs)
    return config.model_copy(update={"scales": scales})


def _shown(head: Head, encodings: StoredEncodings) -> Encodings:
    """Blanks are put in once if the result fits in memory, and otherwise on each pass."""
    if head.muting is None:
        return encodings
    if len(encodings) * encodings[0].features.nbytes > HELD_BYTES:
        return _Blanked(head, encodings)
    return [_blanked(head, encoding) for encoding in encodings]


def _blanked(head: Head, encoding: Encoding) -> Encoding:
    return replace(encoding, features=head.shown(encoding.regions).view_as(encoding.features).half())


class _Blanked(StoredEncodings):
    def __init__(self, head: Head, encodings: StoredEncodings) -> None:
        super().__init__(encodings.encoder, encodings.samples, encodings.progress)
        self.head, self.stores = head, encodings.stores

    def __getitem__(self, index: int) -> Encoding:
        return _blanked(self.head, super().__getitem__(index))
