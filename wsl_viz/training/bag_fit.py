"""From a sequence of bags to a calibrated model, with k and alpha chosen by cross-validation."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import torch

from wsl_viz.bag import Bag
from wsl_viz.data.groups import Groups
from wsl_viz.data.splits import spread
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.models.model import Model
from wsl_viz.progress import SILENT, Progress, Redirected
from wsl_viz.training.calibration import OFFSET_SPREAD, calibrate
from wsl_viz.training.fit import fit_heads
from wsl_viz.training.folds import Folds
from wsl_viz.training.learners import learner_for
from wsl_viz.training.model_fit import score_held_out
from wsl_viz.training.objective import Problem
from wsl_viz.training.settings import TrainSettings

SHARES = "0.2%", "1%", "5%", "20%", "50%"  # the values of k that are compared
SMOOTHING = 0.25, 0.5, 0.25  # of the loss over neighbouring shares, since with few bags each one is noisy
MARGIN = 0.04  # of the loss, which h- must gain
SEARCHED_VALUES = 1 << 28  # of all the bags' features. Past that, the search sees a random part of each bag


def fit_bag_model(
    problem: Problem,
    encoder: Encoder,
    classes: Sequence[str],
    groups: Groups,
    settings: TrainSettings,
    progress: Progress = SILENT,
    kind: str = "bag",
    **options: Any,
) -> Model:
    """`problem` has a Bag of any layout for each sample of `groups`, which messages call a `kind`.

    `options` are those of `Learner.fit`.
    """
    worded = partial(in_terms_of, kind)
    learner, choices = learner_for(problem.task), tuple[str, ...]()
    if learner.searches_k:
        settings, choices = choose_bag_pooling(problem, Folds.of(problem.targets, groups), settings, progress)
    # A silent fit skips the scores of each epoch, so it must stay silent.
    reworded = progress if progress is SILENT else Redirected(progress, lambda text: progress.warn(worded(text)))
    model = learner.fit([problem], [encoder], classes, groups, settings, reworded, **options)
    config = model.config
    return model.with_facts(
        bag_by="folder",
        choices=choices + tuple(map(worded, config.choices)),
        cautions=tuple(map(worded, config.cautions)),
        scored_on=worded(config.scored_on),
        groups=worded(config.groups),
    )


def choose_bag_pooling(
    problem: Problem, folds: Folds, settings: TrainSettings, progress: Progress
) -> tuple[TrainSettings, tuple[str, ...]]:
    """The settings with k as a share of a bag's regions and with alpha, and a sentence, unless k was given.

    Bags are few, so the criterion is the loss of calibrated held-out scores, which is steadier than their ranking.
    """
    if not settings.leaves_k_open or settings.asks_for_descent or len(folds.subsets) < 3:
        return settings, ()
    problem, usual = _thinned(problem), settings.chosen_pooling().alpha
    alphas = (0.0, usual) if settings.alpha is None else (usual,)

    def option(share: str, alpha: float) -> TrainSettings:
        return settings.model_copy(update={"k_plus": share, "k_minus": share, "alpha": alpha})

    @cache
    def loss(share: str, alpha: float = alphas[0]) -> float:
        progress.step("Choosing k and α", loss.cache_info().currsize, len(SHARES) + len(alphas) - 1)
        *_, last = fit_heads(problem, folds.subsets[1:], option(share, alpha))
        held = score_held_out(problem, last.heads[:1] + last.heads, folds, settings)
        scores = calibrate(held.scores, held.targets, problem.task, OFFSET_SPREAD)(held.scores)
        return float(problem.task.calibration_loss(scores.double(), held.targets)) / len(scores)

    smoothed = np.convolve(np.pad(list(map(loss, SHARES)), 1, mode="reflect"), SMOOTHING, mode="valid")
    share = SHARES[int(smoothed.argmin())]
    losses = {alpha: loss(share, alpha) if place else loss(share) for place, alpha in enumerate(alphas)}
    alpha = min(losses, key=lambda one: losses[one] * (1 + MARGIN * bool(one)))
    tried = ", ".join(f"{loss(one):.2f} at {one}" for one in SHARES)
    choices = [f"k is {share} of a bag's regions: the held-out loss was {tried}."]
    if len(alphas) > 1:
        choices.append(f"α is {alpha:g}: that loss was {losses[0]:.2f} without h−, and {losses[usual]:.2f} at {usual}.")
    return option(share, alpha), tuple(choices)


def in_terms_of(kind: str, sentence: str) -> str:
    """What training says of images, as of bags or slides. Names in quotes or after a colon stay."""
    return re.sub(r"'.*?'|: .*|\bimage(?=s?\b)", lambda found: kind if found[0] == "image" else found[0], sentence)


def _thinned(problem: Problem) -> Problem:
    """A share selects much the same in a random part of a bag's regions, and those fit in memory."""
    size = np.mean([problem.encodings[index].features.numel() for index in spread(range(len(problem)), 8)])
    if (kept := SEARCHED_VALUES / (size * len(problem))) >= 1:
        return problem
    random = torch.Generator().manual_seed(0)

    def part(bag: Bag) -> Bag:
        regions = bag.features.flatten(0, -2)
        places = torch.randperm(len(regions), generator=random)[: math.ceil(kept * len(regions))]
        return Bag.of(regions[places.sort().values].half())

    return replace(problem, encodings=list(map(part, problem.encodings)))  # type: ignore[arg-type]
