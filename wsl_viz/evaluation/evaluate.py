"""Scoring a model on a labelled data set."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from wsl_viz import metrics
from wsl_viz.data.dataset import Dataset, Sample
from wsl_viz.data.files import some
from wsl_viz.data.images import read_photo
from wsl_viz.data.reading import read_dataset
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.held_out import images_to_score
from wsl_viz.evaluation.matching import match_classes
from wsl_viz.evaluation.places import Places
from wsl_viz.evaluation.report import Report
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import from_features
from wsl_viz.masks.levels import LEVELS
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model
from wsl_viz.pooling.functional import tails
from wsl_viz.progress import SILENT, Progress
from wsl_viz.training.regions import Regions

CHUNK = 32  # images in the feature cache at a time
LADDER = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000, 2000)
MAX_LADDER_SCORES = 2_000_000  # images times classes, past which a report keeps no ladder of k


def evaluate(
    data: str | Path | Dataset,
    model: str | Path | Model,
    *,
    split: str | None = None,
    exact: bool = False,
    device: str | None = None,
    progress: Progress = SILENT,
) -> Report:
    """Score `model` on a split of `data`: by default val, else test, else whatever there is.

    On the data that the model was trained on, the split "held-out" is the images that training set aside.
    The backbone computes in 16 bits where the processor can, as it does in training, unless `exact` is set.
    """
    model = model if isinstance(model, Model) else load_model(model)
    model = replace(model, device=device or model.device, fast=not exact)
    dataset = data if isinstance(data, Dataset) else read_dataset(data, progress)
    split, listed, seen = images_to_score(model.config, dataset, split)
    matching, notes = match_classes(dataset, model), _Notes(progress)
    # A multi-label image without a known class is still a negative for all of them.
    samples = [one for one in listed if dataset.multi_label or one.labels[0] in matching.columns]
    targets, names = matching.targets(samples), [model.classes[label] for label in matching.labels]
    if not (targets > 0).any():
        raise WslVizError(f"No image of {dataset.name} ({split}) shows a class that {model.name} knows.")
    for warning in (*dataset.warnings, *matching.warnings, *seen):
        notes.warn(warning)
    if absent := [names[column] for column in matching.columns.values() if not (targets[:, column] > 0).any()]:
        notes.warn(f"No image of this split shows these classes, so they have no AP: {some(absent, 10)}.")

    progress.step("Loading the backbone", 0, 0)
    model.backbone(progress)
    places, scores = Places(samples, matching, notes), torch.empty(targets.shape)
    for index, features in enumerate(_features(model, samples, notes)):
        evidence = from_features(model, read_photo(samples[index].path), features)
        if index == 0:
            regions = evidence.grid.regions
            counts = [*(k for k in LADDER if k < regions), regions] if targets.size <= MAX_LADDER_SCORES else []
            pooled = torch.empty(len(samples), 2, 1 + len(counts), len(names))
        scores[index] = model.own_scores(features)[matching.labels]
        pooled[index] = _tails(evidence, matching.labels, counts)
        places.add(index, evidence)
        progress.step("Evaluating", index + 1, len(samples))

    return Report(
        model=model.name,
        data=dataset.name,
        split=split,
        multi_label=dataset.multi_label,
        thresholded=dataset.multi_label and model.config.multi_label,
        classes=names,
        paths=[str(sample.path) for sample in samples],
        alpha=evidence.pooling.alpha if evidence.counts[1] else 0.0,
        counts=counts,
        levels=list(LEVELS) if places.pixels.any() else [],
        calibration_error=_calibration_error(model, scores, targets, dataset.multi_label),
        warnings=notes.warnings,
        targets=targets,
        scores=scores.numpy(),
        tails=pooled.numpy(),
        boxed=places.boxed,
        hits=places.hits,
        overlaps=np.array(places.overlaps).reshape(-1, 3),
        pixels=places.pixels,
        shown=np.array(list(places.gallery), dtype=int),
        shown_masks=np.array(list(places.gallery.values())),
    )


class _Notes(Progress):
    """Passes on warnings alone, and keeps them for the report."""

    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.warnings: list[str] = []

    def warn(self, message: str) -> None:
        self.warnings.append(message)
        self.progress.warn(message)


def _features(model: Model, samples: Sequence[Sample], progress: Progress) -> Iterator[list[Tensor]]:
    """Each image's features at each scale, through the cache that training uses."""
    for start in range(0, len(samples), CHUNK):
        paths = [sample.path for sample in samples[start : start + CHUNK]]
        scales = [Regions(paths, model.backbone(), scale, progress) for scale in model.config.scales]
        for regions in scales:
            regions.cache.fill_if_it_fits()
        for index in range(len(paths)):
            yield [regions[index] for regions in scales]


def _tails(evidence: Evidence, labels: list[int], counts: list[int]) -> Tensor:
    """[(top, low), 1 + len(counts), C]: under the model's own pooling, then for each k."""
    maps, k = torch.from_numpy(evidence.class_maps[labels]).flatten(1), torch.tensor(counts, dtype=torch.long)
    ordered = maps.sort(dim=1).values
    ladders = [(one.cumsum(dim=1)[:, k - 1] / k).T for one in (ordered.flip(1), ordered)]
    return torch.cat([torch.stack(tails(maps, evidence.pooling))[:, None], torch.stack(ladders)], dim=1)


def _calibration_error(model: Model, scores: Tensor, targets: np.ndarray, multi_label: bool) -> float:
    """Of every yes-or-no answer, or of the best class where both the data and the model name only one."""
    probabilities = model.probabilities(scores).numpy()
    if multi_label or model.config.multi_label:
        return metrics.calibration_error(probabilities[targets >= 0], targets[targets >= 0])
    best = np.arange(len(targets)), probabilities.argmax(axis=1)
    return metrics.calibration_error(probabilities[best], targets[best] > 0)
