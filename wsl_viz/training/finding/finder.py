"""A head for small things, with what it made of each training image while that was held out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import ndimage
from scipy.special import expit
from torch import Tensor

from wsl_viz.masks.peaks import EXTENT, smoothed
from wsl_viz.metrics import auroc, shows_a_class
from wsl_viz.models.config import Finding
from wsl_viz.models.head import Head
from wsl_viz.pooling.functional import pool
from wsl_viz.pooling.settings import Pooling
from wsl_viz.progress import SILENT, Progress
from wsl_viz.training.calibration import Calibration, calibrate
from wsl_viz.training.finding import solving
from wsl_viz.training.finding.examples import maps_of
from wsl_viz.training.finding.normal_regions import NormalRegions, folds_of
from wsl_viz.training.finding.thresholds import FALSE_ALARMS, alarm_threshold
from wsl_viz.training.problem import Problem

POOLING = Pooling(3, 3, 0.0)  # h- is shown and weighs nothing: a plain ground does not speak against a fault on it


@dataclass(frozen=True, eq=False)
class Finder:
    head: Head
    maps: list[Tensor]  # [rows, columns] for each held-out image: the highest of its classes' maps
    shows: np.ndarray  # bool [N]: it is not a normal image
    novelty: list[Tensor] | None = None  # [regions] for each
    loss: float = 0.0

    @cached_property
    def scores(self) -> np.ndarray:
        return np.array([float(pool(one.flatten(), self.head.pooling)) for one in self.maps])

    @property
    def auroc(self) -> float | None:
        return auroc(self.scores, self.shows) if self.shows.any() and not self.shows.all() else None

    @cached_property
    def object_side(self) -> float:
        """In regions: that of a square as large as the blob round a typical image's peak."""
        areas = []
        for values in (one.numpy() for one, shows in zip(self.maps, self.shows, strict=True) if shows):
            ground = np.median(values)
            blobs, _ = ndimage.label(values >= ground + EXTENT * (values.max() - ground), np.ones((3, 3)))
            areas.append((blobs == blobs.flat[values.argmax()]).sum())
        return round(float(np.median(areas)) ** 0.5, 2) if areas else Finding().object_side

    def pooled_by(self, pooling: Pooling) -> "Finder":
        return replace(self, head=replace(self.head, pooling=pooling))

    def calibrated(self, false_alarms: float | None = None) -> "Finder":
        """Its best class's probability is that of anything being there. With normal images alone, 0 is the alarm."""
        if self.shows.any():
            scores, targets = torch.from_numpy(self.scores)[:, None], self.shows[:, None].astype(np.int8)
            calibration = calibrate(scores, targets, multi_label=True, offset_spread=3.0)
        else:
            calibration = Calibration(1.0, torch.tensor([-alarm_threshold(self.scores, false_alarms or FALSE_ALARMS)]))
        maps = [calibration.gain * one + calibration.offsets / self.head.offset_gain for one in self.maps]
        return replace(self, head=calibration.fold(self.head), maps=maps)

    def facts(self, false_alarms: float | None = None) -> dict[str, Any]:
        """Fields of ModelConfig, for a finder that is calibrated."""
        rate, normal = false_alarms or FALSE_ALARMS, ~self.shows
        peaks = np.array([smoothed(one.numpy(), self.object_side).max() for one in self.maps], dtype=float)
        threshold, cut = alarm_threshold(self.scores[normal], rate), alarm_threshold(peaks[normal], rate)
        if self.shows.any():
            # What only stands beside the things, as a gangway does by an aircraft, peaks above any normal image too.
            cut = max(cut, float(np.median(peaks[normal]) + np.median(peaks[self.shows])) / 2)
            threshold = threshold if false_alarms else max(threshold, 0.0)
        novel = [float(pool(one, self.head.pooling)) for one in self.novelty or ()]
        finding = Finding(
            one_class=not self.shows.any(),
            false_alarms=false_alarms,
            object_threshold=float(expit(cut)),
            object_side=self.object_side,
            novelty_threshold=alarm_threshold(np.array(novel)[normal], rate) if novel else None,
        )
        return {"threshold": round(threshold, 5) + 0.0, "finding": finding}


def fit_finder(problem: Problem, pooling: Pooling = POOLING, progress: Progress = SILENT) -> Finder:
    """A calibrated head for a multi-label problem in which some images have no class."""
    *_, last = finding(problem, pooling, progress)
    return last.calibrated()


def finding(problem: Problem, pooling: Pooling, progress: Progress, rounds: int | None = None) -> Iterator[Finder]:
    """The finder after each round. With normal images alone there is one, whose map is the regions' novelty."""
    folds, shows = folds_of(problem.targets), shows_a_class(problem.targets)
    normal = NormalRegions.of(problem, folds, lambda *done: progress.step("Comparing with normal images", *done))
    judged = np.flatnonzero(shows | ~problem.targets.any(axis=1)).tolist()

    def finder(weights: Tensor, loss: float) -> Finder:
        maps = [
            maps_of(weights[1 + folds[image]], problem, normal, image)
            .amax(dim=0)
            .view(problem.encodings[image].grid.shape)
            for image in judged
        ]
        head = solving.head_of(weights[0], normal, pooling)
        return Finder(head, maps, shows[judged], [normal.held_out[image] for image in judged], loss)

    if not shows.any():
        yield finder(solving.starting_weights(problem.targets.shape[1], normal.sample.shape[1]), 0.0)
        return
    steps = solving.alternate(problem, normal, folds, pooling, rounds or solving.ROUNDS, progress)
    yield from (finder(*step) for step in steps)


def judged_by(head: Head, twin: Head, held: Problem) -> Finder:
    """For a head that was fitted another way, given a twin that never saw these images."""
    return Finder(head, [twin.maps(one).amax(dim=0) for one in held.encodings], shows_a_class(held.targets))
