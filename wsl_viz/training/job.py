"""Training as a background job."""

import shutil
from pathlib import Path
from typing import Any

from wsl_viz.progress import Progress
from wsl_viz.training.train import train


def run(params: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    model = train(params["data"], params["name"], progress=progress, workdir=folder, **params["options"])
    shutil.rmtree(folder / "checkpoints", ignore_errors=True)
    return {"model": model.name, "scores": model.config.scores, "scored_on": model.config.scored_on}
