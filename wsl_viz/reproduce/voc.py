"""Tables 5.2 and 6.2 to 6.4: a head for each row, on one set of frozen features of PASCAL VOC."""

from functools import partial
from pathlib import Path

import numpy as np

from wsl_viz.data.dataset import Dataset, targets
from wsl_viz.data.options import Reading
from wsl_viz.data.reading import read_dataset
from wsl_viz.data.splits import VALIDATION_SHARE, Samples, hold_out, split_warnings, unseen_split
from wsl_viz.data.voc import VOC_CLASSES
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.study_job import head_figures
from wsl_viz.pooling.settings import count_of, parse_count
from wsl_viz.progress import Progress
from wsl_viz.reproduce.experiments import Experiment, K, Options, Row
from wsl_viz.reproduce.features import contents, encoded, network_name, square_encoder
from wsl_viz.reproduce.fits import Fit, Fitter, digest
from wsl_viz.reproduce.results import Column, Measured, cells_of
from wsl_viz.tasks import MultiLabel
from wsl_viz.training.fit import fit_heads
from wsl_viz.training.objective import Priors, Problem
from wsl_viz.training.settings import LEARNING_RATE, TrainSettings, train_settings

BACKBONE, SIZE = "resnet50", 448  # the family of network and the size of section 6.3.1
PRIORS = Priors(smoothness=0)  # the thesis has no such penalty, and architecture B cannot take one
COLUMNS = [
    Column(name="map", title="mAP"),
    Column(name="localization_map", title="Point localisation"),
    Column(name="map_correlation", title="Correlation of the M maps", digits=4, plotted=False),
]


def measure(experiment: Experiment, folder: Path, options: Options, fitter: Fitter) -> Measured:
    progress, k = fitter.progress, parse_count(experiment.k if options.k is None else options.k)
    if not count_of(k, 1):
        raise WslVizError("k must select at least one region.")
    settings = {row.title: _settings(row, k, options.epochs) for row in experiment.rows}
    dataset = read_dataset(folder, progress, Reading(layout="voc"))
    names, (train_samples, test_samples) = _splits(dataset)
    _check(dataset, train_samples, test_samples)
    for warning in (*dataset.warnings, *split_warnings(dataset.classes, train_samples, test_samples)):
        progress.warn(warning)
    encoder = square_encoder(options, BACKBONE, SIZE, progress)
    train, test = (encoded(encoder, samples, progress) for samples in (train_samples, test_samples))
    _check(dataset, tuple(train.samples), tuple(test.samples))
    training, scoring = (_problem(encodings, dataset) for encodings in (train, test))

    def fit(head: TrainSettings, seed: int, progress: Progress) -> dict[str, float]:
        *_, last = fit_heads(training, [np.arange(len(training))], head.model_copy(update={"seed": seed}), progress)
        return head_figures(last.heads[0], scoring, test.samples)

    data, grid = digest(contents(train), contents(test), PRIORS), train[0].grid
    schedules = {title: head.schedule(len(training), training.task) for title, head in settings.items()}
    fits = {
        title: Fit(
            digest(data, head.chosen_pooling(), head.maps, head.pool_first, schedules[title]), partial(fit, head)
        )
        for title, head in settings.items()
    }
    figures = {title: [one.figures for one in outcomes] for title, outcomes in fitter(fits).items()}
    epochs = {schedule.loss: schedule.epochs for schedule in schedules.values()}
    protocol = {
        "Images": f"trained on {names[0]} ({len(train):,}), scored on {names[1]} ({len(test):,})",
        "Network": f"{network_name(encoder)}, frozen",
        "Regions": f"{grid.rows} x {grid.columns}, at {encoder.size} px",
        "k": str(count_of(k, grid.regions)),
        "Training": f"Adam for {epochs['one-vs-all']} epochs"
        + (f" ({epochs['ap']} with the AP loss)" if "ap" in epochs else "")
        + ", with no augmentation",
    }
    notes = ["A seed sets the starting weights and the order of the batches. Every seed has the same images."]
    if sorted(map(str.lower, dataset.classes)) != list(VOC_CLASSES):
        notes.append(
            f"These {len(dataset.classes)} classes are not VOC's 20, so mAP is not comparable with the thesis's."
        )
    return Measured(COLUMNS, cells_of(experiment.rows, COLUMNS, figures), protocol, notes)


def _settings(row: Row, k: int | str, epochs: int | None) -> TrainSettings:
    """Some heads can only be fitted by gradient descent, so all are, to compare like with like."""
    changes = {name: k if value == K else value for name, value in row.settings.items()}
    return train_settings(learning_rate=LEARNING_RATE, epochs=epochs, **changes)


def _problem(encodings: StoredEncodings, dataset: Dataset) -> Problem:
    return Problem(encodings, targets(encodings.samples, len(dataset.classes)), MultiLabel(), priors=PRIORS)


def _splits(dataset: Dataset) -> tuple[tuple[str, str], tuple[Samples, Samples]]:
    """The names and images of the splits to train and to score on: the thesis's, if this copy has them."""
    splits = dataset.splits
    if "trainval" not in splits and {"train", "val"} <= splits.keys():
        splits = splits | {"trainval": tuple({one.path: one for one in splits["train"] + splits["val"]}.values())}
    for first, second in (("trainval", "test"), ("train", "test"), ("train", "val")):
        if first in splits and (unseen := unseen_split(dataset, splits[first], second)):
            return (first, second), (splits[first], unseen)
    return ("a random part of the images", "the rest"), hold_out(dataset.samples, VALIDATION_SHARE)


def _check(dataset: Dataset, train: Samples, test: Samples) -> None:
    if len({sample.labels for sample in train}) < 2 or not any(sample.labels for sample in test):
        raise WslVizError(
            f"{dataset.name}: too few images; the experiment needs two with different labels to train on, and one "
            "with an object to score."
        )
