"""The audit of a model of numbers. Its suspect labels are those with the largest held-out residuals."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self, cast

import numpy as np

from wsl_viz.audits.inputs import auditable_dataset, encoded
from wsl_viz.data.dataset import Dataset, Sample, targets
from wsl_viz.data.image_bags import name_within
from wsl_viz.data.splits import named_training_split
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.numbers import in_model_targets
from wsl_viz.models.model import Model
from wsl_viz.progress import SILENT, Progress
from wsl_viz.quantities import Estimate
from wsl_viz.regression import Regression
from wsl_viz.training.folds import Folds, find_groups
from wsl_viz.training.objective import Problem
from wsl_viz.training.regression_fit import cross_validate, task_for
from wsl_viz.training.settings import TrainSettings


class Residual(NamedTuple):
    """A label beside the estimate of a head that never saw its image."""

    sample: Sample
    target: str
    label: float
    estimate: Estimate
    residual: float  # the label less the estimate

    @property
    def path(self) -> Path:
        return self.sample.path


@dataclass(frozen=True, eq=False, repr=False)
class Residuals:
    model: Model
    dataset: Dataset
    split: str
    suspects: list[Residual]  # every label, the largest residual first, in deviations of its target

    @classmethod
    def of(
        cls, data: str | Path | Dataset, model: Model, split: str | None = None, progress: Progress = SILENT
    ) -> Self:
        """The model may have memorised a wrong label, so heads are fitted afresh on its features, in grouped folds."""
        dataset = in_model_targets(auditable_dataset(model, data, progress), model)
        split, samples = named_training_split(dataset, split)
        for warning in dataset.warnings:
            progress.warn(warning)
        (encodings, *_), failed = encoded(model, samples, progress)
        encodings = encodings.part([index for index in range(len(samples)) if index not in failed])
        labels = targets(encodings.samples, len(model.classes))
        known = np.flatnonzero(~np.isnan(labels).all(axis=0)).tolist() or [0]  # the data may lack some targets
        names, units = (tuple(part[one] for one in known) for part in (dataset.classes, dataset.units))
        labels = labels[:, known]
        problem = Problem(encodings, labels, task_for(replace(dataset, classes=names, units=units), labels))
        folds = Folds.of(labels, find_groups(encodings, model.config.training.get("group_by"), dataset.root))
        if not len(folds.scored):
            raise WslVizError(f"{dataset.name}: its images are all related, so none can be held out.")
        result, _ = cross_validate(problem, folds, TrainSettings(), progress)
        task, found = cast(Regression, result.head.task), []
        for image, scores in zip(folds.scored, result.scores, strict=True):
            sample = encodings.samples[image]
            values = [sample.values[one] for one in known]
            for name, label, estimate in zip(names, values, task.estimates(scores), strict=True):
                if not np.isnan(label):
                    found.append(Residual(sample, name, label, estimate, round(label - estimate.value, 9)))
        scales = {name: one.deviation for name, one in zip(names, task.quantities, strict=True)}
        return cls(model, dataset, split, sorted(found, key=lambda one: -abs(one.residual) / scales[one.target]))

    def file(self, suspect: Residual) -> str:
        return name_within(suspect.path, self.dataset.root or Path())
