"""Which images to train, validate and evaluate on."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import TypeVar

import numpy as np

from wsl_viz.data.dataset import UNSPLIT, Dataset, Sample
from wsl_viz.data.files import some
from wsl_viz.data.groups import Groups, group_by_name
from wsl_viz.data.names import split_named
from wsl_viz.errors import WslVizError

VALIDATION_SHARE = 0.2
_NO_CLASS = -1

Samples = tuple[Sample, ...]
T = TypeVar("T")


def training_split(
    dataset: Dataset, split: str | None = None, seed: int = 0, validate: bool = True
) -> tuple[Samples, Samples]:
    """Choose the images to train on and those to validate on.

    Validation is the data's own val if it shares no image with the training split. Otherwise it is a stratified fifth
    of that split, with images that share a folder or a file-name stem kept together. It is empty if no class can spare
    a group.

    Parameters
    ----------
    dataset : Dataset
        What `read_dataset` gave.
    split : str, optional
        The one to train on. By default train, else whatever there is to learn from.
    seed : int, default=0
        Decides which fifth is held out.
    validate : bool, default=True
        False trains on the whole split, and validates on nothing.

    Returns
    -------
    (tuple of Sample, tuple of Sample)
        The training images, and the validation images.
    """
    _, training = named_training_split(dataset, split)
    if not validate:
        return training, ()
    if validation := unseen_split(dataset, training, "val"):
        return training, validation
    return hold_out(training, VALIDATION_SHARE, seed, group_by_name(training))


def unseen_split(dataset: Dataset, training: Samples, *names: str) -> Samples:
    """The first of these splits that shares no file with the training images, or nothing."""
    paths, splits = {sample.path for sample in training}, (dataset.splits.get(name, ()) for name in names)
    return next((split for split in splits if split and paths.isdisjoint(sample.path for sample in split)), ())


def named_training_split(dataset: Dataset, split: str | None = None) -> tuple[str, Samples]:
    """The name and all the images of `split`; by default train, else whatever there is to learn from."""
    return _choose(dataset, split, ("train", UNSPLIT, "trainval", "val"))


def describe_training(dataset: Dataset, images: int) -> str:
    """For a model's card."""
    return f"{dataset.name}, {images:,} {dataset.kind}s"


def evaluation_split(dataset: Dataset, split: str | None = None) -> tuple[str, Samples]:
    """The name and images of `split`; by default val, else test, else whatever there is."""
    return _choose(dataset, split, ("val", "test", UNSPLIT, "trainval", "train"))


def hold_out(
    samples: Sequence[Sample], share: float, seed: int = 0, groups: Groups | None = None
) -> tuple[Samples, Samples]:
    """Split into (kept, held), with about `share` of each class's groups held and at least one of them kept.

    This is iterative stratification, which starts from the rarest class, so an image may have any number of labels.
    Without `groups`, each image is a group of its own.
    """
    if not 0 < share < 1:
        raise WslVizError(f"The share to hold out must lie between 0 and 1, and {share} does not.")
    ids = range(len(samples)) if groups is None else np.unique(groups.ids, return_inverse=True)[1].tolist()
    labels, members = defaultdict[int, set[int]](set), defaultdict(list)
    for group, sample in zip(ids, samples, strict=True):
        labels[group].update(sample.labels or (_NO_CLASS,))
    for group in np.random.default_rng(seed % 2**64).permutation(len(labels)).tolist():
        for label in labels[group]:
            members[label].append(group)
    held_counts = dict.fromkeys(members, 0)
    is_held = {group: False for group, sample in zip(ids, samples, strict=True) if sample.added}
    for label in sorted(members, key=lambda label: (len(members[label]), label)):
        # A small class can always spare one image, but not one of its few groups.
        exact = share * len(members[label])
        wanted = max(1, round(exact)) if len(labels) == len(samples) else round(exact) * (exact >= 1)
        for group in members[label]:
            if group not in is_held:
                spare = all(held_counts[other] + 1 < len(members[other]) for other in labels[group])
                is_held[group] = spare and held_counts[label] < wanted
                for other in labels[group]:
                    held_counts[other] += is_held[group]
    held = [is_held[group] for group in ids]
    return tuple(compress(samples, np.logical_not(held))), tuple(compress(samples, held))


def split_warnings(
    classes: Sequence[str], training: Sequence[Sample], validation: Sequence[Sample] | None
) -> list[str]:
    """Sentences that name the classes with no training image, and those with no validation image if any are wanted."""
    warnings = []
    for samples, use, outcome in [(training, "training", "learned"), (validation, "validation", "scored")]:
        if samples is None:
            continue
        shown = {label for sample in samples for label in sample.labels}
        if absent := [name for index, name in enumerate(classes) if index not in shown]:
            warnings.append(f"No {use} image shows these classes, so they cannot be {outcome}: {some(absent, 10)}.")
    return warnings


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most `count` of the items, evenly spaced."""
    count = min(count, len(items))
    return [items[place * len(items) // count] for place in range(count)]


def _choose(dataset: Dataset, split: str | None, defaults: Sequence[str]) -> tuple[str, Samples]:
    wanted = [split_named(split) or split.strip().lower()] if split else defaults
    for name in wanted:
        if name in dataset.splits:
            return name, dataset.splits[name]
    raise WslVizError(f"{dataset.name} has no split {split or defaults[0]!r}; it has {', '.join(dataset.splits)}.")
