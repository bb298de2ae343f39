"""What a model is asked to do. A task owns its loss, its decision rule, its calibration and its metrics.

Scores are [N, C]. Targets are [N, C], with 1 for present, 0 for absent and -1 for unknown.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz import metrics
from wsl_viz.data.dataset import Dataset
from wsl_viz.data.names import is_normal
from wsl_viz.data.targets import as_one_class, without_normal
from wsl_viz.errors import WslVizError
from wsl_viz.layouts import Layout
from wsl_viz.pooling.settings import Pooling


class Task(ABC):
    exclusive: ClassVar[bool]  # exactly one class is present in each image
    loss_name: ClassVar[str]
    small_things: ClassVar[bool] = False  # objects are the peaks of the maps, and not the pieces of a mask
    numeric: ClassVar[bool] = False  # targets are numbers, and not classes: see regression.py
    additive: ClassVar[bool] = False  # the regions are summed
    whole_scene: ClassVar[bool] = False  # a label describes all of a large scene, and not some object in it
    threshold: float = 0.0  # the score above which a class is present, unless classes are exclusive

    @property
    @abstractmethod
    def decision_rule(self) -> dict[str, Any]:
        """The facts that a program needs to turn exported scores into an answer."""

    @abstractmethod
    def probabilities(self, scores: Tensor) -> Tensor: ...

    @abstractmethod
    def decide(self, scores: np.ndarray) -> np.ndarray:
        """Which classes are present, as bool [..., C]."""

    @abstractmethod
    def loss(self, scores: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        """The negative log-likelihood, summed over the classes and averaged over the images with `weights` [N]."""

    @abstractmethod
    def calibration_loss(self, scores: Tensor, targets: np.ndarray) -> Tensor:
        """The loss of Platt scaling, summed over the images. Soft targets keep a small set from giving certainty."""

    @abstractmethod
    def headline(self, scores: np.ndarray, targets: np.ndarray) -> tuple[str, float]:
        """The main metric's name and its value, in per cent."""

    def metrics(self, scores: np.ndarray, targets: np.ndarray) -> dict[str, float]:
        return dict([self.headline(scores, targets)])

    def uncertainty(self, scores: Tensor) -> Tensor:
        """[N], from 0 to 1: one minus the margin between the answer's probability and that of the next likeliest."""
        raise WslVizError("This model predicts numbers, so it has no class probabilities to measure uncertainty with.")

    def labelled(self, targets: np.ndarray) -> bool:
        """Whether there is anything to measure `headline` on."""
        return bool((targets > 0).any())

    def ranking(self, scores: np.ndarray) -> list[int]:
        """Class indices, best first, for scores [C]."""
        return np.argsort(-scores, kind="stable").tolist()

    def pooling_over(self, pooling: Pooling, layout: Layout) -> Pooling:
        """The pooling for a bag. In a tiled image a share counts one tile's regions.

        Otherwise a large scene would dilute a small object.
        """
        return pooling if layout.tile_regions is None else pooling.in_counts(layout.tile_regions)

    def baseline(self, label: int) -> float:
        """The neutral region score, which is evidence neither for nor against."""
        return 0.0

    def extent(self, pooled: Tensor) -> Tensor | float:
        """The factor on the pooled score of regions [..., N]. For a count it is N, which turns a mean into a sum."""
        return 1.0

    def sample_weights(self, targets: np.ndarray) -> Tensor:
        """Each image's weight in the loss, [N], with a mean of 1."""
        return torch.ones(len(targets))

    def calibration_error(self, scores: Tensor, targets: np.ndarray) -> float:
        known = targets >= 0
        return metrics.calibration_error(self.probabilities(scores).numpy()[known], targets[known])

    def answers(self, scores: np.ndarray) -> np.ndarray:
        """The best class that is present, [...], or -1 where none is."""
        return np.where(self.decide(scores).any(axis=-1), scores.argmax(axis=-1), -1)

    @property
    def score_unit(self) -> float:
        """The size of a typical difference between scores, which tolerances are multiplied by."""
        return 1.0

    def same_unit(self, label: int, count: int) -> Sequence[int]:
        """Which of `count` classes have scores that can be compared with those of `label`."""
        return range(count)

    def finds_peaks(self, layout: Layout) -> bool:
        """Whether the objects in such a bag are the local maxima of its maps. Otherwise they are parts of a mask."""
        return layout.tile_regions is not None

    def relabelled(self, dataset: Dataset, classes: Sequence[str], normal_class: str) -> Dataset:
        """The data set with its labels as a model of these `classes` would give them."""
        return dataset

    def scored_classes(self, labelled: Sequence[int], count: int) -> list[int]:
        """Which of `count` classes an evaluation needs, on data that has only the `labelled` ones.

        Where the answer is the best class, any of them can win, so all are needed.
        """
        return list(range(count))

    def judged_by_threshold(self, may_be_empty: bool) -> bool:
        """Whether an evaluation applies the threshold. If no image `may_be_empty`, the best class is the answer."""
        return False

    def scene_offset(self, tiles: Tensor) -> Tensor | float:
        """A correction to the scores of an image that is `tiles` times as large as a training image."""
        return 0.0

    def constant_answer_warning(self, scores: np.ndarray, targets: np.ndarray, classes: Sequence[str]) -> str:
        """A sentence if images with different labels all get the same answer."""
        present = self.decide(scores)
        if (present != present[0]).any() or ((targets > 0) == (targets[0] > 0)).all():
            return ""
        answer = " and ".join(repr(classes[label]) for label in np.flatnonzero(present[0]).tolist()) or "no class"
        return (
            f"The model gives one answer, {answer}, for all {len(scores):,} images that it was scored on, so its score "
            "does not show that it tells them apart. It needs more images of the rarer classes, or a larger size."
        )


@dataclass(frozen=True)
class MultiClass(Task):
    """One class for each image: a softmax, and the best class is the answer."""

    exclusive = True
    loss_name = "cross-entropy"

    @property
    def decision_rule(self) -> dict[str, Any]:
        return {"multi_label": False, "threshold": None}

    def probabilities(self, scores: Tensor) -> Tensor:
        return scores.softmax(dim=-1)

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(scores.argmax(axis=-1)[..., None] == np.arange(scores.shape[-1]))

    def loss(self, scores: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        return (functional.cross_entropy(scores, targets.argmax(dim=1), reduction="none") * weights).mean()

    def calibration_loss(self, scores: Tensor, targets: np.ndarray) -> Tensor:
        truth, smoothing = torch.from_numpy(targets > 0).to(scores), 1 / (len(scores) + 2)
        losses = functional.cross_entropy(scores, truth, reduction="none", label_smoothing=smoothing)
        return self.sample_weights(targets).to(scores) @ losses

    def headline(self, scores: np.ndarray, targets: np.ndarray) -> tuple[str, float]:
        return "accuracy", metrics.accuracy(scores, targets)

    def metrics(self, scores: np.ndarray, targets: np.ndarray) -> dict[str, float]:
        return super().metrics(scores, targets) | {
            "balanced_accuracy": metrics.balanced_accuracy(scores, targets),
            "baseline_accuracy": metrics.baseline_accuracy(targets),
        }

    def uncertainty(self, scores: Tensor) -> Tensor:
        best = functional.pad(self.probabilities(scores), (0, 1)).topk(2).values
        return 1 - (best[:, 0] - best[:, 1])

    def sample_weights(self, targets: np.ndarray) -> Tensor:
        """Class-balanced, so that training does not neglect a rare class."""
        labels = targets.argmax(axis=1)
        weights = torch.from_numpy(1 / np.bincount(labels)[labels]).float()
        return weights / weights.mean()

    def calibration_error(self, scores: Tensor, targets: np.ndarray) -> float:
        """The expected calibration error of the best class alone."""
        best = self.decide(scores.numpy())
        return metrics.calibration_error(self.probabilities(scores).numpy()[best], targets[best] > 0)


@dataclass(frozen=True)
class MultiLabel(Task):
    """Any number of classes for each image: a sigmoid and a threshold for each."""

    threshold: float = 0.0

    exclusive = False
    loss_name = "one-vs-all"

    @property
    def decision_rule(self) -> dict[str, Any]:
        return {"multi_label": True, "threshold": self.threshold}

    def probabilities(self, scores: Tensor) -> Tensor:
        return scores.sigmoid()

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return scores > self.threshold

    def loss(self, scores: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        truth, known = (targets > 0).to(scores), (targets >= 0) * weights[:, None].to(scores)
        return functional.binary_cross_entropy_with_logits(scores, truth, known, reduction="sum") / len(scores)

    def calibration_loss(self, scores: Tensor, targets: np.ndarray) -> Tensor:
        present, absent = (torch.from_numpy(kind).to(scores) for kind in (targets > 0, targets == 0))
        soft = torch.where(present > 0, 1 - 1 / (present.sum() + 2), 1 / (absent.sum() + 2))
        return functional.binary_cross_entropy_with_logits(scores, soft, present + absent, reduction="sum")

    def headline(self, scores: np.ndarray, targets: np.ndarray) -> tuple[str, float]:
        return "map", metrics.mean_average_precision(scores, targets)

    def uncertainty(self, scores: Tensor) -> Tensor:
        """The uncertainty of the class that is nearest to its threshold."""
        return 2 * (-(scores - self.threshold).abs().amin(dim=1)).sigmoid()

    def scored_classes(self, labelled: Sequence[int], count: int) -> list[int]:
        """Classes are independent, so the others are left out."""
        return sorted(labelled)

    def judged_by_threshold(self, may_be_empty: bool) -> bool:
        return may_be_empty

    def relabelled(self, dataset: Dataset, classes: Sequence[str], normal_class: str) -> Dataset:
        return _normal_as_unlabelled(dataset, classes, normal_class) if normal_class else dataset


@dataclass(frozen=True)
class Anomaly(MultiLabel):
    """Anomaly detection: small objects or faults, against normal images that show none of the classes."""

    tail_scale: float = 0.0  # the scale of a Gumbel distribution, fitted to the highest scores of normal images

    small_things = True
    label_noise: ClassVar[float] = 0.1  # the chance that an abnormal image is labelled normal
    # Above this score, an image that is labelled normal is more likely mislabelled than not.
    suspect_score: ClassVar[float] = -math.log(label_noise)

    def calibration_loss(self, scores: Tensor, targets: np.ndarray) -> Tensor:
        """The class-balanced loss of the best class's score, so that a score of 0 balances misses and false alarms.

        Forward correction for label noise (Patrini et al. 2017) bounds what a mislabelled normal image can cost.
        """
        abnormal, best = torch.from_numpy(metrics.shows_a_class(targets)), scores.amax(dim=1)
        counts = torch.where(abnormal, abnormal.sum(), (~abnormal).sum()).to(scores)
        soft = torch.where(abnormal, counts + 1, 1) / (counts + 2)
        as_abnormal = functional.logsigmoid(best) + math.log1p(-self.label_noise)
        losses = -soft * as_abnormal - (1 - soft) * torch.log1p(-as_abnormal.exp())
        return len(best) / 2 * (losses / counts).sum()

    def headline(self, scores: np.ndarray, targets: np.ndarray) -> tuple[str, float]:
        """The AUROC of the best class's score, for abnormal against normal images."""
        abnormal = metrics.shows_a_class(targets)
        if abnormal.all() or not abnormal.any():
            return super().headline(scores, targets)
        return "auroc", metrics.auroc(scores.max(axis=1), abnormal)

    def scene_offset(self, tiles: Tensor) -> Tensor | float:
        """The maximum of n Gumbel scores is one such score plus scale * ln n, so this keeps the false-alarm rate."""
        return -self.tail_scale * tiles.log()

    def finds_peaks(self, layout: Layout) -> bool:
        return True

    def relabelled(self, dataset: Dataset, classes: Sequence[str], normal_class: str) -> Dataset:
        return _normal_as_unlabelled(dataset, classes, normal_class)


@dataclass(frozen=True)
class OneClass(Anomaly):
    """One-class anomaly detection. The model saw only normal images, and its one class is anything else."""

    def relabelled(self, dataset: Dataset, classes: Sequence[str], normal_class: str) -> Dataset:
        dataset = super().relabelled(dataset, classes, normal_class)
        return as_one_class(dataset) if dataset.multi_label else dataset


def task_of(dataset: Dataset) -> Task:
    """The task of a data set whose labels are classes."""
    return MultiLabel() if dataset.multi_label else MultiClass()


def _normal_as_unlabelled(dataset: Dataset, classes: Sequence[str], normal_class: str) -> Dataset:
    """Images of the normal class become images with no label. Other data may have another name for it."""
    normal = [name for name in dataset.classes if name.casefold() == normal_class.casefold()]
    for name in normal or [name for name in dataset.classes if is_normal(name) and name not in classes]:
        dataset = without_normal(dataset, name)
    return dataset
