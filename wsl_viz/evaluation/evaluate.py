"""Scoring a model on a labelled data set."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from wsl_viz import metrics
from wsl_viz.data.dataset import Dataset
from wsl_viz.data.files import some
from wsl_viz.data.reading import read_dataset
from wsl_viz.encoders.sam import load_sam
from wsl_viz.encoders.stored import StoredEncodings, decode
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.held_out import images_to_score
from wsl_viz.evaluation.matching import as_the_model_sees, match_classes
from wsl_viz.evaluation.places import Places
from wsl_viz.evaluation.report import Report
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import from_encodings
from wsl_viz.masks.levels import DEFAULT_LEVEL, SAM, check_level
from wsl_viz.models.model import Model, Tile
from wsl_viz.models.store import load_model
from wsl_viz.pooling.functional import tails
from wsl_viz.progress import SILENT, Progress

LADDER = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000, 2000)
MAX_LADDER_SCORES = 2_000_000  # images times classes, past which a report keeps no ladder of k


def evaluate(
    data: str | Path | Dataset,
    model: str | Path | Model,
    *,
    split: str | None = None,
    tile: Tile = None,
    level: str = DEFAULT_LEVEL,
    exact: bool = False,
    device: str | None = None,
    progress: Progress = SILENT,
) -> Report:
    """Score a model on a labelled set.

    Parameters
    ----------
    data : str, Path or Dataset
        A folder, a zip, a table of labels, a COCO or YOLO file, an embedded set ("shapes", "faults" or "beetles"), or
        what `read_dataset` gave.
    model : str, Path or Model
        A model's name, its folder, or a loaded model.
    split : str, optional
        One of the data's, or "held-out" for the images that the model's training set aside. By default val, else test,
        else whatever there is, without the images that the model learned from.
    tile : str or int, optional
        "auto" reads large images in tiles, as for `explain`.
    level : str, default="refined"
        The level of the masks that give `miou`, the boxes and the objects, as for `Evidence.segment`.
    exact : bool, default=False
        Keep the backbone in 32 bits. Otherwise it computes in 16 where the processor can, as it does in training.
    device : str, optional
        Where the backbone runs: "cpu", "cuda", "cuda:1" or "mps". By default, the best there is.
    progress : Progress, optional
        Is told of each step, and of whatever is left out or looks wrong. By default nothing is shown.

    Returns
    -------
    Report
        Its `figures` are the metrics that docs/evaluation.md defines, by name. Its `scores` and `targets` [N, C] have a
        row for each of `paths` and a column for each of `classes`.
    """
    check_level(level)
    model = model if isinstance(model, Model) else load_model(model)
    model = model.encoding_with(device=device or model.device, fast=not exact, rounded=True).tiled(tile)
    dataset = data if isinstance(data, Dataset) else read_dataset(data, progress)
    split, listed, seen = images_to_score(model, dataset, split)
    dataset, listed = as_the_model_sees(dataset, listed, model)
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
    if level == SAM:
        load_sam(model.device, progress)
    scales = [StoredEncodings(encoder, samples, notes) for encoder in model.encoders]
    failed: set[int] = set()
    for encodings in scales:
        if encodings.encoder.tile:
            encodings.stores = False  # a scene's features would have to pass through memory whole
        else:
            failed |= encodings.fill_if_it_fits()
    places, rows, pooled, shrunk = Places(samples, matching, level, notes), [], [], ""
    kept: list[int] = []
    for index, sample in enumerate(samples):
        try:
            if index in failed:
                continue
            encodings_of_image = [one[index] for one in scales]
            evidence = from_encodings(model, decode(sample, bool(model.encoders[0].tile)), encodings_of_image)
        except WslVizError as error:
            notes.warn(f"Skipped {error}")
            continue
        if not kept:
            regions = evidence.grid.regions
            counts = [*(k for k in LADDER if k < regions), regions] if targets.size <= MAX_LADDER_SCORES else []
        if evidence.size_warning and not shrunk:
            notes.warn(shrunk := f"{sample.path.name}: {evidence.size_warning}")
        kept.append(index)
        rows.append(model.own_scores(encodings_of_image)[matching.labels])
        pooled.append(_tails(evidence, matching.labels, counts))
        places.add(index, evidence)
        progress.step("Evaluating", index + 1, len(samples))
    if not kept:
        raise WslVizError(f"No image of {dataset.name} ({split}) can be read any more.")

    scores, targets, thresholded = torch.stack(rows), targets[kept], dataset.multi_label and model.config.multi_label
    if warning := metrics.one_answer_warning(scores.numpy() - model.config.threshold, targets, thresholded, names):
        notes.warn(warning)
    if evidence.verdict is not None:
        notes.warn(_two_kinds_of_score(model))
    return Report(
        model=model.name,
        data=dataset.name,
        split=split,
        multi_label=dataset.multi_label,
        thresholded=thresholded,
        tile=None if tile is None else tile != "off",
        classes=names,
        paths=[str(samples[index].path) for index in kept],
        alpha=evidence.pooling.alpha if evidence.counts[1] else 0.0,
        counts=counts,
        levels=places.levels if places.pixels.any() else [],
        calibration_error=_calibration_error(model, scores, targets, dataset.multi_label),
        warnings=notes.warnings,
        targets=targets,
        scores=scores.numpy(),
        tails=torch.stack(pooled).numpy(),
        boxed=places.boxed[kept],
        hits=places.hits[kept],
        overlaps=np.array(places.overlaps).reshape(-1, 3),
        pixels=places.pixels,
        shown=np.searchsorted(kept, list(places.gallery)),
        shown_masks=np.array(list(places.gallery.values())),
        threshold=model.config.threshold,
        normal_class=model.config.normal_class,
        mask_figures=places.finds.mask_figures,
        object_counts=places.finds.object_counts[kept],
        level=level,
        detections=np.array(places.detections.found).reshape(-1, 3),
        owed=places.detections.owed,
    )


class _Notes(Progress):
    """Passes on warnings alone, and keeps them for the report."""

    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.warnings: list[str] = []

    def warn(self, message: str) -> None:
        self.warnings.append(message)
        self.progress.warn(message)


def _two_kinds_of_score(model: Model) -> str:
    whole = "all scales fused" if model.fusion else "features pooled before the classifier"
    return (
        f"The scores are those of {whole}. Points, masks, re-pooled scores and the cases that h− changes come from "
        f"the maps at {model.encoders[model.config.default_scale]} alone."
    )


def _tails(evidence: Evidence, labels: list[int], counts: list[int]) -> Tensor:
    """[(top, low), 1 + len(counts), C]: under the model's own pooling, then for each k. The last k is every region."""
    maps, k = torch.from_numpy(evidence.class_maps[labels]).flatten(1), torch.tensor(counts, dtype=torch.long)
    k[-1:] = maps.shape[1]  # images differ a little in their regions
    k, ordered = k.clamp(max=maps.shape[1]), maps.sort(dim=1).values
    ladders = [(one.cumsum(dim=1)[:, k - 1] / k).T for one in (ordered.flip(1), ordered)]
    return torch.cat([torch.stack(tails(maps, evidence.pooling))[:, None], torch.stack(ladders)], dim=1)


def _calibration_error(model: Model, scores: Tensor, targets: np.ndarray, multi_label: bool) -> float:
    """Of every yes-or-no answer, or of the best class where both the data and the model name only one."""
    probabilities = model.probabilities(scores).numpy()
    if multi_label or model.config.multi_label:
        return metrics.calibration_error(probabilities[targets >= 0], targets[targets >= 0])
    best = np.arange(len(targets)), probabilities.argmax(axis=1)
    return metrics.calibration_error(probabilities[best], targets[best] > 0)
