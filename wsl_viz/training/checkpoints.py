"""Keeping a gradient descent's state, so that only the same run on the same images takes it up."""

import hashlib
import io
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from wsl_viz.data.dataset import targets
from wsl_viz.progress import Progress
from wsl_viz.storage import write_file
from wsl_viz.training.images import TrainingImages
from wsl_viz.training.settings import LEARNING_RATE, SIZE, TrainSettings

FORMAT = 1
# The first release named a checkpoint by these settings and by the images' paths.
_FIRST_SETTINGS = {
    "backbone", "sizes", "split", "validation", "pooling", "k_plus", "k_minus", "alpha", "beta", "maps", "pool_first",
    "loss", "epochs", "learning_rate", "batch_size", "fine_tune", "solver", "region_scales", "crops", "svm_c",
    "patches", "description", "seed",
}  # fmt: skip


@dataclass(frozen=True)
class Checkpoints:
    """Where one run's stages are kept, if anywhere."""

    workdir: Path | None
    run: str

    def path(self, stage: str) -> Path | None:
        return self.workdir and self.workdir / "checkpoints" / f"{stage} {self.run}.pt"

    @classmethod
    def of(cls, workdir: Path | None, settings: TrainSettings, images: TrainingImages, weights: str) -> "Checkpoints":
        """`weights` identifies the backbone, and any model to start from."""
        content = settings.model_dump_json() + weights
        content += "".join(sample.digest + "".join(map(repr, sample.marks)) for sample in images.samples)
        return cls(workdir, _name(content + str(images.groups.ids.tolist()), images.targets))


NO_CHECKPOINTS = Checkpoints(None, "")


def first_release_run(
    workdir: Path | None, settings: TrainSettings, images: TrainingImages, progress: Progress
) -> tuple[TrainSettings, Checkpoints] | None:
    """A run that the first release left in `workdir`, with the settings that go on as it did.

    Its name says nothing of the images' content, so it counts only if no image or folder has changed since.
    """
    samples = images.samples + images.reserved
    paths, labels = [sample.path for sample in samples], targets(samples, len(images.dataset.classes))
    then = {"sizes": settings.sizes or (SIZE,), "pooling": settings.pooling or "wildcat"}
    run = _name(
        settings.model_copy(update=then).model_dump_json(include=_FIRST_SETTINGS) + "".join(map(str, paths)), labels
    )
    # A network that was tuned then has seen the images that are held out now.
    if (
        workdir is None
        or images.normal
        or settings.fine_tune
        or not (found := list((workdir / "checkpoints").glob(f"* {run}.pt")))
    ):
        return None
    root = Path(os.path.commonpath(paths))
    places = {place for path in paths for place in (path, *path.parents) if place.is_relative_to(root)}
    if max(place.stat().st_mtime for place in places) > min(file.stat().st_mtime for file in found):
        progress.warn("The images may have changed since the checkpoints were written, so training starts again.")
        return None
    as_then = {"keep_aspect": False, "learning_rate": settings.learning_rate or LEARNING_RATE}
    return settings.model_copy(update=then | as_then), Checkpoints(workdir, run)


def save_checkpoint(path: Path, epoch: int, parts: dict[str, Any]) -> None:
    content = io.BytesIO()  # writing to a file itself, torch hides a full disk behind a RuntimeError
    torch.save({"format": FORMAT, "epoch": epoch, **{name: part.state_dict() for name, part in parts.items()}}, content)
    write_file(path, content.getbuffer())


def restore(path: Path | None, parts: dict[str, Any], progress: Progress) -> int:
    """Load a checkpoint into `parts`, if there is a sound one, and return how many epochs it had finished."""
    if path is None or not path.exists():
        return 0
    try:
        with zipfile.ZipFile(path) as archive:  # torch writes a checksum for each part, and never reads it
            if archive.testzip():
                raise zipfile.BadZipFile
        state = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # torch raises whatever its zip and pickle readers do
        progress.warn(f"The checkpoint {path.name} is damaged, so this stage starts again.")
        return 0
    if state.get("format") != FORMAT:
        progress.warn(f"The checkpoint {path.name} is from another version, so this stage starts again.")
        return 0
    for name, part in parts.items():
        if state[name]:  # a scaler has no state where it is not used, which is everywhere but on CUDA
            part.load_state_dict(state[name])
    return int(state["epoch"])


def _name(content: str, labels: np.ndarray) -> str:
    return hashlib.sha256(content.encode(errors="replace") + labels.tobytes()).hexdigest()[:12]
