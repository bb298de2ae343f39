"""Labelling a folder as a background job."""

import shutil
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from wsl_viz.encoders.sam import load_sam
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.batch import explain_all, find_images
from wsl_viz.exports.labelling import Labelled, label_image, write_labels
from wsl_viz.exports.results import OBJECTS, RESULTS
from wsl_viz.masks.levels import SAM
from wsl_viz.models.store import load_model
from wsl_viz.progress import Progress

ARCHIVE = "labels.zip"


def run(params: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    """Leaves the set as a zip in `folder`, and its two tables beside that."""
    model, out = load_model(params["model"]).tiled(params.get("tile")), folder / "labels"
    names = find_images([Path(params["images"]).expanduser()], out, progress.warn)
    verdicts: Counter[str] = Counter()
    if params["level"] == SAM:
        load_sam(model.device, progress)

    def labelled() -> Iterator[Labelled]:
        for one in explain_all(model, names, partial(label_image, level=params["level"]), progress, progress.warn):
            verdicts[one.result["verdict"]] += 1
            yield one

    counts = write_labels(model, labelled(), out, params["level"], progress, params.get("with_images", False))
    if not counts["images"]:
        raise WslVizError(f"{params['images']}: no image could be read.")
    progress.step("Packing", 0, 0)
    shutil.make_archive(str((folder / ARCHIVE).with_suffix("")), "zip", out)
    for table in (RESULTS, OBJECTS):
        (out / table).replace(folder / table)
    shutil.rmtree(out)
    return counts | {"verdicts": dict(verdicts.most_common())}
