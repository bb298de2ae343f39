"""Fitting one scale's head: by gradient descent on cached features, end to end, or by a latent SVM."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from wsl_viz.data.dataset import Dataset, Sample, targets
from wsl_viz.data.images import read_photo
from wsl_viz.encoders.backbone import to_input
from wsl_viz.encoders.networks import Network
from wsl_viz.metrics import headline
from wsl_viz.models.head import Head
from wsl_viz.progress import Progress
from wsl_viz.training.augmentation import augment
from wsl_viz.training.classifier import Classifier
from wsl_viz.training.descent import Schedule, descend
from wsl_viz.training.latent import solve
from wsl_viz.training.previews import choose_previews, write_preview, write_shown
from wsl_viz.training.regions import Regions
from wsl_viz.training.settings import TrainSettings
from wsl_viz.training.team import Team

MIN_STEPS = 300
ABSENT_SCORE = -6.0  # where training starts: a class is absent until regions speak for it


@dataclass(frozen=True)
class Fitter:
    """Images are given by their index in `samples`, where the training images come first and `validation` last."""

    dataset: Dataset
    samples: tuple[Sample, ...]
    validation: range
    settings: TrainSettings
    team: Team
    progress: Progress
    workdir: Path | None  # for checkpoints and previews

    @cached_property
    def targets(self) -> np.ndarray:
        return targets(self.samples, len(self.dataset.classes))

    @cached_property
    def schedule(self) -> Schedule:
        settings, loss = self.settings, self.settings.chosen_loss(self.dataset.multi_label)
        batch_size = settings.batch_size or (64 if loss == "ap" else 8 if settings.fine_tune else 16)
        batches = math.ceil(self.validation.start / batch_size)
        epochs = settings.epochs or (10 if settings.fine_tune else min(30, max(5, math.ceil(MIN_STEPS / batches))))
        return Schedule(loss, epochs, batch_size, settings.learning_rate or 0.005, settings.seed)

    @cached_property
    def _previewed(self) -> list[int]:
        return [self.validation[place] for place in choose_previews(self.samples[self.validation.start :])]

    def note_previews(self) -> None:
        if self.workdir:
            shown = [self.samples[index] for index in self._previewed]
            write_shown(self.workdir / "previews", shown, self.dataset.classes)

    def scores(self, head: Head, regions: Regions, indices: Sequence[int]) -> Tensor:
        """[len(indices), C]."""
        chunks = (regions.batch(indices[start : start + 8]) for start in range(0, len(indices), 8))
        scores = [head.scores(chunk, regions.scale.pooling, self.settings.pool_first) for chunk in chunks]
        return torch.cat(scores) if scores else torch.zeros(0, len(self.dataset.classes))

    def fit(self, regions: Regions, indices: Sequence[int], stage: str, watched: bool) -> Head:
        """A head on frozen features. A `watched` fit records its curves and previews."""
        if self.settings.solver:
            truth, multi_label = self.targets[indices], self.dataset.multi_label
            head = solve(regions, indices, truth, multi_label, self.settings, self.progress, stage)
            if watched:
                self._preview(0, head, regions)
            return head
        classifier = self._classifier(regions, indices)
        epochs = descend(
            classifier, lambda batch, _: regions.batch(batch), indices, torch.from_numpy(self.targets),
            self.schedule, Team(self.team.device), self.progress, stage, self._checkpoint(stage),
        )  # fmt: skip
        for epoch, loss in epochs:
            if watched:
                self._report(epoch, loss, classifier.trained_head(), regions)
        return classifier.trained_head()

    def fine_tune(self, network: Network, regions: Regions, indices: Sequence[int]) -> Head:
        """Train `network`, in place, together with a new head. `regions` are those of the network as it came."""
        size, classifier = regions.scale.size, self._classifier(regions, indices, network)

        def augmented(batch: Sequence[int], epoch: int) -> Tensor:
            randoms = (np.random.default_rng([self.settings.seed, epoch, index]) for index in batch)
            paths = (self.samples[index].path for index in batch)
            return torch.stack([augment(path, size, random) for path, random in zip(paths, randoms, strict=True)])

        epochs = descend(
            classifier, augmented, indices, torch.from_numpy(self.targets), self.schedule, self.team, self.progress,
            "Fine-tuning", self._checkpoint("Fine-tuning"),
        )  # fmt: skip
        for epoch, loss in epochs:
            if self.team.leads:
                self._report(epoch, loss, classifier.trained_head(), _LiveRegions(regions, classifier, self.team))
        return classifier.trained_head()

    def _classifier(self, regions: Regions, indices: Sequence[int], network: Network | None = None) -> Classifier:
        sample = regions.batch(indices[:: math.ceil(len(indices) / 24)]).flatten(0, 1)
        settings, classes = self.settings, len(self.dataset.classes)
        first_score = ABSENT_SCORE if self.schedule.loss == "one-vs-all" else 0.0
        pooling = regions.scale.pooling
        return Classifier(
            sample, classes, settings.maps, pooling, settings.pool_first, settings.seed, network, first_score
        )

    def _checkpoint(self, stage: str) -> Path | None:
        # The digest keeps a run with other settings, or on data that has changed since, from taking up the old state.
        run = self.settings.model_dump_json() + "".join(str(sample.path) for sample in self.samples)
        digest = hashlib.sha256(run.encode(errors="replace") + self.targets.tobytes()).hexdigest()[:12]
        return self.workdir and self.workdir / "checkpoints" / f"{stage} {digest}.pt"

    def _report(self, epoch: int, loss: float, head: Head, regions: Regions) -> None:
        values: dict[str, float] = {"loss": loss}
        if self.validation:
            scores = self.scores(head, regions, self.validation).numpy()
            name, value = headline(scores, self.targets[self.validation], self.dataset.multi_label)
            values[name] = value
        self.progress.record(epoch=epoch, scale=str(regions.scale), **values)
        self._preview(epoch, head, regions)

    def _preview(self, epoch: int, head: Head, regions: Regions) -> None:
        """An SVM has no epochs, and its one preview is numbered 0."""
        if self.workdir and (chosen := self._previewed):
            shown = [self.samples[index] for index in chosen]
            maps = [
                head.class_maps(regions[index])[:, sample.labels[0]].numpy()
                for index, sample in zip(chosen, shown, strict=True)
            ]
            write_preview(self.workdir / "previews" / f"{epoch:04}.webp", shown, maps, regions.region_scale)


class _LiveRegions(Regions):
    """Regions from a network that is still changing, so nothing is cached."""

    def __init__(self, regions: Regions, classifier: Classifier, team: Team) -> None:
        self.scale, self.cache, self.classifier, self.device = regions.scale, regions.cache, classifier, team.device

    def __getitem__(self, index: int) -> Tensor:
        features = self.batch([index])[0]
        return features.unflatten(0, (math.isqrt(len(features)), -1))

    def batch(self, indices: Sequence[int]) -> Tensor:
        images = torch.stack(
            [to_input(read_photo(self.cache.paths[index]).pixels, (self.scale.size,) * 2) for index in indices]
        )
        with torch.no_grad():
            return self.classifier.features(images.to(self.device)).cpu()
