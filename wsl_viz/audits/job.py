"""The long parts of an audit as a background job: encoding a set, and refitting to a large one."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from wsl_viz.audits.corrections import CORRECTIONS
from wsl_viz.audits.inputs import AuditInputs
from wsl_viz.audits.refit import refit
from wsl_viz.data.options import Reading
from wsl_viz.evaluation.class_map import read_for
from wsl_viz.models.config import read_config
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model
from wsl_viz.models.weights import WEIGHTS, read_weights, weights_bytes, weights_digest
from wsl_viz.progress import Progress
from wsl_viz.storage import write_file


def run(params: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    """Features go to the cache. Given `corrections`, the refitted heads go to `folder`."""
    original = load_model(params["model"])
    dataset = read_for(original, params["data"], progress, Reading(**params.get("reading", {})))
    inputs = AuditInputs.of(dataset, original, params["split"], progress)
    if corrections := CORRECTIONS.validate_python(params.get("corrections", ())):
        model = refit(inputs, corrections, progress)
        write_file(folder / WEIGHTS, weights_bytes(model))
        config = model.config.model_copy(update={"weights_sha256": weights_digest(folder)})
        write_file(folder / "config.json", config.model_dump_json().encode())
    return {"images": len(inputs.images)}


def refitted_by(folder: Path, original: Model) -> Model:
    """The model with the heads that the job in `folder` refitted."""
    config = read_config(folder)
    return replace(original, config=config, **read_weights(folder, config), folder=None)
