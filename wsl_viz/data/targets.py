"""A data set's labels in another form: as numbers, as classes, without the normal class, or as one class."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from wsl_viz.data.dataset import Dataset, Sample, map_samples
from wsl_viz.data.files import folded, some
from wsl_viz.data.number_columns import grade_numbers
from wsl_viz.data.options import CLASS
from wsl_viz.data.tables import is_number, to_number
from wsl_viz.errors import WslVizError

ANOMALY = "anomaly"


def numbered(sample: Sample, values: tuple[float, ...]) -> Sample:
    """With these values. Its `labels` are then the targets that it has a value for."""
    known = tuple(index for index, value in enumerate(values) if not math.isnan(value))
    return replace(sample, labels=known, ignored=(), values=values)


def as_target(dataset: Dataset, target: str | None) -> Dataset:
    """`target` is one of TARGETS, or None for no change."""
    if target is None or target == (dataset.target or CLASS):
        return dataset
    samples = [sample for split in dataset.splits.values() for sample in split]
    dataset = replace(dataset, warnings=tuple(one for one in dataset.warnings if " (--target)" not in one))
    if target == CLASS:
        return _as_classes(dataset, samples)
    if not dataset.target:
        boxed = target == "count" and any(sample.boxes for sample in samples)
        dataset = _box_counts(dataset) if boxed else _named_numbers(dataset, samples, target)
    for sample in dataset.samples if target == "count" else ():
        for name in (name for name, value in zip(dataset.classes, sample.values, strict=True) if value < 0):
            raise WslVizError(f"{sample.path}: its value of {name!r} is negative, so it cannot be a count.")
    return replace(dataset, target=target, multi_label=True, units=dataset.units or ("",) * len(dataset.classes))


def _box_counts(dataset: Dataset) -> Dataset:
    def counted(sample: Sample) -> Sample:
        if sample.boxes is None and sample.labels:
            raise WslVizError(f"{sample.path}: it has no boxes to count, though other images of the set do.")
        labels = [box.label for box in sample.boxes or ()]
        return numbered(sample, tuple(float(labels.count(label)) for label in range(len(dataset.classes))))

    return map_samples(dataset, counted)


def _named_numbers(dataset: Dataset, samples: list[Sample], target: str) -> Dataset:
    """Such as from folders called 0, 1 and 2."""
    grades = grade_numbers(dataset.classes) if target == "grade" else {}
    numbers = [grades.get(name, name) for name in dataset.classes]
    if not all(map(is_number, numbers)) or any(len(sample.labels) != 1 for sample in samples):
        raise WslVizError(
            f"{dataset.name}: its labels are classes ({some(dataset.classes)}), and each image needs one number for "
            f"a target of {target}s (--target): a column of numbers, folders named by numbers"
            f"{', or boxes' * (target == 'count')}."
        )
    values = list(map(to_number, numbers))
    return replace(map_samples(dataset, lambda one: numbered(one, (values[one.labels[0]],))), classes=(target,))


def _as_classes(dataset: Dataset, samples: list[Sample]) -> Dataset:
    if len(dataset.classes) > 1:
        raise WslVizError(f"{dataset.name}: its labels are several numbers ({some(dataset.classes)}), not classes.")
    levels = {value: label for label, value in enumerate(sorted({sample.values[0] for sample in samples}))}
    dataset = map_samples(dataset, lambda one: replace(one, labels=(levels[one.values[0]],), values=()))
    return replace(dataset, classes=tuple(f"{one:.15g}" for one in levels), multi_label=False, target=None, units=())


def class_named(dataset: Dataset, name: str) -> str:
    """A class's name as the data spells it, from a name in any letter case."""
    for known in [name] if name in dataset.classes else dataset.classes:
        if folded(known) == folded(name.strip()) or known == name:
            return known
    raise WslVizError(f"{dataset.name} has no class {name!r}; it has {some(dataset.classes, 10)}.")


def without_normal(dataset: Dataset, name: str) -> Dataset:
    """The set, multi-label, without that class. With no name, it is left as it is."""
    if not name:
        return dataset
    normal = dataset.classes.index(class_named(dataset, name))
    numbers = {label: label - (label > normal) for label in range(len(dataset.classes)) if label != normal}
    return _relabelled(dataset, dataset.classes[:normal] + dataset.classes[normal + 1 :], numbers)


def without_unused(dataset: Dataset) -> Dataset:
    """Without the classes that no image shows. A count that is always 0 cannot be learned."""
    used = sorted({label for sample in dataset.samples for label in (*sample.labels, *sample.ignored)})
    if len(used) == len(dataset.classes):
        return dataset
    names = tuple(dataset.classes[label] for label in used)
    return _relabelled(dataset, names, {old: new for new, old in enumerate(used)})


def as_one_class(dataset: Dataset) -> Dataset:
    """The set as a one-class model sees it: whatever an image shows is an anomaly."""
    return _relabelled(dataset, (ANOMALY,), dict.fromkeys(range(len(dataset.classes)), 0))


def _relabelled(dataset: Dataset, classes: tuple[str, ...], numbers: dict[int, int]) -> Dataset:
    """`numbers` has the new number of each class that is kept. The others become background."""
    values = np.array([0, *(numbers.get(label, -1) + 1 for label in range(len(dataset.classes))), -1], dtype=np.int16)

    def relabelled(sample: Sample) -> Sample:
        boxes = sample.boxes and tuple(
            replace(box, label=numbers[box.label]) for box in sample.boxes if box.label in numbers
        )
        mask = sample.mask and partial(_looked_up, values, sample.mask)
        marks = tuple(replace(mark, label=numbers.get(mark.label, -1)) for mark in sample.marks)
        return replace(sample.relabelled(numbers), boxes=boxes, mask=mask, marks=marks)

    return replace(map_samples(dataset, relabelled), classes=classes, multi_label=True)


def _looked_up(values: np.ndarray, mask: Callable[[], np.ndarray]) -> np.ndarray:
    return values[mask()]
