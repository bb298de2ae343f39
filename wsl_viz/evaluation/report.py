"""The report of a model of classes, and loading a stored report."""

import json
import zipfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from wsl_viz import metrics
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.base_report import ARRAYS, FACTS, FORMAT, BaseReport
from wsl_viz.evaluation.detection import detection_figures
from wsl_viz.evaluation.numbers import NumberReport
from wsl_viz.masks.levels import DEFAULT_LEVEL
from wsl_viz.pooling.settings import Pooling
from wsl_viz.tasks import MultiClass, MultiLabel


@dataclass(frozen=True, eq=False)
class Roc:
    """The ROC curve of abnormal against normal images.

    Rates are in per cent. Images are given by their place in the report, the most extreme first.
    """

    scores: np.ndarray  # [N]: each image's best
    thresholds: np.ndarray  # along the curve, from infinity down: scores that reach one raise an alarm
    false_alarms: np.ndarray
    caught: np.ndarray
    area: float
    point: tuple[float, float]  # (false alarms, caught) at the model's own threshold
    hits: np.ndarray
    misses: np.ndarray
    alarms: np.ndarray  # the false ones


def roc_of(scores: np.ndarray, targets: np.ndarray, threshold: float) -> Roc | None:
    """The curve for scores and targets [N, C], or None unless there are images of both kinds."""
    best, shows = scores.max(axis=1), metrics.shows_a_class(targets)
    if shows.all() or not shows.any():
        return None
    order, raised = np.argsort(-best, kind="stable"), best > threshold
    point = 100 * float(raised[~shows].mean()), 100 * float(raised[shows].mean())
    hits, misses, alarms = (order[kind[order]] for kind in (shows & raised, shows & ~raised, ~shows & raised))
    return Roc(best, *metrics.roc_curve(best, shows), metrics.auroc(best, shows), point, hits, misses[::-1], alarms)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Report(BaseReport):
    """`targets` hold 1, 0, or -1 for "left out"."""

    multi_label: bool  # the data's
    thresholded: bool  # the model says yes or no to each class, and is not held to naming one
    alpha: float  # the model's own, or 0 if it pools no h-
    counts: list[int]  # the values of k that `repooled` can take
    levels: list[str]  # of the masks; empty without true masks
    calibration_error: float
    tails: np.ndarray  # [N, (top, low), 1 + len(counts), C]: the model's own pooling, then each k
    boxed: np.ndarray  # [N]: the image has true boxes
    hits: np.ndarray  # [N, C]: the class's peak lies in one of its boxes
    overlaps: np.ndarray  # [pairs, (class, IoU, share inside a true box)]
    pixels: np.ndarray  # [levels, (intersection, union), 1 + C]
    shown: np.ndarray  # [G]: the images of the gallery
    shown_masks: np.ndarray  # [G, 1 + levels, side, side]: the truth, then each level
    threshold: float = 0.0  # the score above which the model says yes
    normal_class: str = ""
    mask_figures: dict[str, float] = field(default_factory=dict)
    object_counts: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), int))  # [N, (true, found, matched)]
    level: str = DEFAULT_LEVEL  # of the masks that give `miou`, the boxes and the objects
    detections: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))  # [found boxes, (class, score, right)]
    owed: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), int))  # [C, (true boxes, images, located)]

    @property
    def conditions(self) -> dict[str, str]:
        """The settings that the meaning of `figures` depends on."""
        return {"level": self.level}

    @cached_property
    def figures(self) -> dict[str, float]:
        figures = self.score(self.scores)
        if self.one_answer:
            figures |= MultiClass().metrics(*self.with_normal_class(self.scores))
        if self.roc:
            figures |= {"auroc": self.roc.area, "caught": self.roc.point[1], "false_alarms": self.roc.point[0]}
        figures |= self.mask_figures | metrics.object_figures(self.object_counts[self.object_counts[:, 0] >= 0])
        ious = {level: float(np.mean(list(self.ious(level).values()))) for level in self.levels}
        if ious:
            figures["miou"] = ious[self.level]
        if len(self.overlaps):
            _, iou, inside = 100 * self.overlaps.T
            figures |= {"box_iou": iou.mean(), "box_hits": 100 * (iou >= 50).mean(), "box_precision": inside.mean()}
        figures |= detection_figures(self.detections, self.owed)
        figures |= {f"miou_{level}": value for level, value in ious.items()}
        figures["calibration_error"] = self.calibration_error
        return {name: round(float(value), 2) for name, value in figures.items()}

    @cached_property
    def roc(self) -> Roc | None:
        """The ROC curve, if the model can answer "nothing" and some of the images show nothing."""
        return roc_of(self.scores, self.targets, self.threshold) if self.thresholded else None

    def score(self, scores: np.ndarray) -> dict[str, float]:
        """The metrics for scores [N, C], which may be the model's own or re-pooled ones."""
        located = metrics.localization(scores, self.targets, self.boxed, self.hits)
        figures = dict([(MultiLabel if self.multi_label else MultiClass)().headline(scores, self.targets)])
        if self.one_answer:
            figures |= dict([MultiClass().headline(*self.with_normal_class(scores))])
        return figures | located

    @cached_property
    def one_answer(self) -> bool:
        """Whether each image has one label, which may be the normal class. It is then judged by the best answer."""
        return not self.multi_label or (bool(self.normal_class) and (self.targets > 0).sum(axis=1).max() <= 1)

    def with_normal_class(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Scores and targets. Under a threshold they get a last column, which wins where no class is present."""
        if not self.thresholded:
            return scores, self.targets
        just_above = np.full(len(scores), np.nextafter(scores.dtype.type(self.threshold), np.inf))
        return np.c_[scores, just_above], np.c_[self.targets, ~metrics.shows_a_class(self.targets)]

    def repooled(self, k: int | None = None, alpha: float | None = None) -> np.ndarray:
        """Scores [N, C] from the same weights, with k+ = k- = one of `counts`. A setting left out is the model's."""
        top, low = self.tails[:, :, 0 if k is None else 1 + self.counts.index(k)].transpose(1, 0, 2)
        return Pooling(alpha=self.alpha if alpha is None else alpha).score(top, low)

    def ious(self, level: str) -> dict[int, float]:
        """IoU by mask value: 0 for the background and c + 1 for class c."""
        return metrics.intersections_over_unions(self.pixels[self.levels.index(level)])


def load_report(folder: Path) -> Report | NumberReport:
    try:
        facts = json.loads((folder / FACTS).read_bytes())
        if (found := facts.pop("format")) == FORMAT:
            del facts["figures"]
            with np.load(folder / ARRAYS, allow_pickle=False) as arrays:
                return (NumberReport if "regression" in facts else Report)(**facts, **arrays)
    except (OSError, ValueError, TypeError, KeyError, AttributeError, EOFError, zipfile.BadZipFile) as error:
        raise WslVizError(f"{folder}: the report is lost or damaged; evaluate again.") from error
    raise WslVizError(f"{folder}: the report has format {found}, and this version reads format {FORMAT}.")
