"""Which images a run learns from, calibrates on and is scored on."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wsl_viz.data.dataset import Dataset, Sample, targets
from wsl_viz.data.files import some
from wsl_viz.data.images import Photo
from wsl_viz.data.splits import Samples, hold_out, split_warnings, training_split
from wsl_viz.encoders.encoding import Encodings
from wsl_viz.encoders.stored import decode
from wsl_viz.errors import WslVizError
from wsl_viz.progress import Progress
from wsl_viz.training.finding.normal_class import FEWEST_NORMAL, Normal
from wsl_viz.training.problem import Problem
from wsl_viz.training.settings import TrainSettings

CALIBRATION_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class TrainingImages:
    """An image is given by its index in `samples`, where those to learn from come first."""

    dataset: Dataset
    training: Samples
    validation: Samples
    seed: int
    normal: Normal | None = None

    def __post_init__(self) -> None:
        if len({sample.labels for sample in self.training}) < 2 and not (self.normal and self.normal.alone):
            raise WslVizError(
                f"{self.dataset.name}: every training image has the same labels, so there is nothing to learn."
            )

    @classmethod
    def of(
        cls, dataset: Dataset, settings: TrainSettings, progress: Progress, normal: Normal | None = None
    ) -> "TrainingImages":
        """Split the data, and say what the run leaves out or cannot do."""
        # A finder holds out each of its images in turn, so it spares them only if nothing else could be evaluated.
        tested = normal and settings.suits_a_finder and "test" in dataset.splits and "val" not in dataset.splits
        validate = settings.validation and not tested and not (normal and normal.alone and "val" not in dataset.splits)
        training, validation = training_split(dataset, settings.split, settings.seed, validate)
        if normal and sum(not (sample.labels or sample.ignored) for sample in training) < FEWEST_NORMAL:
            training, validation = training_split(dataset, settings.split, settings.seed, validate := False)
        learned, warnings = {sample.digest for sample in training}, list(dataset.warnings)
        if copies := [sample.path.name for sample in validation if sample.digest in learned]:
            warnings.append(f"Not scored, as they are copies of training images: {some(copies)}.")
            validation = tuple(sample for sample in validation if sample.digest not in learned)
        if not (normal and normal.alone):
            warnings += split_warnings(dataset.classes, training, validation if validate else None)
        for warning in warnings:
            progress.warn(warning)
        return cls(dataset, training, validation, settings.seed, normal)

    @cached_property
    def samples(self) -> Samples:
        return self.training + self.validation

    @cached_property
    def targets(self) -> np.ndarray:
        return targets(self.samples, len(self.dataset.classes))

    @property
    def learned(self) -> range:
        return range(len(self.training))

    @property
    def scored(self) -> range:
        return range(len(self.training), len(self.samples))

    @cached_property
    def calibration_split(self) -> tuple[list[int], list[int]]:
        """(kept, held) of the images to learn from. Calibration never sees those whose scores are reported."""
        return split_for_calibration(self.training, self.seed)

    def problem(self, encodings: Encodings) -> Problem:
        """Of all the images, given their encodings."""
        return Problem(encodings, self.targets, self.dataset.multi_label)

    def without(self, indices: Collection[int]) -> "TrainingImages":
        training, validation = (
            tuple(self.samples[index] for index in part if index not in indices) for part in (self.learned, self.scored)
        )
        return replace(self, training=training, validation=validation)


def split_for_calibration(samples: Samples, seed: int = 0) -> tuple[list[int], list[int]]:
    """(kept, held), as places in `samples`."""
    held = {id(sample) for sample in hold_out(samples, CALIBRATION_SHARE, seed)[1]}
    is_held = np.array([id(sample) in held for sample in samples])
    return np.flatnonzero(~is_held).tolist(), np.flatnonzero(is_held).tolist()


def photo_if_sound(sample: Sample) -> Photo | None:
    """For work that can do without an image that has changed or gone since it was encoded."""
    try:
        return decode(sample)
    except WslVizError:
        return None
