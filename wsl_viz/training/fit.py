"""From encodings and image-level labels to a head, in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from wsl_viz.data.groups import Groups
from wsl_viz.encoders.encoding import Encodings
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_CLASSES
from wsl_viz.models.head import Head
from wsl_viz.models.terms import Competition, MemoryBank
from wsl_viz.progress import SILENT, Progress
from wsl_viz.tasks import Anomaly, MultiClass, MultiLabel
from wsl_viz.training.alternation import alternate, heads_that_fit
from wsl_viz.training.anomaly.detector import fit_detector
from wsl_viz.training.anomaly.normal_class import FEWEST_NORMAL
from wsl_viz.training.calibration import OFFSET_SPREAD, calibrate
from wsl_viz.training.checkpoints import NO_CHECKPOINTS, Checkpoints
from wsl_viz.training.descent import descend
from wsl_viz.training.distributed import DistributedContext
from wsl_viz.training.folds import Folds
from wsl_viz.training.latent_svm import fit_svm
from wsl_viz.training.objective import Problem, Step
from wsl_viz.training.settings import TrainSettings, train_settings
from wsl_viz.training.trainable import TrainableHead

CPU = torch.device("cpu")
OPTIONS = (
    "pooling", "k_plus", "k_minus", "alpha", "beta", "maps", "pool_first", "loss", "epochs", "learning_rate",
    "batch_size", "solver", "svm_c", "seed",
)  # fmt: skip


def fit(
    encodings: Encodings,
    labels: Sequence[int] | Sequence[Sequence[int]] | np.ndarray,
    *,
    start: Head | None = None,
    progress: Progress = SILENT,
    **options: Any,
) -> Head:
    """Fit a head to image-level labels, in memory. It is not calibrated, and has no prototypes or segmenter.

    Parameters
    ----------
    encodings : list of Encoding
        One for each image, all from the same encoder.
    labels : array [images] or [images, classes]
        Each image's class, numbered from 0. Or, for several classes an image, 1 (present), 0 (absent) or -1 (unknown).
    start : Head, optional
        A head to go on from, which takes fewer passes. Its pooling is the default, and its muted concepts and "not"
        words are kept.
    progress : Progress, optional
        Receives progress reports and warnings. By default nothing is shown.
    **options
        Those of `train` that concern the head: `pooling`, `k_plus`, `k_minus`, `alpha`, `beta`, `maps`, `pool_first`,
        `loss`, `epochs`, `learning_rate`, `batch_size`, `solver`, `svm_c` and `seed`.

    Returns
    -------
    Head
        Its `maps(encoding)` are [C, rows, columns] and its `scores(encoding)` [C]. `Model.of` makes a model of it.
    """
    if unknown := sorted(set(options) - set(OPTIONS)):
        raise WslVizError(f"fit has no option {unknown[0]!r}; it has {', '.join(OPTIONS)}.")
    if start is not None:
        own = {"pooling": start.pooling, "maps": start.weight.shape[1], "pool_first": start.pool_first}
        options = own | {name: value for name, value in options.items() if value is not None}
    problem, settings = _problem(encodings, np.asarray(labels), start), train_settings(**options)
    if start and start.term(MemoryBank) and (~problem.targets.any(axis=1)).sum() >= FEWEST_NORMAL:
        # The normal regions are taken afresh, as labels may have moved.
        folds = Folds.of(problem.targets, Groups((), np.arange(len(problem))), by_presence=True)
        *_, (*_, held_out) = fit_detector(replace(problem, task=Anomaly()), folds, settings, progress)
        result = held_out()
        return calibrate(result.scores, result.targets, Anomaly(), OFFSET_SPREAD).fold(result.head)
    *_, last = fit_heads(problem, [np.arange(len(problem))], settings, progress)
    return last.heads[0]


def fit_heads(
    problem: Problem,
    subsets: Sequence[np.ndarray],
    settings: TrainSettings,
    progress: Progress = SILENT,
    label: str = "",
    checkpoints: Checkpoints = NO_CHECKPOINTS,
) -> Iterator[Step]:
    """A head for each subset of the images, after each epoch of the solver that the settings call for.

    An SVM has one step, numbered 0. `label` ends the name of each stage.
    """
    settings.chosen_loss(problem.task)
    shown, descent = problem.blanked(), descends(problem, settings)

    def steps(parts: Sequence[np.ndarray], stage: str) -> Iterator[Step]:
        part = shown.part(parts[0])
        if settings.solver:
            yield Step(0, 0.0, [fit_svm(part, settings, progress, stage)])
        elif descent:
            schedule, trainable = settings.schedule(len(problem), problem.task), TrainableHead(part, settings)

            def features(batch: Sequence[int], _: int) -> list[torch.Tensor]:
                return [part.encodings[index].features for index in batch]

            yield from descend(
                trainable, features, schedule, DistributedContext(CPU), progress, stage, checkpoints.path(stage)
            )
        else:
            yield from alternate(shown, parts, settings, partial(progress.step, stage))

    def finished(head: Head) -> Head:
        # The layer's M maps are averaged, so the best of all that fit alike are M copies.
        maps = 1 if settings.solver else settings.maps
        weight, bias = head.weight.expand(-1, maps, -1).contiguous(), head.bias.expand(-1, maps).contiguous()
        return replace(head, weight=weight, bias=bias).with_terms(*problem.head_terms)

    together = 1 if settings.solver or descent or heads_that_fit(problem) < len(subsets) else len(subsets)
    others = [
        list(steps([subset], f"Cross-validating{label}, fold {fold}"))
        for fold, subset in enumerate(subsets[together:], 1)
    ]
    for epoch, loss, heads in steps(subsets[:together], f"Training{label}"):
        # A fit that resumed from a checkpoint lacks its earlier epochs.
        alone = [next((step for step in fold if step.epoch == epoch), fold[-1]).heads[0] for fold in others]
        yield Step(epoch, loss, list(map(finished, heads + alone)))


def descends(problem: Problem, settings: TrainSettings) -> bool:
    """Whether a head is fitted by gradient descent. Smooth pooling chooses no regions, so it cannot alternate."""
    alternates = settings.chosen_pooling().beta is None and heads_that_fit(problem)
    return not settings.solver and (settings.asks_for_descent or not alternates)


def _problem(encodings: Encodings, labels: np.ndarray, start: Head | None) -> Problem:
    if labels.ndim not in (1, 2) or len(labels) != len(encodings) or not labels.size:
        raise WslVizError(f"fit needs a label, or a row of them, for each of its {len(encodings):,} encodings.")
    if labels.ndim == 2:
        if not np.isin(labels, (-1, 0, 1)).all():
            raise WslVizError("A matrix of labels holds 1 for present, 0 for absent and -1 for unknown.")
        targets = labels.astype(np.int8)
    elif labels.dtype.kind not in "biu" or labels.min() < 0 or labels.max() >= MAX_CLASSES:
        raise WslVizError(f"Labels are classes' numbers, from 0 to {MAX_CLASSES - 1}, not {labels[0]!r}.")
    else:
        classes = max(int(labels.max()) + 1, 0 if start is None else len(start.weight))
        targets = (labels[:, None] == np.arange(classes)).astype(np.int8)
    if (targets == targets[0]).all():
        raise WslVizError("Every image has the same labels, so there is nothing to learn.")
    checked = [encodings[0]] if isinstance(encodings, StoredEncodings) else encodings  # those share an encoder
    widths = {encoding.features.shape[-1] for encoding in checked}
    if len(widths) > 1:
        raise WslVizError(f"The encodings are from several encoders: their widths are {sorted(widths)}.")
    if start is not None and (len(start.weight), start.weight.shape[-1]) != (targets.shape[1], *widths):
        raise WslVizError("The head to start from has other classes, or is for another encoder.")
    task, kept = (
        MultiLabel() if labels.ndim == 2 else MultiClass(),
        start.without(MemoryBank).without(Competition).terms if start else (),
    )
    return Problem(encodings, targets, task, start=start, head_terms=kept)
