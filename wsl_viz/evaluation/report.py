"""What an evaluation measured, and its stored form. docs/evaluation.md gives the format."""

import json
import zipfile
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path

import numpy as np

from wsl_viz import metrics
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.detection import detection_figures
from wsl_viz.evaluation.roc import Roc, roc_of
from wsl_viz.masks.levels import DEFAULT_LEVEL
from wsl_viz.storage import replacing

FORMAT = 1
FACTS, ARRAYS = "report.json", "report.npz"


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """N images and C classes. `figures` sums it up, in per cent."""

    model: str
    data: str
    split: str
    multi_label: bool  # the data's
    thresholded: bool  # the model says yes or no to each class, and is not held to naming one
    classes: list[str]
    paths: list[str]
    alpha: float  # the model's own, or 0 if it pools no h-
    counts: list[int]  # the ladder of k
    levels: list[str]  # of the masks; empty without true masks
    calibration_error: float
    warnings: list[str]
    targets: np.ndarray  # [N, C] of 1, 0, or -1 for "left out"
    scores: np.ndarray  # [N, C]
    tails: np.ndarray  # [N, (top, low), 1 + len(counts), C]: the model's own pooling, then each k
    boxed: np.ndarray  # [N]: the image has true boxes
    hits: np.ndarray  # [N, C]: the class's peak lies in one of its boxes
    overlaps: np.ndarray  # [pairs, (class, IoU, share inside a true box)]
    pixels: np.ndarray  # [levels, (intersection, union), 1 + C]
    shown: np.ndarray  # [G]: the images of the gallery
    shown_masks: np.ndarray  # [G, 1 + levels, side, side]: the truth, then each level
    threshold: float = 0.0  # the score above which the model says yes
    normal_class: str = ""
    tile: bool | None = None  # whether large images were read in tiles, where that was not left to the model
    mask_figures: dict[str, float] = field(default_factory=dict)
    object_counts: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), int))  # [N, (true, found, matched)]
    level: str = DEFAULT_LEVEL  # of the masks that give `miou`, the boxes and the objects
    detections: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))  # [found boxes, (class, score, right)]
    owed: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), int))  # [C, (true boxes, images, located)]

    def __repr__(self) -> str:
        return f"Report({self.model!r} on {self.data!r} {self.split}: {self.figures})"

    @cached_property
    def figures(self) -> dict[str, float]:
        figures = self.score(self.scores)
        if not self.multi_label:
            figures["balanced_accuracy"] = metrics.balanced_accuracy(self.scores, self.targets)
            figures["baseline_accuracy"] = metrics.baseline_accuracy(self.targets)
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
        """Where the model can answer "nothing", and some of the images show nothing."""
        return roc_of(self.scores, self.targets, self.threshold) if self.thresholded else None

    def score(self, scores: np.ndarray) -> dict[str, float]:
        """The figures that follow from scores [N, C], which may be the model's own or re-pooled ones."""
        return metrics.ranking_figures(scores, self.targets, self.multi_label, self.boxed, self.hits)

    def repooled(self, k: int | None = None, alpha: float | None = None) -> np.ndarray:
        """Scores [N, C] from the same weights, with k+ = k- = one of `counts`. A setting left out is the model's."""
        top, low = self.tails[:, :, 0 if k is None else 1 + self.counts.index(k)].transpose(1, 0, 2)
        return top + (self.alpha if alpha is None else alpha) * low

    def ious(self, level: str) -> dict[int, float]:
        """IoU by mask value: 0 for the background and c + 1 for class c."""
        return metrics.intersections_over_unions(self.pixels[self.levels.index(level)])

    def save(self, folder: Path) -> None:
        values = {one.name: getattr(self, one.name) for one in fields(self)}
        arrays = {name: values.pop(name) for name, value in list(values.items()) if isinstance(value, np.ndarray)}
        with replacing(folder / ARRAYS) as temporary:
            np.savez_compressed(temporary, **arrays)
        with replacing(folder / FACTS) as temporary:
            temporary.write_text(json.dumps({"format": FORMAT, "figures": self.figures, **values}), encoding="utf-8")


def load_report(folder: Path) -> Report:
    try:
        facts = json.loads((folder / FACTS).read_bytes())
        if (found := facts.pop("format")) == FORMAT:
            del facts["figures"]
            with np.load(folder / ARRAYS, allow_pickle=False) as arrays:
                return Report(**facts, **arrays)
    except (OSError, ValueError, TypeError, KeyError, AttributeError, EOFError, zipfile.BadZipFile) as error:
        raise WslVizError(f"{folder}: the report is lost or damaged; evaluate again.") from error
    raise WslVizError(f"{folder}: the report has format {found}, and this version reads format {FORMAT}.")
