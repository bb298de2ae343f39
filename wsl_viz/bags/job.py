"""The background job behind the Bags page: cross-validate, then train each method on all the bags."""

import shutil
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from wsl_viz.bags.bagset import BagSet
from wsl_viz.bags.columns import ALL, Columns
from wsl_viz.bags.model import save_model, train_model
from wsl_viz.bags.readers import read_bags
from wsl_viz.bags.recipes import Recipe
from wsl_viz.bags.validation import cross_validate, prediction_rows, reporting_warnings
from wsl_viz.data.tables import csv_text
from wsl_viz.progress import Progress
from wsl_viz.storage import home, write_file

FORMAT = 1
PREDICTIONS = "predictions.csv"
_DATA = "bags"


class BagsJobParams(BaseModel):
    """A job's `params`. `upload` comes from `stage_upload`, and `name` is the file's own."""

    upload: uuid.UUID
    name: str
    columns: Columns = Columns()
    screened: bool = False  # jobs that were stored before features were screened keep them all
    positive: str | None = None
    recipes: list[Recipe]
    folds: int | None = None
    repeats: int = 1
    seed: int = 0


def stage_upload(data: bytes) -> uuid.UUID:
    """Keep a file until its job starts, which moves it into the job's folder."""
    upload = uuid.uuid4()
    write_file(_staged(upload), data)
    return upload


def run(params: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    request = BagsJobParams.model_validate(params)
    if not (folder / _DATA).exists():
        shutil.move(_staged(request.upload), folder / _DATA)
    data = job_bags(request, folder)
    for warning in data.warnings:
        progress.warn(warning)
    settings = request.folds, request.repeats, request.seed
    results = cross_validate(data, request.recipes, *settings, progress, checkpoints=folder / "folds")
    write_file(folder / PREDICTIONS, csv_text(prediction_rows(results)).encode())
    for index, recipe in enumerate(request.recipes):
        progress.step("Training on all the bags", index, len(request.recipes))
        if not model_path(folder, index).exists():
            with reporting_warnings(progress):
                save_model(train_model(data, recipe, request.seed), model_path(folder, index))
    return {"format": FORMAT, "summary": data.summary(), "methods": [result.figures() for result in results]}


def job_bags(request: BagsJobParams, folder: Path) -> BagSet:
    columns = request.columns if request.screened else replace(request.columns, keep=[ALL])
    return read_bags(folder / _DATA, request.name, columns, request.positive)


def model_path(folder: Path, index: int) -> Path:
    return folder / f"model-{index}.safetensors"


def _staged(upload: uuid.UUID) -> Path:
    return home() / "bag-uploads" / upload.hex
