"""Scoring a model on a labelled data set."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wsl_viz.data.dataset import Dataset
from wsl_viz.data.files import some
from wsl_viz.encoders.sam import load_sam
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.class_map import dataset_for, match_classes
from wsl_viz.evaluation.held_out import images_to_score
from wsl_viz.evaluation.localisation_metrics import LocalisationMetrics
from wsl_viz.evaluation.numbers import POINT_TOLERANCE, NumberReport, evaluate_numbers
from wsl_viz.evaluation.report import Report
from wsl_viz.evaluation.samples import explain_samples
from wsl_viz.evidence.captions import map_note
from wsl_viz.masks.levels import DEFAULT_LEVEL, SAM, check_level
from wsl_viz.models.model import Model, Tile
from wsl_viz.models.prediction import Prediction
from wsl_viz.models.store import as_model
from wsl_viz.progress import SILENT, Progress, Redirected
from wsl_viz.tasks import MultiClass
from wsl_viz.training.bag_fit import in_terms_of

K_SWEEP = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000, 2000)
MAX_SWEEP_SCORES = 2_000_000  # images times classes, past which a report keeps no scores for other k


def evaluate(
    data: str | Path | Dataset,
    model: str | Path | Model,
    *,
    split: str | None = None,
    tile: Tile = None,
    level: str = DEFAULT_LEVEL,
    exact: bool = True,
    points: str | Path | None = None,
    tolerance: float = POINT_TOLERANCE,
    device: str | None = None,
    progress: Progress = SILENT,
) -> Any:
    """Score a model on a labelled set.

    Parameters
    ----------
    data : str, Path or Dataset
        A folder, a zip, a table of labels, a COCO or YOLO file, the name of a built-in data set such as "shapes",
        or the result of `read_dataset`.
    model : str, Path or Model
        A model's name, its folder, or a loaded model.
    split : str, optional
        One of the data's, or "held-out" for the images that training reserved. By default val, else test,
        else whatever there is, without the images that the model learned from.
    tile : str or int, optional
        "auto" reads large images in tiles, as for `explain`.
    level : str, default="refined"
        The level of the masks that give `miou`, the boxes and the objects, as for `Evidence.segment`.
    exact : bool, default=True
        Keep the backbone in 32 bits, as `explain` does. False lets it compute in 16 where the processor can.
    points : str or Path, optional
        For a count: a table of the true points, with the columns file, x and y. By default, the set's boxes are used.
    tolerance : float, default=10.0
        How many pixels a found point may lie from its true one.
    device : str, optional
        Where the backbone runs: "cpu", "cuda", "cuda:1" or "mps". By default, a GPU if there is one.
    progress : Progress, optional
        Receives progress reports and warnings. By default nothing is shown.

    Returns
    -------
    Report or NumberReport
        Its `figures` are the metrics that docs/evaluation.md defines, by name. Its `scores` and `targets` [N, C] have a
        row for each of `paths` and a column for each of `classes`.
    """
    check_level(level)
    model = as_model(model)
    model = model.encoding_with(device=device or model.device, fast=not exact, rounded=True).tiled(tile)
    with_points = "points" in evaluation_options(model)
    if points and not with_points:
        raise WslVizError(f"{model.name} does not count, so it has no points to score (--points).")
    if level == SAM:
        model.refuse_numbers("SAM")
    dataset = dataset_for(model, data, progress)
    warnings: list[str] = []

    def keep(message: str) -> None:
        warnings.append(message)
        progress.warn(message)

    log = Redirected(progress, keep)
    report: Report | NumberReport
    if model.task.numeric:
        report = evaluate_numbers(dataset, model, split, points, tolerance, log, with_points=with_points)
    else:
        report = _evaluate_classes(dataset, model, split, level, log)
    tiled = None if tile is None else tile != "off"
    return replace(report, warnings=warnings, tile=tiled, weights_sha256=model.config.weights_sha256)


def evaluation_options(model: Model) -> set[str]:
    """Which of a mask "level", true "points" and a "study" of poolings apply to a model."""
    if model.task.numeric:
        return {"points"} if model.task.additive else set()
    return {"level", "study"}


def _evaluate_classes(dataset: Dataset, model: Model, split: str | None, level: str, progress: Progress) -> Report:
    split, listed, seen = images_to_score(model, dataset, split)
    matching = match_classes(dataset, model)
    samples = list(filter(matching.scorable, listed))
    targets, names = matching.targets(samples), [model.classes[label] for label in matching.labels]
    if not (targets > 0).any():
        if len(listed) < len(dataset.splits.get(split, ())):
            raise WslVizError(f"{dataset.name}: {seen[-1]} None of those shows a class that {model.name} knows.")
        raise WslVizError(f"No image of {dataset.name} ({split}) shows a class that {model.name} knows.")
    for warning in (*dataset.warnings, *matching.warnings, *seen):
        progress.warn(warning)
    if absent := [names[column] for column in matching.columns.values() if not (targets[:, column] > 0).any()]:
        progress.warn(f"No image of this split shows these classes, so they have no AP: {some(absent, 10)}.")

    if level == SAM:
        load_sam(model.device, progress)
    located = LocalisationMetrics(samples, matching, level, progress)
    kept: list[int] = []
    rows, pooled, bags = [], [], []
    for index, evidence, found in explain_samples(model, dataset, samples, progress):
        if not kept:
            regions = found.bag.layout.regions
            counts = [*(k for k in K_SWEEP if k < regions), regions] if targets.size <= MAX_SWEEP_SCORES else []
        kept.append(index)
        members = sorted((str(one.path) for one in samples[index].members), key=evidence.photo.name.__ne__)
        bags += [members] * bool(members)
        rows.append(found.scores[matching.labels])
        pooled.append(_tails(found, matching.labels, counts))
        located.add(index, evidence)
    if not kept:
        raise WslVizError(f"No image of {dataset.name} ({split}) can be read any more.")

    scores, targets, thresholded = torch.stack(rows), targets[kept], matching.thresholded
    if warning := (model.task if thresholded else MultiClass()).constant_answer_warning(scores.numpy(), targets, names):
        progress.warn(in_terms_of(dataset.kind, warning))
    if note := map_note(evidence):
        progress.warn(note)
    return Report(
        model=model.name,
        data=dataset.name,
        split=split,
        multi_label=matching.each_class,
        thresholded=thresholded,
        classes=names,
        paths=[str(samples[index].path) for index in kept],
        alpha=evidence.pooling.alpha if evidence.counts[1] else 0.0,
        counts=counts,
        levels=located.levels if located.pixels.any() else [],
        calibration_error=matching.calibration_error(model.task, scores, targets),
        targets=targets,
        scores=scores.numpy(),
        tails=torch.stack(pooled).numpy(),
        boxed=located.boxed[kept],
        hits=located.hits[kept],
        overlaps=np.array(located.overlaps).reshape(-1, 3),
        pixels=located.pixels,
        shown=np.searchsorted(kept, list(located.gallery)),
        shown_masks=np.array(list(located.gallery.values())),
        threshold=model.config.threshold,
        normal_class=model.config.normal_class,
        mask_figures=located.objects.mask_figures,
        object_counts=located.objects.object_counts[kept],
        level=level,
        detections=np.array(located.detections.found).reshape(-1, 3),
        bags=bags,
        owed=located.detections.owed,
    )


def _tails(found: Prediction, labels: list[int], counts: list[int]) -> Tensor:
    """[(top, low), 1 + len(counts), C]: under the model's own pooling, then for each k. The last k is every region."""
    maps, k = found.bag.layout.pooled(found.maps[labels].flatten(1)), torch.tensor(counts, dtype=torch.long)
    k[-1:] = maps.shape[1]  # images differ a little in their regions
    k, ordered = k.clamp(max=maps.shape[1]), maps.sort(dim=1).values
    means = [(one.cumsum(dim=1)[:, k - 1] / k).T for one in (ordered.flip(1), ordered)]
    pooled = torch.cat([torch.stack(found.tails)[:, None, labels], torch.stack(means)], dim=1)
    pooled[0] += found.offsets[labels]  # so that the model's own pooling gives its own scores
    return pooled
