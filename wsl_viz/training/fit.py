"""From encodings and image-level labels to a head, in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from wsl_viz.encoders.encoding import Encodings
from wsl_viz.encoders.stored import StoredEncodings
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_CLASSES
from wsl_viz.models.head import Head
from wsl_viz.progress import SILENT, Progress
from wsl_viz.training.alternation import ROUNDS, alternate, can_alternate
from wsl_viz.training.descent import descend
from wsl_viz.training.finding.finder import fit_finder
from wsl_viz.training.finding.normal_class import FEWEST_NORMAL
from wsl_viz.training.latent import solve
from wsl_viz.training.problem import Problem, Step
from wsl_viz.training.settings import TrainSettings, train_settings
from wsl_viz.training.team import Team
from wsl_viz.training.trainable import TrainableHead

WARM_ROUNDS = 3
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
        A head to go on from, which takes fewer passes. Its pooling is the default.
    progress : Progress, optional
        Is told of each step, and of whatever is left out or looks wrong. By default nothing is shown.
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
    *_, last = fitting(_problem(encodings, np.asarray(labels), start), train_settings(**options), progress, start=start)
    return last.head


def fitting(
    problem: Problem,
    settings: TrainSettings,
    progress: Progress = SILENT,
    stage: str = "Fitting",
    *,
    start: Head | None = None,
    team: Team | None = None,
    checkpoint: Path | None = None,
) -> Iterator[Step]:
    """The head after each epoch, by the method that the settings call for. An SVM has one step, numbered 0."""
    pooling, loss = settings.chosen_pooling(), settings.chosen_loss(problem.multi_label)
    if settings.solver:
        yield Step(0, 0.0, solve(problem, settings, progress, stage))
    elif start is not None and start.novelty is not None and (~problem.targets.any(axis=1)).sum() >= FEWEST_NORMAL:
        finder = fit_finder(problem, pooling, progress)  # its normal regions are taken afresh, as labels may have moved
        yield Step(1, finder.loss, finder.head)
    elif not descends(problem, settings):
        rounds = settings.epochs or (ROUNDS if start is None else WARM_ROUNDS)
        for step in alternate(problem, pooling, loss, rounds, start, lambda *done: progress.step(stage, *done)):
            # The layer's M maps are averaged, so the best of all that fit alike are M copies.
            weight, bias = step.head.weight.repeat(1, settings.maps, 1), step.head.bias.repeat(1, settings.maps)
            yield step._replace(head=replace(step.head, weight=weight, bias=bias))
    else:
        schedule, team = settings.schedule(len(problem), problem.multi_label), team or Team(torch.device("cpu"))

        def features(batch: Sequence[int], _: int) -> list[torch.Tensor]:
            return [problem.encodings[index].features for index in batch]

        trainable = TrainableHead(problem, settings, start)
        yield from descend(trainable, features, problem, schedule, team, progress, stage, checkpoint)


def descends(problem: Problem, settings: TrainSettings) -> bool:
    """Whether a head is fitted by gradient descent, and not by alternation or an SVM."""
    return not settings.solver and (settings.asks_for_descent or not can_alternate(problem, settings.chosen_pooling()))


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
    return Problem(encodings, targets, labels.ndim == 2)
