"""Training as a background job."""

import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from wsl_viz.data.options import Reading
from wsl_viz.data.reading import read_dataset
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.hub import is_on_disk
from wsl_viz.errors import WslVizError
from wsl_viz.models.catalog import model_folder
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model, write_model
from wsl_viz.models.weights import weights_digest
from wsl_viz.progress import Progress
from wsl_viz.storage import replacing_folder
from wsl_viz.training.settings import TrainSettings
from wsl_viz.training.train import RECEIPT, train

DRAFT = "draft"  # in the job's folder: the best model so far, for a user who stops the job
_REPORTED = {"scores", "interval", "scored_on", "baseline", "groups", "suspects", "cautions", "choices"}


def run(params: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    if (model := _already_stored(params["name"], folder)) is None:
        reading = Reading(**params.get("reading", {}) | {"group_by": params["options"].get("group_by")})
        dataset, keep = read_dataset(params["data"], progress, reading), partial(_write_draft, folder / DRAFT)
        model = train(dataset, params["name"], progress=progress, workdir=folder, on_draft=keep, **params["options"])
    shutil.rmtree(folder / DRAFT, ignore_errors=True)
    shutil.rmtree(folder / "checkpoints", ignore_errors=True)
    return job_result(model)


def preload() -> None:
    """For a worker that is started ahead of its job. A fault is left for the job to meet and report."""
    with suppress(WslVizError, OSError):
        if is_on_disk(backbone := TrainSettings().backbone):
            _ = Encoder(backbone).load().network  # which is read on first use


def job_result(model: Model) -> dict[str, Any]:
    return {"model": model.name, **model.config.model_dump(include=_REPORTED)}


def _write_draft(folder: Path, model: Model) -> None:
    with replacing_folder(folder) as temporary:
        write_model(temporary, model)


def _already_stored(name: str, folder: Path) -> Model | None:
    """The model, if the job was stopped between storing it and recording that."""
    with suppress(WslVizError, OSError):
        if (folder / RECEIPT).read_text() == weights_digest(model_folder(name)):
            return load_model(name)
    return None
