"""Retraining a head for each of a study's settings, on cached features. A resumed job keeps the finished heads."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from wsl_viz.data.dataset import Sample
from wsl_viz.data.options import Reading
from wsl_viz.data.reading import read_dataset
from wsl_viz.encoders.devices import pick_device
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.places import peak_hits, true_boxes
from wsl_viz.evaluation.study import Study, load_study, variants
from wsl_viz.metrics import ranking_figures
from wsl_viz.models.head import Head
from wsl_viz.progress import Progress
from wsl_viz.training.problem import Problem
from wsl_viz.training.run import Run
from wsl_viz.training.settings import LEARNING_RATE, train_settings
from wsl_viz.training.team import Team


def run(params: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    """`params` holds `data`, `parts`, the `options` of training that every head shares, and more of its `encoder`."""
    # Some heads can only be fitted by gradient descent, so all are, to compare like with like.
    options = {"learning_rate": LEARNING_RATE} | params["options"]
    settings = train_settings(**options)
    dataset = read_dataset(params["data"], progress, Reading(**params.get("reading", {})))
    planned = Run.plan(dataset, settings, Team(pick_device()), progress, folder)
    encoder = replace(planned.encoders[0], **params.get("encoder", {}))
    planned, [encodings] = replace(planned, encoders=(encoder,)).encoded()
    images, regions = planned.images, encodings[0].grid.regions
    if not images.validation:
        raise WslVizError(f"{dataset.name}: there are too few images to set any aside for scoring.")
    study = load_study(folder) or Study(
        description=f"{Path(settings.backbone).name} at {encodings.encoder}, trained on {len(images.training):,} "
        f"images of {dataset.name} and scored on {len(images.validation):,} others",
        variants=[one for part in params["parts"] for one in variants(part, settings.chosen_pooling(), regions)],
    )
    training, validation = (images.problem(encodings).part(part) for part in (images.learned, images.scored))
    for number, variant in enumerate(study.variants, 1):
        variant.figures = next((one.figures for one in study.variants if one.options == variant.options), {})
        if not variant.figures:
            stage, varied = (
                f"Training head {number} of {len(study.variants)}",
                train_settings(**options | variant.options),
            )
            *_, last = replace(planned, settings=varied).fitting(training, stage)
            variant.figures = _figures(last.head, validation, images.validation)
        study.save(folder)
    shutil.rmtree(folder / "checkpoints", ignore_errors=True)
    return {"heads": len(study.variants)}


def _figures(head: Head, validation: Problem, samples: Sequence[Sample]) -> dict[str, float]:
    """The scores on the validation images and, with M above 1, the mean correlation between a true class's maps."""
    count, hits, correlations = head.weight.shape[1], np.zeros(validation.targets.shape, dtype=bool), []
    for row, (sample, encoding) in enumerate(zip(samples, validation.encodings, strict=True)):
        for label in sample.labels:
            layer = head.layer_maps(encoding.regions, label)
            hits[row, label] = peak_hits(layer.mean(dim=0).numpy(), encoding.grid, true_boxes(sample, label))
            if count > 1 and (matrix := layer.double().corrcoef()).isfinite().all():
                correlations.append(float(matrix.sum() - count) / (count * (count - 1)))
    boxed = np.array([sample.boxes is not None for sample in samples])
    figures = ranking_figures(validation.scores(head).numpy(), validation.targets, validation.multi_label, boxed, hits)
    return figures | ({"map_correlation": float(np.mean(correlations))} if correlations else {})
