"""An evaluation as a background job. A resumed one finds its features in the cache."""

from pathlib import Path
from typing import Any

from wsl_viz.data.options import Reading
from wsl_viz.evaluation.class_map import read_for
from wsl_viz.evaluation.evaluate import evaluate
from wsl_viz.models.store import load_model
from wsl_viz.progress import Progress


def run(params: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    model = load_model(params["model"])
    dataset = read_for(model, params["data"], progress, Reading(**params.get("reading", {})))
    options = {name: params[name] for name in ("split", "tile", "level", "points") if name in params}
    report = evaluate(dataset, model, progress=progress, **options)
    report.save(folder)
    return report.figures
