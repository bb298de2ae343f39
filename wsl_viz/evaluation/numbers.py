"""Scoring a model of counts, amounts or grades: its errors, its intervals, and a counter's points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from wsl_viz import metrics
from wsl_viz.data.dataset import Dataset, Sample, targets
from wsl_viz.data.files import absolute, some
from wsl_viz.data.mark_sources import table_marks
from wsl_viz.data.marks import Mark
from wsl_viz.data.targets import numbered
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.base_report import BaseReport
from wsl_viz.evaluation.held_out import images_to_score
from wsl_viz.evaluation.localisation_metrics import true_boxes
from wsl_viz.evaluation.samples import explain_samples
from wsl_viz.grid import Grid
from wsl_viz.masks.points import density_points
from wsl_viz.models.model import Model
from wsl_viz.models.prediction import Prediction
from wsl_viz.progress import Progress
from wsl_viz.quantities import RegressionConfig
from wsl_viz.regression import Regression, regression_task

POINT_TOLERANCE = 10.0  # pixels


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NumberReport(BaseReport):
    """`classes` name the targets, and `targets` hold NaN for a blank."""

    UNITS = "in per cent, with errors and widths in the labels' unit"

    regression: dict[str, Any]  # the model's RegressionConfig
    estimates: np.ndarray  # [N, C, (value, low, high)]
    point_counts: np.ndarray  # [N, C, (true, found, matched)]; zeros where the true points are not known

    @property
    def conditions(self) -> dict[str, str]:
        return {"target": self.regression["kind"]}

    @cached_property
    def figures(self) -> dict[str, float]:
        """The metrics. With several targets, each name ends in its target, as in "mae:trees"."""
        task = regression_task(RegressionConfig.model_validate(self.regression))
        figures = task.named_figures(self.scores, self.targets, self.classes)
        for label in task.columns(self.scores, self.targets):
            known = ~np.isnan(self.targets[:, label])
            truth, (_, low, high) = self.targets[known, label], self.estimates[known, label].T
            own = {"coverage": 100 * ((low <= truth) & (truth <= high)).mean(), "interval_width": (high - low).mean()}
            if found := metrics.object_figures(self.point_counts[:, label]):
                own |= {f"point_{name}": found[f"object_{name}"] for name in ("f1", "precision", "recall")}
            ending = f":{self.classes[label]}" * (len(self.classes) > 1)
            figures |= {name + ending: float(f"{value:.4g}") for name, value in own.items()}
        return figures


def in_model_targets(dataset: Dataset, model: Model) -> Dataset:
    """The set with a value, or NaN, for each of the model's targets. One column is taken for the model's only one."""
    quantities = cast(Regression, model.task).quantities
    columns = {name.casefold(): column for column, name in enumerate(dataset.classes)}
    found, warnings = [columns.get(name.casefold()) for name in model.classes], list(dataset.warnings)
    if found == [None] and len(dataset.classes) == 1:
        found, warnings = [0], [*warnings, f"Took {dataset.classes[0]!r} for {model.name}'s {model.classes[0]!r}."]
    if set(found) == {None}:
        raise WslVizError(
            f"No target of {dataset.name} ({some(dataset.classes)}) is one that {model.name} predicts "
            f"({some(model.classes)})."
        )
    for column, quantity in zip(found, quantities, strict=True):
        if column is not None and (unit := dataset.units[column]) != quantity.unit and unit and quantity.unit:
            raise WslVizError(
                f"{dataset.name} gives {dataset.classes[column]!r} in {unit}, and {model.name} in {quantity.unit}."
            )

    def renumbered(sample: Sample) -> Sample:
        boxes = sample.boxes and tuple(
            replace(box, label=found.index(box.label)) for box in sample.boxes if box.label in found
        )
        return numbered(
            replace(sample, boxes=boxes), tuple(np.nan if one is None else sample.values[one] for one in found)
        )

    splits = {
        name: tuple(one for one in map(renumbered, split) if one.labels) for name, split in dataset.splits.items()
    }
    units = tuple(one.unit for one in quantities)
    return replace(dataset, classes=model.classes, splits=splits, units=units, warnings=tuple(warnings))


def evaluate_numbers(
    dataset: Dataset,
    model: Model,
    split: str | None,
    points: str | Path | None,
    tolerance: float,
    progress: Progress,
    *,
    with_points: bool,
) -> NumberReport:
    """`with_points` also scores a count's points, against the table `points` or else the set's boxes."""
    dataset = in_model_targets(dataset, model)
    if not tolerance > 0:
        raise WslVizError(f"The tolerance of a point must be above 0 px, not {tolerance}.")
    split, samples, seen = images_to_score(model, dataset, split)
    for warning in (*dataset.warnings, *seen):
        progress.warn(warning)
    marks = table_marks(absolute(points), dataset, split, progress) if points else None
    if marks is not None and marks.keys().isdisjoint(sample.digest for sample in samples):
        raise WslVizError(f"{points}: it has no point in any scored image of {dataset.name} ({split}).")
    labels = range(len(model.classes))
    kept, outputs, counts = [], [], []
    for index, _, found in explain_samples(model, dataset, samples, progress):
        kept.append(sample := samples[index])
        outputs.append(torch.stack(found.outputs[:4], dim=1).numpy())  # the score, its value, and the interval
        counts.append(
            [_point_counts(found, sample, label, marks, tolerance) if with_points else (0, 0, 0) for label in labels]
        )
    if not kept:
        raise WslVizError(f"No image of {dataset.name} ({split}) has a label and can be read.")
    return NumberReport(
        model=model.name,
        data=dataset.name,
        split=split,
        classes=list(model.classes),
        paths=[str(one.path) for one in kept],
        regression=cast(Regression, model.task).config.model_dump(mode="json"),
        targets=targets(kept, len(labels)),
        scores=np.array(outputs)[..., 0],
        estimates=np.array(outputs)[..., 1:],
        point_counts=np.array(counts),
        bags=[[str(image.path) for image in one.members] for one in kept if one.members],
    )


def _point_counts(
    found: Prediction, sample: Sample, label: int, marks: Mapping[str, Sequence[Mark]] | None, tolerance: float
) -> tuple[int, int, int]:
    """Points are matched one to one: to a true point within `tolerance`, or to a true box that they lie in."""
    grid = found.bag.layout
    true = [one.centre for one in (marks or {}).get(sample.digest, ()) if one.label == label]
    is_known = sample.boxes is not None if marks is None else bool(true) or sample.values[label] == 0
    if not (is_known and isinstance(grid, Grid)):
        return 0, 0, 0
    size, count = (grid.width, grid.height), int(found.estimates[found.names[label]].value)
    points = density_points(found.maps[label].numpy(), count)[0] * size
    if marks is None:
        boxes = true_boxes(sample, label)
        return len(boxes), len(points), metrics.matched_points(points, boxes)
    return len(true), len(points), metrics.matched_within(points, np.reshape(true, (-1, 2)) * size, tolerance)
