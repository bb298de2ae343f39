"""A labelled set of images, whatever layout it was read from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

UNSPLIT = "all"


@dataclass(frozen=True)
class Box:
    """An instance of class `label`. Pixels count from 0, and the box covers x0 <= x < x1 and y0 <= y < y1."""

    label: int
    x0: float
    y0: float
    x1: float
    y1: float
    difficult: bool = False


@dataclass(frozen=True)
class Sample:
    """One image. `boxes` and `mask` are None where the data does not give them.

    `ignored` holds the classes whose only instances are difficult; they are not in `labels`.
    `mask()` is [height, width] integers: 0 for background, c + 1 for class c, and -1 for void.
    `digest` is the `content_digest` of the file's bytes, as they were when the set was read.
    """

    path: Path
    labels: tuple[int, ...]
    ignored: tuple[int, ...] = ()
    boxes: tuple[Box, ...] | None = None
    mask: Callable[[], np.ndarray] | None = None
    digest: str = ""


@dataclass(frozen=True)
class Dataset:
    """Labelled images, whatever layout they were read from.

    Attributes
    ----------
    name : str
        Its folder's or file's.
    classes : tuple of str
        The names that labels are indices of.
    multi_label : bool
        Without it, each sample has exactly one label.
    splits : dict of str to tuple of Sample
        The keys are among train, val, trainval and test, or are the single key "all". A sample has a `path` and
        `labels`.
    warnings : tuple of str
        What was left out or assumed, and why.
    read_as : str
        What was used, in words.
    root : Path or None
        The folder that its images are named from.
    """

    name: str
    classes: tuple[str, ...]
    multi_label: bool
    splits: dict[str, tuple[Sample, ...]]
    warnings: tuple[str, ...] = ()
    read_as: str = ""
    root: Path | None = None

    @property
    def summary(self) -> str:
        """Such as "5 classes, single-label; 160 train, 40 val"."""
        sizes = ", ".join(f"{len(one):,} {'images' if name == UNSPLIT else name}" for name, one in self.splits.items())
        classes = "1 class" if len(self.classes) == 1 else f"{len(self.classes):,} classes"
        return f"{classes}, {'multi' if self.multi_label else 'single'}-label; {sizes}"


def targets(samples: Sequence[Sample], class_count: int) -> np.ndarray:
    """int8 [samples, classes]: 1 where the class is present, 0 where it is absent, and -1 where it is ignored."""
    matrix = np.zeros((len(samples), class_count), dtype=np.int8)
    for row, sample in zip(matrix, samples, strict=True):
        row[list(sample.ignored)] = -1
        row[list(sample.labels)] = 1
    return matrix


def boxed_sample(path: Path, boxes: Sequence[Box], mask: Callable[[], np.ndarray] | None) -> Sample:
    """A sample whose image-level labels follow from its boxes."""
    labels = {box.label for box in boxes if not box.difficult}
    ignored = {box.label for box in boxes} - labels
    return Sample(path, tuple(sorted(labels)), tuple(sorted(ignored)), tuple(boxes), mask)


@dataclass(frozen=True)
class Listing:
    """What a layout's reader found, before any image is opened: (split, sample) pairs in a repeatable order.

    An image that is neither a sample nor `explained` (a mask, or named in a warning) is reported as one that `lacks`
    something. `frames` holds the (width, height) that an image's boxes were drawn on, where the data states it,
    and `mask_sizes` that of its mask, or the file that tells it.
    """

    classes: tuple[str, ...]
    samples: list[tuple[str, Sample]]
    warnings: list[str]
    read_as: str = ""
    lacks: str = "have no label"
    explained: set[Path] = field(default_factory=set)
    frames: dict[Path, tuple[int, int]] = field(default_factory=dict)
    mask_sizes: dict[Path, tuple[int, int] | Path] = field(default_factory=dict)


UNIT_FRAME = (1, 1)  # boxes given as shares of the image's sides
