"""Which images to train, validate and evaluate on."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from wsl_viz.data.dataset import UNSPLIT, Dataset, Sample
from wsl_viz.data.files import some
from wsl_viz.data.names import split_named
from wsl_viz.errors import WslVizError

VALIDATION_SHARE = 0.2
_NO_CLASS = -1

Samples = tuple[Sample, ...]
T = TypeVar("T")


def training_split(
    dataset: Dataset, split: str | None = None, seed: int = 0, validate: bool = True
) -> tuple[Samples, Samples]:
    """Choose the images to train on and those to validate on, as `train` does.

    Validation is the data's own val if it shares no image with the training split. Otherwise it is a stratified fifth
    of that split, which is empty only if every image is the last of some class.

    Parameters
    ----------
    dataset : Dataset
        What `read_dataset` gave.
    split : str, optional
        The one to train on. By default train, else whatever there is to learn from.
    seed : int, default=0
        Decides which fifth is set aside.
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
    validation = dataset.splits.get("val", ())
    if validation and {sample.path for sample in training}.isdisjoint(sample.path for sample in validation):
        return training, validation
    return hold_out(training, VALIDATION_SHARE, seed)


def named_training_split(dataset: Dataset, split: str | None = None) -> tuple[str, Samples]:
    """The name and all the images of `split`; by default train, else whatever there is to learn from."""
    return _choose(dataset, split, ("train", UNSPLIT, "trainval", "val"))


def describe_training(dataset: Dataset, images: int) -> str:
    """For a model's card."""
    return f"{dataset.name}, {images:,} images"


def evaluation_split(dataset: Dataset, split: str | None = None) -> tuple[str, Samples]:
    """The name and images of `split`; by default val, else test, else whatever there is."""
    return _choose(dataset, split, ("val", "test", UNSPLIT, "trainval", "train"))


def hold_out(samples: Sequence[Sample], share: float, seed: int = 0) -> tuple[Samples, Samples]:
    """Split into (kept, held), with about `share` of each class held and at least one image of each class kept.

    The rarest class is dealt with first, as in iterative stratification, so an image may have any number of labels.
    """
    if not 0 < share < 1:
        raise WslVizError(f"The share to set aside must lie between 0 and 1, and {share} does not.")
    labels = [sample.labels or (_NO_CLASS,) for sample in samples]
    members = defaultdict(list)
    for index in np.random.default_rng(seed % 2**64).permutation(len(samples)).tolist():
        for label in labels[index]:
            members[label].append(index)
    held_counts = dict.fromkeys(members, 0)
    is_held: dict[int, bool] = {}
    for label in sorted(members, key=lambda label: (len(members[label]), label)):
        wanted = max(1, round(share * len(members[label])))
        for index in members[label]:
            if index not in is_held:
                spare = all(held_counts[other] + 1 < len(members[other]) for other in labels[index])
                is_held[index] = spare and held_counts[label] < wanted
                for other in labels[index]:
                    held_counts[other] += is_held[index]
    kept = tuple(sample for index, sample in enumerate(samples) if not is_held[index])
    return kept, tuple(sample for index, sample in enumerate(samples) if is_held[index])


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
    """At most `count` of them, evenly apart."""
    count = min(count, len(items))
    return [items[place * len(items) // count] for place in range(count)]


def _choose(dataset: Dataset, split: str | None, defaults: Sequence[str]) -> tuple[str, Samples]:
    wanted = [split_named(split) or split.strip().lower()] if split else defaults
    for name in wanted:
        if name in dataset.splits:
            return name, dataset.splits[name]
    raise WslVizError(f"{dataset.name} has no split {split or defaults[0]!r}; it has {', '.join(dataset.splits)}.")
