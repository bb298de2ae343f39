"""Table 4.2: MANTRA and LSSVM on the same windows of 15-Scene, and on the same random splits."""

import time
from functools import cache, partial
from pathlib import Path

import numpy as np

from wsl_viz.data.dataset import Dataset, Sample
from wsl_viz.data.reading import read_dataset
from wsl_viz.encoders.encoding import pool_windows
from wsl_viz.errors import WslVizError
from wsl_viz.progress import Progress
from wsl_viz.reproduce.experiments import Experiment, Options
from wsl_viz.reproduce.features import contents, encoded, network_name, square_encoder
from wsl_viz.reproduce.fits import Fit, Fitter, digest
from wsl_viz.reproduce.results import Column, Measured, cells_of
from wsl_viz.svm import LSSVM, MANTRA

BACKBONE, SIZE = "dinov2-small", 224
USUAL_C = 1000.0  # large, as in the thesis, whose own 100,000 takes far longer
TRAINING_IMAGES, TRAINING_SHARE = 100, 2 / 3  # of each class: the thesis's number, or this share of a small copy
CLASSES = 15
SOLVERS = {"lssvm": LSSVM, "mantra": MANTRA}
COLUMNS = [
    Column(name="accuracy", title="Accuracy"),
    Column(name="seconds", title="Training time, s", digits=0, plotted=False),
]


def measure(experiment: Experiment, folder: Path, options: Options, fitter: Fitter) -> Measured:
    progress, C = fitter.progress, USUAL_C if options.C is None else options.C
    if not 0 < C < np.inf:
        raise WslVizError(f"C must be a number above 0, not {C:g}.")
    dataset = read_dataset(folder, progress)
    _labels(dataset, dataset.samples)
    for warning in dataset.warnings:
        progress.warn(warning)
    encodings = encoded(square_encoder(options, BACKBONE, SIZE, progress), dataset.samples, progress)
    labels = _labels(dataset, encodings.samples)

    @cache
    def bags(region_scale: float) -> np.ndarray:
        return np.stack([pool_windows(one, region_scale).regions.numpy() for one in encodings])

    def fit(seed: int, _: Progress, solver: str, region_scale: float) -> dict[str, float]:
        chosen, regions = training_images(labels, seed), bags(region_scale)
        start = time.process_time()
        model = SOLVERS[solver](C=C).fit(regions[chosen], labels[chosen])
        seconds = time.process_time() - start
        return {
            "accuracy": 100 * float(np.mean(model.predict(regions[~chosen]) == labels[~chosen])),
            "seconds": seconds,
        }

    data = digest(contents(encodings), C, TRAINING_IMAGES, TRAINING_SHARE)
    fits = {row.title: Fit(digest(data, row.settings), partial(fit, **row.settings)) for row in experiment.rows}
    figures = {title: [one.figures for one in outcomes] for title, outcomes in fitter(fits).items()}
    count = int(training_images(labels, 0).sum())
    protocol = {
        "Images": f"{count:,} to train on and {len(labels) - count:,} to score",
        "Network": f"{network_name(encodings.encoder)} at {encodings.encoder.size} px, frozen",
        "Regions": "the same windows, each the mean of a part of the whole image's feature map",
        "C": f"{C:,g}",
        "Rows": "also a linear SVM on the whole image's mean feature",
    }
    notes = [
        "A seed draws a new random split of all the images.",
        "Times are processor seconds. The thesis's are from another machine.",
    ]
    if (classes := len(set(labels))) != CLASSES:
        notes.append(f"There are {classes} classes and not {CLASSES}, so accuracy is not comparable with the thesis's.")
    return Measured(COLUMNS, cells_of(experiment.rows, COLUMNS, figures), protocol, notes)


def training_images(labels: np.ndarray, seed: int) -> np.ndarray:
    """Whether each image is trained on."""
    random, chosen = np.random.default_rng(seed), np.zeros(len(labels), dtype=bool)
    for label in np.unique(labels):
        members = random.permutation(np.flatnonzero(labels == label))
        chosen[members[: min(TRAINING_IMAGES, round(TRAINING_SHARE * len(members)))]] = True
    return chosen


def _labels(dataset: Dataset, samples: list[Sample]) -> np.ndarray:
    if dataset.target or any(len(sample.labels) != 1 for sample in samples):
        raise WslVizError(f"{dataset.name}: Table 4.2 needs one class for each image, as in 15-Scene's folders.")
    labels = np.array([sample.labels[0] for sample in samples], dtype=int)
    if (np.bincount(labels) >= 2).sum() < 2:
        raise WslVizError(f"{dataset.name}: too few images; Table 4.2 needs two classes with two images each.")
    return labels
