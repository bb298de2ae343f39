"""A class that means "nothing here" is not one to find: its images are those with no label."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from wsl_viz.data.dataset import Dataset, Sample
from wsl_viz.data.files import some
from wsl_viz.errors import WslVizError

ANOMALY = "anomaly"


def class_named(dataset: Dataset, name: str) -> str:
    """As the data spells it."""
    for known in [name] if name in dataset.classes else dataset.classes:
        if known.casefold() == name.strip().casefold() or known == name:
            return known
    raise WslVizError(f"{dataset.name} has no class {name!r}; it has {some(dataset.classes, 10)}.")


def without_normal(dataset: Dataset, name: str) -> Dataset:
    """The set, multi-label, without that class. With no name, it is left as it is."""
    if not name:
        return dataset
    normal = dataset.classes.index(class_named(dataset, name))
    numbers = [-1 if label == normal else label - (label > normal) for label in range(len(dataset.classes))]
    return _relabelled(dataset, dataset.classes[:normal] + dataset.classes[normal + 1 :], numbers)


def as_one_class(dataset: Dataset) -> Dataset:
    """The set as a one-class model sees it: whatever an image shows is an anomaly."""
    return _relabelled(dataset, (ANOMALY,), [0] * len(dataset.classes))


def _relabelled(dataset: Dataset, classes: tuple[str, ...], numbers: Sequence[int]) -> Dataset:
    """`numbers` has each old class's new one, or -1."""
    values = np.array([0, *(number + 1 for number in numbers), -1], dtype=np.int16)

    def renumbered(labels: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted({numbers[label] for label in labels} - {-1}))

    def relabelled(sample: Sample) -> Sample:
        boxes = sample.boxes and tuple(
            replace(box, label=numbers[box.label]) for box in sample.boxes if numbers[box.label] >= 0
        )
        mask = sample.mask and partial(_looked_up, values, sample.mask)
        return replace(
            sample, labels=renumbered(sample.labels), ignored=renumbered(sample.ignored), boxes=boxes, mask=mask
        )

    splits = {split: tuple(map(relabelled, samples)) for split, samples in dataset.splits.items()}
    return replace(dataset, classes=classes, multi_label=True, splits=splits)


def _looked_up(values: np.ndarray, mask: Callable[[], np.ndarray]) -> np.ndarray:
    return values[mask()]
