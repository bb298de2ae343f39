"""What one model says of every image of an audit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from wsl_viz.auditing.images import AuditImages
from wsl_viz.encoders.encoding import Encoding, Encodings
from wsl_viz.encoders.lanes import in_lanes
from wsl_viz.evaluation.matching import Matching, match_classes
from wsl_viz.grid import Grid
from wsl_viz.metrics import headline, shows_a_class
from wsl_viz.models.model import Model
from wsl_viz.pooling.functional import pool
from wsl_viz.progress import Progress

KEPT_MAPS = 3  # of an image's best classes, besides those of its labels


@dataclass(frozen=True)
class Look:
    """A model's view of one image."""

    scores: np.ndarray  # [C]
    grid: Grid
    maps: dict[int, np.ndarray]  # float16 [regions] for the image's labels and its best classes
    aside: np.ndarray  # bool [regions]

    @classmethod
    def of(cls, model: Model, encodings: Sequence[Encoding], maps: Tensor, labels: list[int]) -> Self:
        """From the maps [C, regions] of the default scale."""
        head, encoding = model.heads[model.config.default_scale], encodings[model.config.default_scale]
        scores = model.own_scores(encodings) if head.pool_first or model.fusion else pool(maps, head.pooling)
        kept = {*labels, *scores.topk(min(KEPT_MAPS, len(scores))).indices.tolist()}
        aside, values = head.set_aside(encoding.regions).numpy().copy(), maps.numpy()
        return cls(scores.numpy().copy(), encoding.grid, {one: values[one].astype(np.float16) for one in kept}, aside)


@dataclass(frozen=True, eq=False)
class Answers:
    """Classes are the model's, numbered as it does."""

    model: Model
    images: AuditImages
    looks: Sequence[Look] = field(repr=False)

    @cached_property
    def targets(self) -> np.ndarray:
        return model_targets(self.model, self.images)

    @cached_property
    def scores(self) -> np.ndarray:
        """[N, C]."""
        return np.stack([look.scores for look in self.looks])

    @cached_property
    def probabilities(self) -> np.ndarray:
        return self.model.probabilities(torch.from_numpy(self.scores)).numpy()

    @cached_property
    def said(self) -> np.ndarray:
        """bool [N, C]: every class above the threshold where the data allows several, and otherwise the best."""
        if self.images.dataset.multi_label and self.model.config.multi_label:
            return self.ranked > self.model.config.threshold
        return self.ranked.argmax(axis=1)[:, None] == np.arange(self.scores.shape[1])

    @cached_property
    def ranked(self) -> np.ndarray:
        """Scores [N, C] in which a class that the data does not label cannot win, unless all classes are rivals."""
        return np.where(np.isin(range(len(self.model.classes)), self._matching.labels), self.scores, -np.inf)

    @cached_property
    def judged(self) -> np.ndarray:
        """bool [N]: the image counts, as the model knows its class and it is not excluded."""
        known = shows_a_class(self.targets) | self.images.dataset.multi_label
        return np.logical_and(known, [not item.excluded for item in self.images.items])

    @cached_property
    def right(self) -> np.ndarray:
        """bool [N]."""
        agrees = (self.said == (self.targets > 0)) | (self.targets < 0)
        return agrees.all(axis=1) & self.judged

    @property
    def figure(self) -> str:
        return "map" if self.images.dataset.multi_label else "accuracy"

    @cached_property
    def figures(self) -> dict[str, float]:
        """The figure on each split that has an image to judge, in per cent."""
        splits = np.array(self.images.splits)
        found = {split: self.figure_on(np.flatnonzero(splits == split)) for split in dict.fromkeys(self.images.splits)}
        return {split: value for split, value in found.items() if value is not None}

    def figure_on(self, images: Sequence[int] | np.ndarray, scores: np.ndarray | None = None) -> float | None:
        """Of the model's scores, or of others [len(images), C]."""
        images, labels = np.asarray(images, dtype=int), self._matching.labels
        scores, judged = self.scores[images] if scores is None else scores, self.judged[images]
        if not (targets := self.targets[images][judged][:, labels]).size or targets.max() < 1:
            return None
        return headline(scores[judged][:, labels], targets, self.images.dataset.multi_label)[1]

    @cached_property
    def data_names(self) -> list[str]:
        """The model's classes, spelled as the data spells those that it has."""
        names, matching = list(self.model.classes), self._matching
        for label, column in matching.columns.items():
            names[matching.labels[column]] = self.images.dataset.classes[label]
        return names

    def names(self, image: int) -> list[str]:
        """The answer, best first."""
        said = np.flatnonzero(self.said[image])
        return [self.data_names[label] for label in said[np.argsort(-self.scores[image, said], kind="stable")]]

    def probability(self, image: int) -> float:
        """Of the best class of the answer or, where that is no class, of the best class being absent."""
        best = float(self.probabilities[image, self.ranked[image].argmax()])
        return best if self.said[image].any() else 1 - best

    @cached_property
    def _matching(self) -> Matching:
        return match_classes(self.images.dataset, self.model)


def answers(model: Model, images: AuditImages, scales: Sequence[Encodings], progress: Progress) -> Answers:
    scale, targets = model.config.default_scale, model_targets(model, images)

    def look(batch: Sequence[int]) -> list[Look]:
        found = []
        for image in batch:
            encodings = [encodings[image] for encodings in scales]
            maps = model.heads[scale].maps(encodings[scale]).flatten(1)
            found.append(Look.of(model, encodings, maps, np.flatnonzero(targets[image] > 0).tolist()))
        return found

    looks: list[Look] = []
    for batch in in_lanes(look, range(len(images)), 32):
        looks += batch
        progress.step("Scoring", len(looks), len(images))
    return Answers(model, images, looks)


def model_targets(model: Model, images: AuditImages) -> np.ndarray:
    """[N, C] of 1, 0, and -1 for a class of the model's that the data says nothing of."""
    matching = match_classes(images.dataset, model)
    targets = np.full((len(images), len(model.classes)), -1, dtype=np.int8)
    targets[:, matching.labels] = matching.targets(list(images.samples))
    return targets
