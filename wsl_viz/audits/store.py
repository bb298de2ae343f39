"""The corrections of each model on each data set, kept on disk. docs/audit.md gives the format."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import torch
from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError
from xxhash import xxh3_64_hexdigest

from wsl_viz.audits.audit import Audit
from wsl_viz.audits.corrections import Correction, Edit, Mute, edited
from wsl_viz.errors import WslVizError
from wsl_viz.storage import home, write_file

SAME_CONCEPT = 0.8  # the cosine of a stored centre with one of today's, at least


class StoredCorrection(BaseModel):
    """A correction with what it referred to, since concepts are numbered afresh when the data changes."""

    correction: Annotated[Correction, Field(discriminator="kind")]
    centres: list[list[float]] = []  # of a muted concept
    digest: str = ""  # of the image


class CorrectionsFile(BaseModel):
    format: Literal[1] = 1
    model: str
    data: str
    split: str
    corrections: list[StoredCorrection]


@dataclass(frozen=True)
class CorrectionStore:
    """The stored corrections of one audit. Each edit reads the file again under a lock, so tabs can share it."""

    audit: Audit

    @cached_property
    def path(self) -> Path:
        images, model = self.audit.images, self.audit.original
        key = (
            model.config.weights_sha256 or self.audit.name,
            str(images.dataset.root),
            images.dataset.name,
            images.split,
        )
        return home() / "corrections" / f"{xxh3_64_hexdigest(json.dumps(key).encode())}.json"

    def read(self) -> tuple[tuple[Correction, ...], int]:
        """The corrections, and how many more are stored for images or concepts that the data no longer has."""
        current, dormant = self._load()
        return current, len(dormant)

    def apply(self, edits: Iterable[Edit]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.with_name("lock")):
            (current, dormant), images = self._load(), self.audit.images
            entries = [*dormant, *map(self._entry, edited(current, edits))]
            stored = CorrectionsFile(
                model=self.audit.name, data=images.dataset.name, split=images.split, corrections=entries
            )
            write_file(self.path, stored.model_dump_json().encode())

    def _load(self) -> tuple[tuple[Correction, ...], list[StoredCorrection]]:
        if not self.path.exists():
            return (), []
        try:
            stored = CorrectionsFile.model_validate_json(self.path.read_bytes())
        except ValidationError as error:
            newer = any(fault["loc"] == ("format",) for fault in error.errors())
            cause = "are from a newer wsl-viz" if newer else "are damaged. Move the file away to start again"
            raise WslVizError(f"{self.path}: the stored corrections {cause}.") from error
        found = [(entry, self._today(entry)) for entry in stored.corrections]
        current = dict.fromkeys(correction for _, corrections in found for correction in corrections)
        return tuple(current), [entry for entry, corrections in found if not corrections]

    def _entry(self, correction: Correction) -> StoredCorrection:
        images, clusters = self.audit.images, self.audit.concepts.clusters
        if isinstance(correction, Mute):
            centres = clusters.centres[clusters.owners == correction.concept].double().round(decimals=4)
            return StoredCorrection(correction=correction, centres=centres.tolist())
        return StoredCorrection(correction=correction, digest=images.samples[images.index(correction.file)].digest)

    def _today(self, entry: StoredCorrection) -> list[Correction]:
        """What a stored correction means in this audit."""
        if not isinstance(entry.correction, Mute):
            return [entry.correction] if self._digests.get(entry.correction.file) == entry.digest else []
        clusters = self.audit.concepts.clusters
        if {len(centre) for centre in entry.centres} != {len(clusters.mean)}:
            return []
        cosines, nearest = (torch.tensor(entry.centres) @ clusters.centres.T).max(dim=1)
        return [Mute(concept=concept) for concept in clusters.owners[nearest[cosines >= SAME_CONCEPT]].tolist()]

    @cached_property
    def _digests(self) -> dict[str, str]:
        images = self.audit.images
        return {file: sample.digest for file, sample in zip(images.files, images.samples, strict=True)}
