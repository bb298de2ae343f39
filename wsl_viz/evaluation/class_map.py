"""Putting a data set's labels in terms of a model's classes."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from torch import Tensor

from wsl_viz.data.dataset import Dataset, Sample, targets
from wsl_viz.data.files import some
from wsl_viz.data.image_bags import as_trained, bag_option
from wsl_viz.data.options import AUTOMATIC, CLASS, Reading
from wsl_viz.data.reading import read_dataset
from wsl_viz.data.targets import as_target
from wsl_viz.errors import WslVizError
from wsl_viz.models.model import Model
from wsl_viz.progress import Progress
from wsl_viz.tasks import Task


@dataclass(frozen=True)
class Matching:
    """How the data's classes and the model's map to the columns of a report."""

    labels: list[int]  # the model's class for each column
    columns: dict[int, int]  # the column for each of the data's classes that the model knows
    data_classes: int
    warnings: list[str]
    others_are_negatives: bool = False  # an image of other classes is a negative for all, and not a normal image
    thresholded: bool = False  # the model is judged by its threshold, and is not held to naming one class
    each_class: bool = False  # the data has a yes or no for each class

    def scorable(self, sample: Sample) -> bool:
        """Whether the model can be right or wrong about this image."""
        return self.others_are_negatives or not sample.labels or not self.columns.keys().isdisjoint(sample.labels)

    def targets(self, samples: list[Sample]) -> np.ndarray:
        """[samples, columns]. A class that the data does not label is left out (-1)."""
        matrix = np.full((len(samples), len(self.labels)), -1, dtype=np.int8)
        matrix[:, list(self.columns.values())] = targets(samples, self.data_classes)[:, list(self.columns)]
        return matrix

    def calibration_error(self, task: Task, scores: Tensor, targets: np.ndarray) -> float:
        """The error of the best class if both the data and the model name only one, and else of every class."""
        return (Task if self.each_class else type(task)).calibration_error(task, scores, targets)

    def true_mask(self, mask: np.ndarray) -> np.ndarray:
        """The data's mask with column + 1 for a class, 0 for background and unknown classes, and -1 for void."""
        values = [0, *(self.columns.get(label, -1) + 1 for label in range(self.data_classes)), -1]
        return np.array(values, dtype=np.int16)[mask]


def read_for(model: Model, data: str | Path | Dataset, progress: Progress, reading: Reading = AUTOMATIC) -> Dataset:
    """Read the data, unless it has been read. The model says which columns of a table hold its labels and bags."""
    if isinstance(data, Dataset):
        return data
    config, target = model.config, model.config.target
    own = replace(
        reading,
        target=reading.target or target,
        normal_class=reading.normal_class or config.normal_class,
        model_targets=() if target == CLASS else model.classes,
        model_bag_by=bag_option(config.bag_by),
    )
    return read_dataset(data, progress, own)


def dataset_for(model: Model, data: str | Path | Dataset, progress: Progress) -> Dataset:
    """Read the data as the model was trained: with the same bags, kind of label and normal class."""
    config = model.config
    dataset = as_trained(read_for(model, data, progress), config.bag_by, progress, normal_class=config.normal_class)
    dataset = as_target(dataset, config.target)
    if dataset.bag_by and len(model.heads) > 1:
        raise WslVizError(f"{model.name} has several scales, so it cannot score bags of images.")
    return model.task.relabelled(dataset, model.classes, config.normal_class)


def match_classes(dataset: Dataset, model: Model) -> Matching:
    """Match the classes by name: exactly where possible, else ignoring case."""
    exact = {name: label for label, name in enumerate(model.classes)}
    taken = {exact[name] for name in dataset.classes if name in exact}
    folded = {name.casefold(): label for name, label in exact.items() if label not in taken}
    found = [exact[name] if name in exact else folded.pop(name.casefold(), None) for name in dataset.classes]
    known = {index: label for index, label in enumerate(found) if label is not None}
    if not known:
        raise WslVizError(
            f"No class of {dataset.name} ({some(dataset.classes)}) is one that {model.name} knows "
            f"({some(model.classes)})."
        )
    warnings = []
    if unknown := [name for index, name in enumerate(dataset.classes) if index not in known]:
        warnings.append(
            f"{model.name} knows only {len(known):,} of the {len(dataset.classes):,} classes of {dataset.name}; "
            f"these are not scored: {some(unknown, 10)}."
        )
    has_normal = bool(model.config.normal_class)  # then any class can raise a false alarm
    count = len(model.classes)
    labels = model.task.scored_classes(range(count) if has_normal else list(known.values()), count)
    places = {label: column for column, label in enumerate(labels)}
    columns = {index: places[label] for index, label in known.items()}
    return Matching(
        labels,
        columns,
        len(dataset.classes),
        warnings,
        others_are_negatives=dataset.multi_label and not has_normal,
        thresholded=model.task.judged_by_threshold(dataset.multi_label or has_normal),
        each_class=dataset.multi_label,
    )
