"""Training as a background job."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from wsl_viz.data.options import Reading
from wsl_viz.data.reading import read_dataset
from wsl_viz.errors import WslVizError
from wsl_viz.models.catalog import model_folder
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model
from wsl_viz.models.weights import weights_digest
from wsl_viz.progress import Progress
from wsl_viz.training.train import RECEIPT, train


def run(params: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    if (model := _already_stored(params["name"], folder)) is None:
        dataset = read_dataset(params["data"], progress, Reading(**params.get("reading", {})))
        model = train(dataset, params["name"], progress=progress, workdir=folder, **params["options"])
    shutil.rmtree(folder / "checkpoints", ignore_errors=True)
    return {
        "model": model.name,
        **model.config.model_dump(include={"scores", "scored_on", "baseline", "cautions", "choices"}),
    }


def _already_stored(name: str, folder: Path) -> Model | None:
    """The model, if the job was stopped between storing it and recording that."""
    with suppress(WslVizError, OSError):
        if (folder / RECEIPT).read_text() == weights_digest(model_folder(name)):
            return load_model(name)
    return None
