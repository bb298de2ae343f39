"""Putting a data set's labels in terms of a model's classes."""

from dataclasses import dataclass, replace

import numpy as np

from wsl_viz.data.dataset import Dataset, Sample, targets
from wsl_viz.data.files import some
from wsl_viz.data.names import is_normal
from wsl_viz.data.normal import as_one_class, without_normal
from wsl_viz.data.splits import Samples
from wsl_viz.errors import WslVizError
from wsl_viz.models.model import Model


@dataclass(frozen=True)
class Matching:
    """The report's classes, called columns. A single-label model keeps them all, since any of them can win."""

    labels: list[int]  # the model's class for each column
    columns: dict[int, int]  # the column for each of the data's classes that the model knows
    data_classes: int
    warnings: list[str]

    def targets(self, samples: list[Sample]) -> np.ndarray:
        """[samples, columns]. A class that the data does not label is left out (-1)."""
        matrix = np.full((len(samples), len(self.labels)), -1, dtype=np.int8)
        matrix[:, list(self.columns.values())] = targets(samples, self.data_classes)[:, list(self.columns)]
        return matrix

    def true_mask(self, mask: np.ndarray) -> np.ndarray:
        """The data's mask with column + 1 for a class, 0 for background and unknown classes, and -1 for void."""
        values = [0, *(self.columns.get(label, -1) + 1 for label in range(self.data_classes)), -1]
        return np.array(values, dtype=np.int16)[mask]


def as_the_model_sees(dataset: Dataset, samples: Samples, model: Model) -> tuple[Dataset, Samples]:
    """For a model that learned from normal images, theirs is no class. For a one-class model, all others are one."""
    if model.config.finding is None:
        return dataset, samples
    normal = [name for name in dataset.classes if name.casefold() == model.config.normal_class.casefold()]
    part = replace(dataset, splits={"part": samples})
    for name in normal or [name for name in dataset.classes if is_normal(name) and name not in model.classes]:
        part = without_normal(part, name)
    if model.config.finding.one_class and part.multi_label:
        part = as_one_class(part)
    return part, part.splits["part"]


def match_classes(dataset: Dataset, model: Model) -> Matching:
    """By name: exactly where possible, else ignoring case."""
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
    labels = sorted(known.values()) if model.config.multi_label else list(range(len(model.classes)))
    places = {label: column for column, label in enumerate(labels)}
    return Matching(labels, {index: places[label] for index, label in known.items()}, len(dataset.classes), warnings)
