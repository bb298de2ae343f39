"""What is audited: a model, a set's images and encodings, and the concepts that corrections refer to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Self

from torch import Tensor

from wsl_viz.audits.concepts import ConceptClusters
from wsl_viz.audits.corrections import CORRECTIONS, Correction, Mute
from wsl_viz.audits.images import AuditImages
from wsl_viz.audits.predictions import model_targets
from wsl_viz.audits.traces import trace_of
from wsl_viz.data.dataset import Dataset, Sample
from wsl_viz.data.slide_sets import SLIDE_KINDS
from wsl_viz.encoders.bag_store import stored_encodings
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.class_map import dataset_for, match_classes, read_for
from wsl_viz.evaluation.held_out import HELD_OUT
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.models.store import as_model
from wsl_viz.progress import SILENT, Progress
from wsl_viz.training.supervision import as_learned


@dataclass(frozen=True, eq=False)
class AuditInputs:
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
        """Without `others`, only the split's images and the held-out ones are opened."""
        model = as_model(model)
        model.refuse_numbers("finding concepts and making corrections")
        if split != HELD_OUT and not model.config.bag_by:
            # Before the normal class is taken out, since an added image may have it as its label.
            data = as_learned(read_for(model, data, progress), model, split)
        dataset = auditable_dataset(model, data, progress)
        notes = (*dataset.warnings, *match_classes(dataset, model).warnings)
        images, model = AuditImages.of(dataset, model, split, others), with_cached_features(model, device)
        for note in notes:
            progress.warn(note)
        scales, failed = encoded(model, images.samples, progress)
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
    def earlier_corrections(self) -> tuple[Correction, ...]:
        """Those that the model's last refit made to these images. Its muted concepts are a part of its head."""
        stored = CORRECTIONS.validate_python(self.model.config.training.get("corrections", ()))
        files = set(self.images.files) if self.images.familiar else set()
        return tuple(one for one in stored if not isinstance(one, Mute) and one.file in files)

    @cached_property
    def clusters(self) -> ConceptClusters:
        return ConceptClusters.of(
            self.head, self.encodings, model_targets(self.model, self.images), self.images.examined
        )

    @cached_property
    def trace(self) -> Callable[[int], Tensor]:
        """A concept's effect on the other regions' features (`trace_of`), cached."""
        return cache(partial(trace_of, clusters=self.clusters, encodings=self.encodings.part(self.images.learned)))


def auditable_dataset(model: Model, data: str | Path | Dataset, progress: Progress) -> Dataset:
    dataset = dataset_for(model, data, progress)
    if dataset.kind in SLIDE_KINDS:
        raise WslVizError(f"{dataset.name}: an audit needs images, and these are {dataset.kind}s.")
    return dataset


def with_cached_features(model: Model, device: str | None = None) -> Model:
    """The model with the encoders that training and evaluation use, whose features are in the disk cache."""
    return model.encoding_with(device=device or model.device, rounded=True)


def encoded(model: Model, samples: Sequence[Sample], progress: Progress) -> tuple[list[StoredEncodings], set[int]]:
    """Each scale's encodings, and the images that could not be read."""
    progress.step("Loading the backbone", 0, 0)
    model.backbone(progress)
    scales = [stored_encodings(encoder, samples, progress) for encoder in model.encoders]
    return scales, {image for encodings in scales for image in encodings.fill()}


def missing_encodings(model: Model, dataset: Dataset) -> int:
    """How many passes of the backbone an audit would need."""
    samples = [image for sample in dataset.samples for image in sample.images]
    entries = {entry for encoder in model.encoders for entry in StoredEncodings(encoder, samples).entries}
    return sum(not entry.exists() for entry in entries)
