"""Bags as they were read from a file."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from wsl_viz.data.files import folded
from wsl_viz.data.tables import is_number, to_number
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_CLASSES
from wsl_viz.svm.bag_index import Matrix

UNLABELLED = "?"  # the label of such a bag among those that a model is applied to
_NEGATIVE_WORDS = re.compile(r"(non|not|neg|inactive|false|other|background|normal|control|healthy|benign|no\b|n$|-$)")


@dataclass(frozen=True)
class Column:
    """A file's column. `number` counts from 1. `feature` is its position among the features, if it is one."""

    number: int
    title: str = ""
    feature: int | None = None

    def __str__(self) -> str:
        return f"column {self.number}" + f" ({self.title})" * bool(self.title)


@dataclass(frozen=True, eq=False)
class BagSet:
    """Bags as `read_bags` found them in a file.

    Attributes
    ----------
    name : str
        The file's.
    ids : tuple of str
        Each bag's name.
    bags : list of arrays or sparse matrices
        Each is [instances, D].
    classes : tuple of str
        The labels. Of two, the second is the positive one. Bags without labels have none.
    targets : ndarray
        Each bag's index in `classes`.
    features : tuple of str
        The features' titles, or none if the file does not name them.
    reading : str
        A sentence that says how each column was used.
    left_out : tuple of Column
        The columns of numbers that were not used, and that `Columns.keep` may put back.
    warnings : tuple of str
        Warnings about how the file was read.
    """

    name: str
    ids: tuple[str, ...]
    bags: list[Matrix]
    classes: tuple[str, ...]
    targets: np.ndarray
    features: tuple[str, ...] = ()
    reading: str = ""
    left_out: tuple[Column, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def n_features(self) -> int:
        """D, the length of an instance."""
        return int(self.bags[0].shape[1])

    @property
    def n_instances(self) -> int:
        """How many all the bags hold together."""
        return sum(bag.shape[0] for bag in self.bags)

    def summary(self) -> str:
        """Say what was read.

        Returns
        -------
        str
            The numbers of bags, instances and features, the labels, and `reading`.
        """
        text = f"{len(self.bags):,} bags, {self.n_instances:,} instances, {self.n_features:,} features"
        if UNLABELLED in self.classes:
            text += f"; {np.sum(self.targets == self.classes.index(UNLABELLED)):,} bags have no label"
        elif len(self.classes) == 2:
            negative, positive = np.bincount(self.targets)
            text += f"; {positive:,} positive ({self.classes[1]}) and {negative:,} negative ({self.classes[0]})"
        elif self.classes:
            text += f"; {len(self.classes):,} class{'es' * (len(self.classes) > 1)}"
        return f"{text}. {self.reading}".strip()


def label_key(label: str) -> tuple[int, float, str]:
    """A key that is equal for spellings of one label (1, +1 and 1.0; "Yes" and "yes."). Negative labels sort first."""
    if is_number(label) and re.fullmatch(r"[-+−]?\d*[.,]?\d*", label):
        return 1, to_number(label), ""
    word = " ".join(folded(label).split()).removesuffix(".")
    return 0 if _NEGATIVE_WORDS.match(word) else 2, 0.0, word


def encode_labels(name: str, labels: Sequence[str], positive: str | None = None) -> tuple[tuple[str, ...], np.ndarray]:
    """The classes, each spelled as it first appears, and the class of each label."""
    keys = {label: label_key(label) for label in dict.fromkeys(labels)}
    spellings = {key: f"{key[1]:.15g}" if key[0] == 1 else label for label, key in reversed(keys.items())}
    if len(spellings) > MAX_CLASSES:
        raise WslVizError(f"{name}: {len(spellings):,} labels are past the limit of {MAX_CLASSES:,} classes.")
    order = sorted(spellings)
    if positive:
        if label_key(positive) not in spellings:
            raise WslVizError(f"{name}: no bag has the label {positive!r}, which was chosen as the positive one.")
        order.sort(key=label_key(positive).__eq__)
    index = {key: position for position, key in enumerate(order)}
    return tuple(spellings[key] for key in order), np.array([index[keys[label]] for label in labels], int)


def group_rows(ids: Sequence[object]) -> list[np.ndarray]:
    """The rows that share each id, in order of first appearance."""
    rows: dict[object, list[int]] = {}
    for row, bag in enumerate(ids):
        rows.setdefault(bag, []).append(row)
    return [np.array(members) for members in rows.values()]


def bag_targets(groups: Sequence[np.ndarray], targets: np.ndarray, fault: Callable[[int, int], str]) -> np.ndarray:
    """Each bag's target, from those of its rows, if they have any. `fault` describes two rows that disagree."""
    if not len(targets):
        return targets
    for rows in groups:
        for other in rows[targets[rows] != targets[rows[0]]]:
            raise WslVizError(fault(rows[0], other))
    return targets[[rows[0] for rows in groups]]
