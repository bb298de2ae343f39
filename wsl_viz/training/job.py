"""Training as a background job."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from wsl_viz.errors import WslVizError
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model
from wsl_viz.progress import Progress
from wsl_viz.training.train import RECEIPT, train, weights_digest


def run(params: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    model = _already_stored(params["name"], folder) or train(
        params["data"], params["name"], progress=progress, workdir=folder, **params["options"]
    )
    shutil.rmtree(folder / "checkpoints", ignore_errors=True)
    return {"model": model.name, "scores": model.config.scores, "scored_on": model.config.scored_on}


def _already_stored(name: str, folder: Path) -> Model | None:
    """The model, if the job was stopped between storing it and recording that."""
    with suppress(WslVizError, OSError):
        if (folder / RECEIPT).read_text() == weights_digest((model := load_model(name)).folder):
            return model
    return None
