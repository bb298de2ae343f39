"""Which images an audit examines, learns from and scores on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from wsl_viz.data.dataset import Dataset, Sample
from wsl_viz.data.files import storable
from wsl_viz.data.splits import VALIDATION_SHARE, Samples, hold_out, named_training_split, training_split
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.held_out import HELD_OUT, held_out_images, images_to_score
from wsl_viz.models.model import Model


@dataclass(frozen=True)
class Item:
    """An image and its part in the audit. `split` is the data's own."""

    sample: Sample
    split: str
    examined: bool
    held: bool  # never learned from, so a corrected model is scored on it
    excluded: bool = False


@dataclass(frozen=True, eq=False)
class AuditImages:
    """An image is given by its index in `items`, where those of the examined split come first."""

    dataset: Dataset
    split: str
    items: tuple[Item, ...]
    familiar: bool  # the model was trained on the images that a correction learns from

    @classmethod
    def of(cls, dataset: Dataset, model: Model, split: str | None, others: bool = True) -> Self:
        """The split, by default the training one. Without `others`, only held-out images come from the rest."""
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
                    items.append(Item(sample, where, samples is examined, sample.path in held))
        learned = [item.sample for item in items if item.examined and not item.held]
        familiar = 2 * sum(map(model.seen.has_learned, learned)) > len(model.seen.learned) if model.seen else bool(own)
        return cls(dataset, name, tuple(one for one in items if others or one.examined or one.held), familiar)

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def samples(self) -> Samples:
        return tuple(item.sample for item in self.items)

    @cached_property
    def files(self) -> list[str]:
        """Relative to the data, where they lie inside it."""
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
        """Without copies of the images that are learned from."""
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

    def excluding(self, file: str) -> Self:
        index = self.index(file)
        return self._with(index, replace(self.items[index], excluded=True))

    def relabelled(self, file: str, names: Sequence[str]) -> Self:
        index, dataset = self.index(file), self.dataset
        if unknown := [name for name in names if name not in dataset.classes]:
            raise WslVizError(f"{dataset.name} has no class {unknown[0]!r}.")
        if len(names) != 1 and not dataset.multi_label:
            raise WslVizError(f"An image of {dataset.name} has one label, and {len(names)} were given for {file}.")
        labels, item = tuple(sorted({dataset.classes.index(name) for name in names})), self.items[index]
        ignored = tuple(label for label in item.sample.ignored if label not in labels)
        return self._with(index, replace(item, sample=replace(item.sample, labels=labels, ignored=ignored)))

    def _with(self, index: int, item: Item) -> Self:
        return replace(self, items=(*self.items[:index], item, *self.items[index + 1 :]))
