"""What is audited: a model, a set's images and encodings, and the concepts that corrections refer to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Self

from torch import Tensor

from wsl_viz.auditing.answers import model_targets
from wsl_viz.auditing.concepts import Grouping
from wsl_viz.auditing.corrections import Correction, Exclude, Mute, Paint, Relabel
from wsl_viz.auditing.images import AuditImages
from wsl_viz.auditing.keeping import finished
from wsl_viz.auditing.refit import refit
from wsl_viz.auditing.traces import trace_of
from wsl_viz.data.dataset import Dataset
from wsl_viz.data.files import some
from wsl_viz.data.reading import read_dataset
from wsl_viz.encoders.stored import StoredEncodings
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.matching import as_the_model_sees, match_classes
from wsl_viz.models.catalog import check_new_name
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model, save_model
from wsl_viz.progress import SILENT, Progress


@dataclass(frozen=True, eq=False)
class Subject:
    model: Model
    images: AuditImages
    scales: Sequence[StoredEncodings]  # of the images, at each of the model's scales
    notes: tuple[str, ...]  # what was left out or assumed

    @classmethod
    def of(
        cls,
        data: str | Path | Dataset,
        model: str | Path | Model,
        split: str | None = None,
        progress: Progress = SILENT,
        *,
        device: str | None = None,
        others: bool = True,
    ) -> Self:
        """Without `others`, no image is opened but those of the split and the held-out ones."""
        model = model if isinstance(model, Model) else load_model(model)
        dataset = data if isinstance(data, Dataset) else read_dataset(data, progress)
        dataset = _as_seen(dataset, model)
        notes = (*dataset.warnings, *match_classes(dataset, model).warnings)
        images, model = AuditImages.of(dataset, model, split, others), as_cached(model, device)
        for note in notes:
            progress.warn(note)
        scales, failed = encoded(model, images, progress)
        kept = [image for image in range(len(images)) if image not in failed]
        return cls(model, images.without(failed), [encodings.part(kept) for encodings in scales], notes)

    @property
    def name(self) -> str:
        return self.model.name if self.model.folder else f"the {self.images.dataset.name} model"

    @property
    def head(self) -> Head:
        return self.model.heads[self.model.config.default_scale]

    @property
    def encodings(self) -> StoredEncodings:
        return self.scales[self.model.config.default_scale]

    @cached_property
    def grouping(self) -> Grouping:
        return Grouping.of(self.head, self.encodings, model_targets(self.model, self.images), self.images.examined)

    def relabelled(self, corrections: Sequence[Correction]) -> AuditImages:
        images = self.images
        for correction in corrections:
            if isinstance(correction, Relabel):
                images = images.relabelled(correction.file, correction.names)
            elif isinstance(correction, Exclude):
                images = images.excluding(correction.file)
        return images

    def refit(self, corrections: Sequence[Correction], progress: Progress = SILENT) -> Model:
        """Always from the original head, so the same corrections give the same model however they were arrived at."""
        muted, ids = {one.concept for one in corrections if isinstance(one, Mute)}, self.grouping.ids
        if unknown := sorted(muted.difference(ids)):
            raise WslVizError(f"There is no concept {unknown[0]}: those of this audit are numbered 1 to {len(ids)}.")
        if len(muted) == len(ids):
            raise WslVizError("With every concept set aside, nothing would be left to learn from.")
        paints = [one for one in corrections if isinstance(one, Paint)]
        traces = {concept: self._trace(concept) for concept in sorted(muted)}
        return refit(self.model, self.relabelled(corrections), self.scales, self.grouping, traces, paints, progress)

    @cached_property
    def _trace(self) -> Callable[[int], Tensor]:
        return cache(partial(trace_of, grouping=self.grouping, encodings=self.encodings.part(self.images.learned)))

    def refit_notes(self, refitted: Model) -> list[str]:
        notes, dataset = [], self.images.dataset
        if not self.images.familiar:
            notes.append(f"{self.name} was trained on other images: the refit stays near it, but sees only these.")
        if dropped := [name for name in self.model.classes if name not in refitted.classes]:
            notes.append(f"The corrected model no longer knows the classes that {dataset.name} lacks: {some(dropped)}.")
        return notes

    def save(self, model: Model, corrections: Sequence[Correction], name: str, progress: Progress = SILENT) -> Model:
        """Store what `refit` gave as a new model."""
        check_new_name(name)
        if not corrections:
            raise WslVizError("There is no correction to save.")
        for note in self.refit_notes(model):
            progress.warn(note)
        images = self.relabelled(corrections)
        return save_model(finished(model, self.model, images, self.scales, corrections, progress), name)


def as_cached(model: Model, device: str | None = None) -> Model:
    """The model with the encoders that training and evaluation use, whose features are in the disk cache."""
    return model.encoding_with(device=device or model.device, fast=True, rounded=True)


def encoded(model: Model, images: AuditImages, progress: Progress) -> tuple[list[StoredEncodings], set[int]]:
    """Each scale's encodings, and the images that could not be read."""
    progress.step("Loading the backbone", 0, 0)
    model.backbone(progress)
    scales = [StoredEncodings(encoder, images.samples, progress) for encoder in model.encoders]
    return scales, {image for encodings in scales for image in encodings.fill()}


def missing_encodings(model: Model, dataset: Dataset) -> int:
    """How many passes of the backbone an audit would need."""
    samples = [sample for split in dataset.splits.values() for sample in split]
    entries = {entry for encoder in model.encoders for entry in StoredEncodings(encoder, samples).entries}
    return sum(not entry.exists() for entry in entries)


def _as_seen(dataset: Dataset, model: Model) -> Dataset:
    seen = {split: as_the_model_sees(dataset, samples, model) for split, samples in dataset.splits.items()}
    return replace(next(iter(seen.values()))[0], splits={split: samples for split, (_, samples) in seen.items()})
