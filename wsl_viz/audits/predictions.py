"""One model's predictions for every image of an audit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from wsl_viz.audits.images import AuditImages, each_image
from wsl_viz.data.contact_sheet import Picture
from wsl_viz.encoders.encoding import Encodings
from wsl_viz.evaluation.class_map import Matching, match_classes
from wsl_viz.grid import Grid
from wsl_viz.layouts import Layout
from wsl_viz.models.model import Model
from wsl_viz.models.prediction import Prediction
from wsl_viz.progress import Progress
from wsl_viz.tasks import task_of

KEPT_MAPS = 3  # of an image's best classes, besides those of its labels


@dataclass(frozen=True)
class ImagePrediction:
    """What an audit keeps of an image's Prediction."""

    scores: np.ndarray  # [C]
    present: list[int]  # the classes of the answer, best first
    probability: float  # of the answer
    layout: Layout
    maps: dict[int, np.ndarray]  # float16 [regions] for the image's labels and its best classes
    aside: np.ndarray  # bool [regions]: those of muted concepts

    @classmethod
    def of(cls, model: Model, found: Prediction, target: np.ndarray) -> Self:
        kept, values = {*np.flatnonzero(target > 0).tolist(), *found.ranking[:KEPT_MAPS]}, found.maps.flatten(1).numpy()
        aside = found.bag.each(model.heads[found.scale].set_aside).numpy().copy()
        maps = {label: values[label].astype(np.float16) for label in kept}
        return cls(found.scores.numpy().copy(), found.present, found.answer_probability, found.bag.layout, maps, aside)

    @cached_property
    def picture(self) -> Picture:
        return Picture.of(self.layout)

    @property
    def grid(self) -> Grid:
        """The grid of the image, or of a bag's contact sheet."""
        return self.picture.grid


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's prediction for each image. Classes have the model's own numbers."""

    model: Model
    images: AuditImages
    predictions: Sequence[ImagePrediction] = field(repr=False)

    @cached_property
    def targets(self) -> np.ndarray:
        return model_targets(self.model, self.images)

    @cached_property
    def scores(self) -> np.ndarray:
        """[N, C]."""
        return np.stack([prediction.scores for prediction in self.predictions])

    @cached_property
    def judged(self) -> np.ndarray:
        """bool [N]: the image counts, as the model knows its class and it is not excluded."""
        return np.array([self._matching.scorable(item.sample) and not item.excluded for item in self.images.items])

    @cached_property
    def right(self) -> np.ndarray:
        """bool [N]: the answer agrees with the labels, on the classes that the data has."""
        agrees = (self.model.task.decide(self.scores) == (self.targets > 0)) | (self.targets < 0)
        return agrees.all(axis=1) & self.judged

    @cached_property
    def figure(self) -> str:
        """The name of the metric, as `evaluate` has it."""
        labels = self._matching.labels
        return task_of(self.images.dataset).headline(self.scores[:, labels], self.targets[:, labels])[0]

    @cached_property
    def figures(self) -> dict[str, float]:
        """The metric on each split that has an image to judge, in per cent."""
        splits = np.array(self.images.splits)
        found = {split: self.figure_on(np.flatnonzero(splits == split)) for split in dict.fromkeys(self.images.splits)}
        return {split: value for split, value in found.items() if value is not None}

    def figure_on(self, images: Sequence[int] | np.ndarray, scores: np.ndarray | None = None) -> float | None:
        """The metric on some images, from the model's scores or from others [len(images), C]."""
        images, labels = np.asarray(images, dtype=int), self._matching.labels
        scores, judged = self.scores[images] if scores is None else scores, self.judged[images]
        if not (targets := self.targets[images][judged][:, labels]).size or targets.max() < 1:
            return None
        return task_of(self.images.dataset).headline(scores[judged][:, labels], targets)[1]

    @cached_property
    def data_names(self) -> list[str]:
        """The model's classes, spelled as the data spells those that it has."""
        names, matching = list(self.model.classes), self._matching
        for label, column in matching.columns.items():
            names[matching.labels[column]] = self.images.dataset.classes[label]
        return names

    def names(self, image: int) -> list[str]:
        """The classes of an image's answer, best first."""
        return [self.data_names[label] for label in self.predictions[image].present]

    @cached_property
    def _matching(self) -> Matching:
        return match_classes(self.images.dataset, self.model)


def answers(model: Model, images: AuditImages, scales: Sequence[Encodings], progress: Progress) -> Predictions:
    targets = model_targets(model, images)

    def predict(image: int) -> ImagePrediction:
        return ImagePrediction.of(model, model.predict([encodings[image] for encodings in scales]), targets[image])

    return Predictions(model, images, list(each_image(predict, range(len(images)), "Scoring", progress)))


def model_targets(model: Model, images: AuditImages) -> np.ndarray:
    """[N, C] of 1, 0, and -1 for a class of the model's that the data says nothing of."""
    matching = match_classes(images.dataset, model)
    targets = np.full((len(images), len(model.classes)), -1, dtype=np.int8)
    targets[:, matching.labels] = matching.targets(list(images.samples))
    return targets
