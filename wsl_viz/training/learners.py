"""What differs between training a classifier, an anomaly detector and a regressor. `learner_for` chooses one."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch

from wsl_viz.data.groups import Groups
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.models.postprocessing import Postprocessing
from wsl_viz.progress import SILENT, Progress
from wsl_viz.tasks import Task
from wsl_viz.training import alternation, regression_fit
from wsl_viz.training.anomaly import detector
from wsl_viz.training.checkpoints import NO_CHECKPOINTS, Checkpoints
from wsl_viz.training.class_centres import fit_class_centres
from wsl_viz.training.fit import descends, fit_heads
from wsl_viz.training.folds import Folds, HeldOut, strata
from wsl_viz.training.mark_terms import with_mark_term
from wsl_viz.training.model_fit import fit_model, score_held_out
from wsl_viz.training.objective import Problem
from wsl_viz.training.postprocessing import (
    Layers,
    Scale,
    multi_label_layers,
    no_layers,
    single_label_layers,
    with_mark_layers,
    with_postprocessing,
)
from wsl_viz.training.settings import TrainSettings

OnEpoch = Callable[[int, Head, Encoder], None]

# Of the regions of a counter's smallest training image. With fewer, the missing context lowers the count.
LEAST_COUNTED_SHARE = 2 / 3


class Learner:
    """Trains a classifier. The other learners override the steps in which they differ."""

    depths: tuple[float, ...] = ()  # the blocks that are joined by default, as shares of the backbone's depth
    is_detector = False
    searches_k = True  # k is chosen by a search before the fit, and not during it
    has_first_model = True  # a sample of the images gives a model that is worth keeping
    has_modalities = True

    def __init__(self, fit_layers: Callable[[Scale, Progress], Layers] = no_layers) -> None:
        self.fit_layers = fit_layers

    def blocks(self, count: int) -> tuple[int, ...]:
        """The default blocks, of a backbone that has `count`."""
        return tuple(sorted({round(depth * count) for depth in self.depths}))

    def with_marks(self, problem: Problem, encodings: StoredEncodings) -> Problem:
        return with_mark_term(problem, encodings)

    def cross_validate(self, problem: Problem, folds: Folds, settings: TrainSettings, rounds: int | None) -> HeldOut:
        """A quick fit that compares settings. It may stop after `rounds`, and its head is not for use."""
        quick = TrainSettings(pooling=settings.chosen_pooling(), epochs=rounds, maps=1)
        *_, last = fit_heads(problem, folds.subsets[1:] or folds.subsets, quick)
        return score_held_out(problem, last.heads[:1] + last.heads, folds, quick)

    def fit(
        self,
        problems: Sequence[Problem],
        encoders: Sequence[Encoder],
        classes: Sequence[str],
        groups: Groups,
        settings: TrainSettings,
        progress: Progress,
        checkpoints: Checkpoints = NO_CHECKPOINTS,
        on_epoch: OnEpoch | None = None,
    ) -> Model:
        """A calibrated model with no post-processing. There is a problem for each encoder."""
        return fit_model(
            problems, encoders, classes, groups, settings, progress,
            detector=self.is_detector, checkpoints=checkpoints, on_epoch=on_epoch,
        )  # fmt: skip

    def postprocessed(
        self, model: Model, scales: Sequence[StoredEncodings], targets: np.ndarray, progress: Progress, patches: bool
    ) -> Model:
        return with_postprocessing(model, scales, targets, self.fit_layers, progress, patches)

    def card(self, problem: Problem, settings: TrainSettings) -> dict[str, Any]:
        """Fields of ModelConfig that say how the problem is fitted. `training` has what followed from the data."""
        chosen: dict[str, Any] = {}
        if descends(problem, settings):
            chosen = asdict(settings.schedule(len(problem), problem.task))
        elif not settings.solver:
            chosen = {"loss": settings.chosen_loss(problem.task), "epochs": settings.epochs or alternation.ROUNDS}
        return {"method": settings.method, "maps": settings.maps, "training": chosen}


class DetectorLearner(Learner):
    """Trains an anomaly detector. Small things have no parts, so it learns no modalities."""

    # The last block knows what a thing is, and an earlier one keeps the texture that a fault disturbs.
    depths = 2 / 3, 1
    is_detector = True
    searches_k = False
    has_modalities = False

    def cross_validate(self, problem: Problem, folds: Folds, settings: TrainSettings, rounds: int | None) -> HeldOut:
        *_, (*_, held_out) = detector.fit_detector(problem, folds, TrainSettings(), SILENT)
        return held_out()

    def postprocessed(
        self, model: Model, scales: Sequence[StoredEncodings], targets: np.ndarray, progress: Progress, patches: bool
    ) -> Model:
        return with_mark_layers(model, scales, targets)

    def card(self, problem: Problem, settings: TrainSettings) -> dict[str, Any]:
        method = "Top instances, from normal images" if problem.targets.any() else "Distance from normal regions"
        chosen = {"loss": settings.chosen_loss(problem.task), "epochs": settings.epochs or detector.ROUNDS}
        return {"method": method, "maps": settings.maps, "training": chosen}


class RegressionLearner(Learner):
    """Trains on counts, amounts or grades."""

    # The last block says what the whole image is of, and these still say how much of it is where.
    depths = 2 / 3, 5 / 6
    searches_k = False
    has_first_model = False  # a few numbers would give useless intervals
    has_modalities = False

    def with_marks(self, problem: Problem, encodings: StoredEncodings) -> Problem:
        """The fit reads the marks itself, as a density."""
        return problem

    def cross_validate(self, problem: Problem, folds: Folds, settings: TrainSettings, rounds: int | None) -> HeldOut:
        return regression_fit.cross_validate(problem, folds, settings)[0]

    def fit(
        self,
        problems: Sequence[Problem],
        encoders: Sequence[Encoder],
        classes: Sequence[str],
        groups: Groups,
        settings: TrainSettings,
        progress: Progress,
        checkpoints: Checkpoints = NO_CHECKPOINTS,
        on_epoch: OnEpoch | None = None,
    ) -> Model:
        [problem], [encoder] = problems, encoders
        folds = Folds.of(problem.targets, groups)
        model = regression_fit.fit_regression(problem, encoder, classes, folds, settings, progress)
        if on_epoch:
            on_epoch(1, model.heads[0], encoder)
        return model

    def postprocessed(
        self, model: Model, scales: Sequence[StoredEncodings], targets: np.ndarray, progress: Progress, patches: bool
    ) -> Model:
        """Almost empty images and crowded ones look unlike each other, so each stratum has its own centre."""
        [encodings] = scales
        centres = fit_class_centres(encodings.images, strata(targets)[encodings.owners])
        if model.task.additive:
            fewest = min(image.layout.regions for image in encodings.images)
            centres = replace(centres, least_regions=torch.tensor([LEAST_COUNTED_SHARE * fewest]))
        return replace(model, postprocessing=(Postprocessing(class_centres=centres),))

    def card(self, problem: Problem, settings: TrainSettings) -> dict[str, Any]:
        target = problem.task.decision_rule["target"]
        return {"method": settings.method_for(target), "maps": 1, "training": {"target": target}}


def learner_for(task: Task, detector: bool = False) -> Learner:
    if task.numeric:
        return RegressionLearner()
    if task.small_things:  # whose masks come from the pixels round each peak
        return DetectorLearner() if detector else Learner()
    return Learner(single_label_layers if task.exclusive else multi_label_layers)
