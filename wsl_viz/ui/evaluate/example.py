"""What Evaluate opens on until the user has a model: the audit's example.

Its reports and maps are stored by tools/build_examples.py, so that the page opens without a backbone.
"""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image

from wsl_viz.audits.example import example_inputs
from wsl_viz.colours import paint_highlights
from wsl_viz.data.beetles import beetles_folder
from wsl_viz.data.images import read_photo
from wsl_viz.evaluation.report import Report, load_report
from wsl_viz.examples import REPORT_MAPS, REPORTS
from wsl_viz.grid import Grid
from wsl_viz.models.model import Model
from wsl_viz.ui.common.widgets import ProgressBar

EXAMPLE = "Example: beetles"  # no stored model can have a colon in its name
STORIES = {
    "test": "This model learned spotted beetles on grass and striped ones on sand. Here the backgrounds are swapped, "
    "and it fails. Its evidence shows why.",
    "val": "Here the beetles have the same backgrounds as in training, so the score is high. But look at where the "
    "evidence lies.",
}


def example_model() -> Model:
    with ProgressBar() as bar:
        return example_inputs(bar).model


def example_report(split: str) -> Report:
    report, folder = _stored(split), beetles_folder()
    return replace(report, model=EXAMPLE, paths=[str(folder / path) for path in report.paths])


def example_evidence(report: Report, image: int, label: int) -> Image.Image:
    values = np.load(REPORTS / report.split / REPORT_MAPS)[image, label].astype(np.float32)
    photo = read_photo(Path(report.paths[image])).pixels
    return paint_highlights(photo, Grid(values.shape[0], values.shape[1], *photo.size).upsample(values, *photo.size))


@cache
def _stored(split: str) -> Report:
    return cast(Report, load_report(REPORTS / split))
