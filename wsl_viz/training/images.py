"""Which images a run learns from, and which it leaves for evaluation."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from wsl_viz.data.dataset import Dataset, Sample, targets
from wsl_viz.data.groups import Groups, group_by_name
from wsl_viz.data.images import Photo
from wsl_viz.data.splits import VALIDATION_SHARE, Samples, hold_out, named_training_split, split_warnings, unseen_split
from wsl_viz.encoders.encoding import Encodings
from wsl_viz.encoders.feature_store import decode
from wsl_viz.errors import WslVizError
from wsl_viz.progress import Progress
from wsl_viz.tasks import Anomaly, Task, task_of
from wsl_viz.training.anomaly.normal_class import FEWEST_NORMAL, Normal, count_normal, with_normal
from wsl_viz.training.objective import Problem
from wsl_viz.training.regression_fit import check_settings, task_for
from wsl_viz.training.settings import TrainSettings


@dataclass(frozen=True, eq=False)
class TrainingImages:
    dataset: Dataset
    groups: Groups  # of the images to learn from
    normal: Normal | None
    reserved: Samples  # for evaluation: the data's own val or test, or else a fifth of the groups
    sets_aside: bool  # that fifth is still to be drawn

    @classmethod
    def of(cls, dataset: Dataset, settings: TrainSettings, progress: Progress) -> "TrainingImages":
        """Find the normal class and the groups, and say what the run leaves out or cannot do."""
        dataset, normal = (dataset, None) if dataset.target else with_normal(dataset, settings, progress)
        _, samples = named_training_split(dataset, settings.split)
        if dataset.target:
            check_settings(dataset, samples, settings)
        reserved = unseen_split(dataset, samples, "val", "test") if settings.validation else ()
        alone = bool(normal and normal.alone)
        for warning in [*dataset.warnings, *([] if alone else split_warnings(dataset.classes, samples, None))]:
            progress.warn(warning)
        groups = group_by_name(samples, settings.group_by, dataset.root)
        return cls(dataset, groups, normal, reserved, settings.validation and not reserved and not alone).checked()

    @property
    def samples(self) -> Samples:
        return self.groups.samples

    @property
    def single_images(self) -> Samples:
        """The samples or, if they are bags, their images."""
        return tuple(image for sample in self.samples for image in sample.images)

    @cached_property
    def targets(self) -> np.ndarray:
        return targets(self.samples, len(self.dataset.classes))

    @property
    def task(self) -> Task:
        if self.dataset.target:
            return task_for(self.dataset, self.targets)
        return Anomaly() if self.normal else task_of(self.dataset)

    def problem(self, encodings: Encodings) -> Problem:
        return Problem(encodings, self.targets, self.task)

    def part(self, indices: Sequence[int]) -> "TrainingImages":
        return replace(self, groups=self.groups.part(indices))

    def checked(self) -> "TrainingImages":
        if self.dataset.target:
            task_for(self.dataset, self.targets)  # refuses a column that cannot be learned
            return self
        if len({sample.labels for sample in self.samples}) < 2 and not (self.normal and self.normal.alone):
            name, kind = self.dataset.name, self.dataset.kind
            raise WslVizError(f"{name}: every training {kind} has the same labels, so there is nothing to learn.")
        if self.normal and count_normal(self.samples) < FEWEST_NORMAL:
            raise WslVizError(f"{self.dataset.name}: fewer than {FEWEST_NORMAL} of the normal images can be read.")
        return self

    def set_aside(self, seed: int) -> "TrainingImages":
        """Draw the fifth that `evaluate` scores, if the data has no split of its own for that."""
        if not self.sets_aside:
            return self
        _, held = hold_out(self.samples, VALIDATION_SHARE, seed, self.groups)
        aside = np.isin(np.arange(len(self.samples)), places(held, self.samples))

        def sparing(wanted: np.ndarray) -> np.ndarray:
            return np.asarray(aside & ~np.isin(self.groups.ids, self.groups.ids[wanted]))

        free = sparing(np.array([bool(sample.marks) for sample in self.samples]))
        if 2 * free.sum() >= aside.sum():  # marks are learned from, unless too little would be left to score
            aside = free
        for column in self.targets.T if self.dataset.target == "grade" else ():  # it predicts only grades that it saw
            aside = sparing(~np.isin(column, column[~aside]) & ~np.isnan(column))
        with suppress(WslVizError):  # too little would be left to learn from
            rest = self.part(np.flatnonzero(~aside).tolist()).checked()
            return replace(rest, reserved=tuple(compress(self.samples, aside)), sets_aside=False)
        return replace(self, reserved=(), sets_aside=False)


def places(some: Sequence[Sample], samples: Sequence[Sample]) -> list[int]:
    """Where each of `some` stands among `samples`."""
    place = {id(sample): index for index, sample in enumerate(samples)}
    return [place[id(sample)] for sample in some]


def try_decode(sample: Sample) -> Photo | None:
    """For work that can do without an image that has changed or gone since it was encoded."""
    try:
        return decode(sample)
    except WslVizError:
        return None
