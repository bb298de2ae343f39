"""Labelling a folder as a background job."""

import shutil
from pathlib import Path
from typing import Any

from wsl_viz.errors import WslVizError
from wsl_viz.exports.bag_results import BAGS
from wsl_viz.exports.explanation_set import ExplainOptions, explain_files
from wsl_viz.exports.label_set import label_files
from wsl_viz.exports.results import OBJECTS, RESULTS, Batch, table_rows
from wsl_viz.limits import MAX_PHONE_PIXELS
from wsl_viz.models.store import load_model
from wsl_viz.progress import Progress
from wsl_viz.storage import MANIFEST

ARCHIVE = "labels.zip"


def run(params: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    """Leaves the set as a zip in `folder`, and its two tables beside that. Numbers give only tables."""
    model, out = load_model(params["model"]).tiled(params.get("tile")), folder / "labels"
    shutil.rmtree(out, ignore_errors=True)  # what a stopped run left may be of a model that was retrained since
    batch = Batch(model, progress.warn, progress, level=params["level"], ordinary_pixels=MAX_PHONE_PIXELS)
    paths, is_set = [Path(params["images"]).expanduser()], batch.format.makes_sets
    counts = label_files(batch, paths, out, params.get("with_images", False)) if is_set else _tables(batch, paths, out)
    if not counts["images"]:
        raise WslVizError(f"{params['images']}: no image could be read.")
    if is_set:
        progress.step("Packing", 0, 0)
        (out / MANIFEST).unlink()  # it tells where the images lie on this computer
        shutil.make_archive(str((folder / ARCHIVE).with_suffix("")), "zip", out)
    for table in (RESULTS, OBJECTS, BAGS):
        if (out / table).is_file():
            (out / table).replace(folder / table)
    shutil.rmtree(out)
    return counts


def _tables(batch: Batch, paths: list[Path], out: Path) -> dict[str, Any]:
    explain_files(batch, paths, out, ExplainOptions(figure=False, mask=False))
    counts = {"images": sum(not row["error"] for row in table_rows(out / RESULTS))}
    return counts | ({"objects": sum(1 for _ in table_rows(out / OBJECTS))} if (out / OBJECTS).is_file() else {})
