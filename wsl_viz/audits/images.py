"""Which images an audit examines, learns from and scores on."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

from wsl_viz.audits.corrections import Correction, Exclude, Relabel
from wsl_viz.data.dataset import UNSPLIT, Dataset, Sample, targets, with_window
from wsl_viz.data.files import storable
from wsl_viz.data.splits import VALIDATION_SHARE, Samples, hold_out, named_training_split, training_split
from wsl_viz.data.tables import csv_text
from wsl_viz.encoders.parallel import parallel_map
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.held_out import HELD_OUT, held_out_images, images_to_score
from wsl_viz.models.model import Model
from wsl_viz.progress import SILENT, Progress

BATCH = 32

Result = TypeVar("Result")


@dataclass(frozen=True)
class AuditImage:
    """An image and its part in the audit. `split` is the data's own."""

    sample: Sample
    split: str
    examined: bool
    held: bool  # never learned from
    excluded: bool = False


@dataclass(frozen=True, eq=False)
class AuditImages:
    """An image is given by its index in `items`, where those of the examined split come first."""

    dataset: Dataset
    split: str
    items: tuple[AuditImage, ...]
    familiar: bool  # the model was trained on the images that a correction learns from
    normal_class: str = ""  # the model's, which `dataset` no longer has

    @classmethod
    def of(cls, dataset: Dataset, model: Model, split: str | None, others: bool = True) -> Self:
        """Examine `split`, by default the training one. Without `others`, other splits give only held-out images."""
        dataset = with_window(dataset, model.encoders[0].intensity)
        if split == HELD_OUT:
            name, examined, _ = images_to_score(model, dataset, split)
        else:
            name, examined = named_training_split(dataset, split)
        own = held_out_images(model, dataset)
        held = {sample.path for sample in own}
        if not held or all(sample.path in held for sample in examined):
            drawn = hold_out(examined, VALIDATION_SHARE) if own else training_split(dataset, name)
            held = {sample.path for sample in drawn[1] if not (model.seen and model.seen.has_learned(sample))}
        items, places = [], dict[Path, str]()
        for where, samples in [(name, examined), *sorted(dataset.splits.items(), key=lambda one: one[0] == "trainval")]:
            for sample in samples:
                # trainval and held-out repeat other splits, but a file in both train and val is a leak to report.
                first = places.get(sample.path)
                if first is None or (first != where and {first, where}.isdisjoint(("trainval", HELD_OUT))):
                    places.setdefault(sample.path, where)
                    items.append(AuditImage(sample, where, samples is examined, sample.path in held))
        learned = [item.sample for item in items if item.examined and not item.held]
        familiar = model.seen.mostly_among(learned) if model.seen else bool(own)
        kept = tuple(one for one in items if others or one.examined or one.held)
        return cls(dataset, name, kept, familiar, model.config.normal_class)

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def samples(self) -> Samples:
        return tuple(item.sample for item in self.items)

    @cached_property
    def files(self) -> list[str]:
        """Each image's path, relative to the data's folder if it lies inside it."""
        root = self.dataset.root or Path()
        paths = (sample.path for sample in self.samples)
        return [storable((path.relative_to(root) if path.is_relative_to(root) else path).as_posix()) for path in paths]

    @cached_property
    def splits(self) -> list[str]:
        """Each image's split, with the held-out part of the examined one set apart."""
        parted = any(item.examined and item.held for item in self.items)
        rest = self.split if not parted else "train" if self.familiar else "the rest"
        return [(HELD_OUT if item.held else rest) if item.examined else item.split for item in self.items]

    @cached_property
    def examined(self) -> list[int]:
        return [index for index, item in enumerate(self.items) if item.examined]

    @cached_property
    def learned(self) -> list[int]:
        return [index for index in self.examined if not (self.items[index].held or self.items[index].excluded)]

    @cached_property
    def held(self) -> list[int]:
        """The held-out images, except copies of training images."""
        learned = {self.samples[index].digest for index in self.learned}
        usable = ((index, item) for index, item in enumerate(self.items) if item.held and not item.excluded)
        return [index for index, item in usable if item.sample.digest not in learned]

    def names(self, image: int) -> list[str]:
        return [self.dataset.classes[label] for label in self.samples[image].labels]

    def index(self, file: str) -> int:
        if file not in self.files:
            raise WslVizError(f"{file}: {self.dataset.name} has no such image.")
        return self.files.index(file)

    def without(self, indices: Collection[int]) -> Self:
        kept = replace(self, items=tuple(item for index, item in enumerate(self.items) if index not in indices))
        if not kept.examined:
            raise WslVizError(f"No image of {self.dataset.name} ({self.split}) can be read any more.")
        return kept

    def corrected(self, corrections: Sequence[Correction]) -> Self:
        """Apply the relabellings and the exclusions."""
        items = list(self.items)
        for one in corrections:
            if isinstance(one, Exclude | Relabel):
                item = items[index := self.index(one.file)]
                changes: dict = {"excluded": True} if isinstance(one, Exclude) else {"sample": self._relabel(item, one)}
                items[index] = replace(item, **changes)
        return replace(self, items=tuple(items))

    def labels_table(self) -> str:
        """CSV, with a row for each image that is not excluded. Paths are absolute, so it can be saved anywhere."""
        dataset, items = self.dataset, [item for item in self.items if not item.excluded]
        names = dict(zip(map(id, self.items), self.files, strict=True))
        files, items = zip(*((str(one.path), item) for item in items for one in item.sample.images), strict=True)  # type: ignore[assignment]
        truth, columns = targets([item.sample for item in items], len(dataset.classes)), {"file": list(files)}
        if dataset.bag_by:  # for --bag-by bag
            columns["bag"] = [names[id(item)] for item in items]
        if list(dataset.splits) != [UNSPLIT]:
            splits = {sample.path: split for split, samples in reversed(dataset.splits.items()) for sample in samples}
            columns["split"] = [one.split if one.split in dataset.splits else splits[one.sample.path] for one in items]
        if self.one_label:
            titles, cells = ["label"], [[dataset.classes[label]] for label in truth.argmax(axis=1)]
        else:
            titles, cells = [*dataset.classes], [[flag if flag >= 0 else "?" for flag in row] for row in truth.tolist()]
            if self.normal_class:  # without it, training could not tell that these images are normal
                titles.append(self.normal_class)
                cells = [[*row, int(not any(row))] for row in cells]
        rows = ([*start, *rest] for start, rest in zip(zip(*columns.values(), strict=True), cells, strict=True))
        return csv_text([[*columns, *titles], *rows])

    @property
    def one_label(self) -> bool:
        """Whether an image's label is one name, and not a list of them."""
        return not self.dataset.multi_label

    def _relabel(self, item: AuditImage, new: Relabel) -> Sample:
        classes, data = self.dataset.classes, self.dataset.name
        names = () if new.names == (self.normal_class,) else new.names
        if unknown := [name for name in names if name not in classes]:
            raise WslVizError(f"{data} has no class {unknown[0]!r}.")
        if len(new.names) != 1 and self.one_label:
            raise WslVizError(f"An image of {data} has one label, and {len(new.names)} were given for {new.file}.")
        labels = tuple(sorted(set(map(classes.index, names))))
        return replace(item.sample, labels=labels, ignored=tuple(sorted(set(item.sample.ignored) - set(labels))))


def each_image(
    work: Callable[[int], Result], images: Sequence[int], stage: str = "", progress: Progress = SILENT
) -> Iterator[Result]:
    """`work(image)` for each one, in order, computed in parallel."""
    for number, batch in enumerate(parallel_map(lambda batch: list(map(work, batch)), images, BATCH), 1):
        yield from batch
        progress.step(stage, min(number * BATCH, len(images)), len(images))
