"""What to label next: the picks from a folder of unlabelled images, and their table."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import torch

from wsl_viz.active.selection import check_single_images, embedding, select
from wsl_viz.data.added_labels import BETWEEN
from wsl_viz.data.dataset import Sample
from wsl_viz.data.files import absolute, storable
from wsl_viz.data.images import content_digest
from wsl_viz.data.tables import csv_text, read_table
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.batch import find_images
from wsl_viz.models.model import Model
from wsl_viz.progress import SILENT, Progress, Redirected

COLUMNS = ("file", "label", "guess", "probability", "uncertainty", "rank", "folder")


@dataclass(frozen=True)
class Pick:
    sample: Sample
    file: str  # within the pool
    guess: tuple[str, ...]  # the classes that the model sees, or its name for none
    probability: float
    uncertainty: float  # from 0 to 1


def suggest(
    model: Model, pool: Path, count: int, progress: Progress = SILENT, fail: Callable[[str], None] | None = None
) -> list[Pick]:
    """Pick `count` images to label, the most useful first. An unreadable file goes to `fail`, or is a warning."""
    check_single_images(model)
    fail = fail or progress.warn
    skipping = Redirected(progress, lambda message: (fail if message.startswith("Skipped") else progress.warn)(message))
    samples = _unlabelled(model, pool := absolute(pool), progress, fail)
    model = model.encoding_with(rounded=True)  # as training stores them, so the next round encodes nothing
    model.backbone(progress)
    scales = [StoredEncodings(encoder, samples, skipping) for encoder in model.encoders]
    failed = {image for encodings in scales for image in encodings.fill_if_it_fits()}
    picks, embeddings = [], []
    for image, sample in enumerate(samples):
        progress.step("Scoring", image + 1, len(samples))
        if image in failed:
            continue
        try:
            prediction = model.predict([encodings[image] for encodings in scales])
        except WslVizError as error:  # the cache was too small, so it is read only now
            fail(str(error))
            continue
        # One fault often passes several classes' threshold, and class folders take one label for it.
        present = () if model.config.normal_class else prediction.present
        guess = tuple(model.classes[label] for label in present) or (prediction.answer,)
        uncertainty = float(model.task.uncertainty(prediction.scores[None])[0])
        file = storable(sample.path.relative_to(pool).as_posix())
        picks.append(Pick(sample, file, guess, prediction.answer_probability, uncertainty))
        embeddings.append(embedding(prediction))
    if not picks:
        raise WslVizError(f"{pool}: none of its images can be read.")
    chosen = select(torch.stack(embeddings), torch.tensor([pick.uncertainty for pick in picks]), count)
    return [picks[index] for index in chosen]


def picks_table(picks: Sequence[Pick], pool: Path) -> str:
    """CSV with an empty `label` to fill in, which `train(add=...)` reads."""
    folder = str(absolute(pool))
    rows: Iterable[list[object]] = (
        [one.file, "", BETWEEN.join(one.guess), round(one.probability, 3), round(one.uncertainty, 3), rank, folder]
        for rank, one in enumerate(picks, 1)
    )
    return storable(csv_text([COLUMNS, *rows]))


def check_replaceable(path: Path) -> None:
    """Refuse to overwrite anything but a table of picks with no labels filled in."""
    if path.exists() and (path.is_dir() or path.stat().st_size):
        with suppress(WslVizError):
            table = read_table(path).with_header()
            if table.header == COLUMNS and not any(table.cells[:, COLUMNS.index("label")].tolist()):
                return
        raise WslVizError(
            f"{path}: this file exists, and overwriting it could lose labels or other data; choose another name."
        )


def _unlabelled(model: Model, pool: Path, progress: Progress, fail: Callable[[str], None]) -> list[Sample]:
    """The pool's images, without repeated files or those that the model has learned from."""
    if not os.path.isdir(pool):  # noqa: PTH112
        raise WslVizError(f"{pool}: no such folder.")
    faults, samples = list[str](), dict[str, Sample]()
    paths = find_images([pool], Path(os.devnull), faults.append)
    if not paths:
        raise WslVizError(faults[0])
    for done, path in enumerate(paths, 1):
        progress.step("Reading the pool", done, len(paths))
        try:
            digest = content_digest(path.read_bytes())
            samples.setdefault(digest, Sample(path, (), digest=digest))
        except OSError as error:
            faults.append(f"{path}: {error.strerror}.")
    for fault in faults:
        fail(fault)
    new = [sample for sample in samples.values() if not (model.seen and model.seen.has_learned(sample))]
    if samples and not new:
        raise WslVizError(f"{pool}: {model.name} has already learned from every image in it.")
    if len(new) < len(samples):
        progress.warn(f"Left out the images that {model.name} has already learned from: {len(samples) - len(new):,}.")
    return new
