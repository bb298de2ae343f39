"""Labelling a folder as a background job."""

import shutil
from functools import partial
from pathlib import Path
from typing import Any

from wsl_viz.errors import WslVizError
from wsl_viz.evidence.batch import explain_all, find_images
from wsl_viz.exports.labelling import label_image, write_labels
from wsl_viz.models.store import load_model
from wsl_viz.progress import Progress

ARCHIVE = "labels.zip"


def run(params: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    model, out = load_model(params["model"]), folder / "labels"
    names = find_images([Path(params["images"]).expanduser()], out, progress.warn)
    results = explain_all(model, names, partial(label_image, level=params["level"]), progress, progress.warn)
    counts = write_labels(model, results, out, params["level"], progress)
    if not counts["images"]:
        raise WslVizError(f"{params['images']}: no image could be read.")
    shutil.make_archive(str((folder / ARCHIVE).with_suffix("")), "zip", out)
    shutil.rmtree(out)
    return counts
