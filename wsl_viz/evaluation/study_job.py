"""Retraining a head for each of a study's settings, on cached features. A resumed job keeps the finished heads."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from wsl_viz.data.dataset import Sample, targets
from wsl_viz.data.options import Reading
from wsl_viz.data.reading import read_dataset
from wsl_viz.encoders.devices import pick_device
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.localisation_metrics import peak_hits, true_boxes
from wsl_viz.evaluation.study import Study, load_study, variants
from wsl_viz.evidence.modalities import mean_correlation
from wsl_viz.metrics import localization
from wsl_viz.models.head import Head
from wsl_viz.progress import Progress
from wsl_viz.training.distributed import DistributedContext
from wsl_viz.training.fit import fit_heads
from wsl_viz.training.images import TrainingImages
from wsl_viz.training.objective import Problem
from wsl_viz.training.run import Run
from wsl_viz.training.settings import LEARNING_RATE, train_settings


def run(params: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    """`params` holds `data`, `parts`, the `options` of training that every head shares, and more of its `encoder`."""
    # Some heads can only be fitted by gradient descent, so all are, to compare like with like.
    options = {"learning_rate": LEARNING_RATE} | params["options"]
    settings = train_settings(**options | {"normal_class": ""})
    dataset = read_dataset(params["data"], progress, Reading(**params.get("reading", {})))
    if dataset.target:
        raise WslVizError(f"{dataset.name}: its labels are {dataset.target}s, and a study needs classes.")
    if dataset.bag_by:
        raise WslVizError(f"{dataset.name}: a study needs a label for each image, and these are in bags.")
    # Every head is scored on the same images, which are never the data's test split.
    images = TrainingImages.of(dataset, settings, progress)
    images = replace(images, normal=None, sets_aside=images.reserved != images.dataset.splits.get("val"))
    planned = Run.plan(images, settings, DistributedContext(pick_device()), progress, folder)
    encoder = replace(planned.encoders[0], **params.get("encoder", {}))
    planned, scales = replace(planned, encoders=(encoder,)).encoded()
    planned, [encodings] = planned.grouped(scales)
    images, regions = planned.images, encodings[0].grid.regions
    failed = (held := StoredEncodings(encoder, images.reserved, progress)).fill()
    if not (held := held.part([index for index in range(len(held)) if index not in failed])):
        raise WslVizError(f"{dataset.name}: there are too few images to hold any out for scoring.")
    study = load_study(folder) or Study(
        description=f"{Path(settings.backbone).name} at {encodings.encoder}, trained on {len(images.samples):,} "
        f"images of {dataset.name} and scored on {len(held):,} others",
        variants=[one for part in params["parts"] for one in variants(part, settings.chosen_pooling(), regions)],
    )
    training, validation = (
        images.problem(encodings),
        Problem(held, targets(held.samples, len(dataset.classes)), images.task),
    )
    for number, variant in enumerate(study.variants, 1):
        variant.figures = next((one.figures for one in study.variants if one.options == variant.options), {})
        if not variant.figures:
            stage, varied = (
                f" head {number} of {len(study.variants)}",
                train_settings(**options | variant.options),
            )
            *_, last = fit_heads(training, [np.arange(len(training))], varied, progress, stage, planned.checkpoints)
            variant.figures = head_figures(last.heads[0], validation, held.samples)
        study.save(folder)
    shutil.rmtree(folder / "checkpoints", ignore_errors=True)
    return {"heads": len(study.variants)}


def head_figures(head: Head, validation: Problem, samples: Sequence[Sample]) -> dict[str, float]:
    """The scores on the validation images and, with M above 1, the mean correlation between a true class's maps."""
    hits = np.zeros(validation.targets.shape, dtype=bool)
    correlations = []
    for row, (sample, encoding) in enumerate(zip(samples, validation.encodings, strict=True)):
        for label in sample.labels:
            layer = head.layer_maps(encoding.regions, label)
            hits[row, label] = peak_hits(layer.mean(dim=0).numpy(), encoding.grid, true_boxes(sample, label))
            if (correlation := mean_correlation(layer.double().numpy())) is not None:
                correlations.append(correlation)
    boxed = np.array([sample.boxes is not None for sample in samples])
    scores, targets = validation.scores(head).numpy(), validation.targets
    figures = dict([validation.task.headline(scores, targets)]) | localization(scores, targets, boxed, hits)
    return figures | ({"map_correlation": float(np.mean(correlations))} if correlations else {})
