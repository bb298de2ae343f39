"""A labelled set of images, whatever layout it was read from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from wsl_viz.data.files import some
from wsl_viz.data.intensity import IntensityWindow
from wsl_viz.data.marks import Mark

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
    `is_raster` says that the file has more than 8 bits or 3 bands, and `window` is the one that it is read through.
    `cells` is its row in a table of labels, by column title.
    `values` has a number for each target, or NaN, if the labels are numbers. `labels` then lists those it has.
    `marks` are those that training is to learn from. Boxes and masks count only once they are turned into marks.
    `added` says that it was labelled in order to be learned from, so it is never reserved for evaluation.
    `has_frames` says that the file is a video, or a TIFF of several pages.
    A bag of images is one sample: its `members` are the images, and its `path` is their folder or file.
    """

    path: Path
    labels: tuple[int, ...]
    ignored: tuple[int, ...] = ()
    boxes: tuple[Box, ...] | None = None
    mask: Callable[[], np.ndarray] | None = None
    digest: str = ""
    is_raster: bool = False
    window: IntensityWindow | None = field(default=None, compare=False, repr=False)
    cells: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    marks: tuple[Mark, ...] = field(default=(), repr=False)
    values: tuple[float, ...] = ()
    added: bool = False
    has_frames: bool = False
    members: tuple["Sample", ...] = field(default=(), repr=False)

    @property
    def images(self) -> tuple["Sample", ...]:
        return self.members or (self,)

    def relabelled(self, numbers: Mapping[int, int]) -> "Sample":
        """With each class in `labels` and `ignored` given its new number. A class that has none is dropped."""
        labels, ignored = ({numbers[one] for one in own if one in numbers} for own in (self.labels, self.ignored))
        return replace(self, labels=tuple(sorted(labels)), ignored=tuple(sorted(ignored)))


@dataclass(frozen=True)
class Dataset:
    """Labelled images, whatever layout they were read from.

    Attributes
    ----------
    name : str
        The name of its folder or file.
    classes : tuple of str
        The names that labels are indices of.
    multi_label : bool
        If False, each sample has exactly one label.
    splits : dict of str to tuple of Sample
        The keys are among train, val, trainval and test, or are the single key "all". A sample has a `path` and
        `labels`.
    warnings : tuple of str
        What was left out or assumed, and why.
    read_as : str
        A description of the layout that was read.
    root : Path or None
        The folder that its images are named from.
    kind : {"image", "slide", "feature file", "bag"}
        What each sample is.
    bag_by : str
        What made its bags of images, if it has them: "folder", or a column's title.
    with_videos : callable or None
        Reads it again as bags, if it has videos that were left out.
    target : {"count", "amount", "grade"} or None
        If the labels are numbers. `classes` then names the targets, and each sample has `values`.
    units : tuple of str
        Each target's unit, or "".
    """

    name: str
    classes: tuple[str, ...]
    multi_label: bool
    splits: dict[str, tuple[Sample, ...]]
    warnings: tuple[str, ...] = ()
    read_as: str = ""
    root: Path | None = None
    kind: str = "image"
    bag_by: str = ""
    with_videos: Callable[[], "Dataset"] | None = field(default=None, compare=False, repr=False)
    target: str | None = None
    units: tuple[str, ...] = ()

    @property
    def samples(self) -> list[Sample]:
        """Those of all the splits, each path once."""
        return list({sample.path: sample for split in self.splits.values() for sample in split}.values())

    @property
    def summary(self) -> str:
        """Such as "5 classes, single-label; 160 train, 40 val"."""
        names = {UNSPLIT: f"{self.kind}s"}
        sizes = ", ".join(f"{len(one):,} {names.get(name, name)}" for name, one in self.splits.items())
        images = {image.path for split in self.splits.values() for bag in split for image in bag.members}
        held = f" ({'' if UNSPLIT in self.splits else 'bags, '}of {len(images):,} images in all)" * bool(images)
        if self.target:
            return f"{self.target}: {some(self.classes, 3)}; {sizes}{held}"
        classes = "1 class" if len(self.classes) == 1 else f"{len(self.classes):,} classes"
        return f"{classes}, {'multi' if self.multi_label else 'single'}-label; {sizes}{held}"


def describe_labels(sample: Sample, classes: Sequence[str]) -> str:
    return ", ".join(classes[one] + (f": {sample.values[one]:g}" if sample.values else "") for one in sample.labels)


def map_samples(dataset: Dataset, change: Callable[[Sample], Sample]) -> Dataset:
    return replace(dataset, splits={name: tuple(map(change, split)) for name, split in dataset.splits.items()})


def with_window(dataset: Dataset, window: IntensityWindow | None) -> Dataset:
    return replace(dataset, splits={split: windowed(samples, window) for split, samples in dataset.splits.items()})


def windowed(samples: Sequence[Sample], window: IntensityWindow | None) -> tuple[Sample, ...]:
    """The samples as a model with this intensity window sees them."""
    return tuple(
        replace(sample, window=window, members=windowed(sample.members, window)) if sample.is_raster else sample
        for sample in samples
    )


def targets(samples: Sequence[Sample], class_count: int) -> np.ndarray:
    """int8 [samples, classes]: 1 where the class is present, 0 where it is absent, and -1 where it is ignored.

    Numbers are float32, with NaN for a blank.
    """
    if samples and samples[0].values:
        return np.array([sample.values for sample in samples], dtype=np.float32)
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

    `explained` holds the images that are masks, or that a warning already names. Any other image that is not a sample
    gets the warning "Skipped images that `lacks`".
    `frames` holds the (width, height) that an image's boxes were drawn on, where the data states it.
    `mask_sizes` holds the size of an image's mask, or the mask's file.
    """

    classes: tuple[str, ...]
    samples: list[tuple[str, Sample]]
    warnings: list[str]
    read_as: str = ""
    lacks: str = "have no label"
    explained: set[Path] = field(default_factory=set)
    frames: dict[Path, tuple[int, int]] = field(default_factory=dict)
    mask_sizes: dict[Path, tuple[int, int] | Path] = field(default_factory=dict)
    target: str | None = None
    units: tuple[str, ...] = ()


UNIT_FRAME = (1, 1)  # boxes given as shares of the image's sides
