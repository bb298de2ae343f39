"""Comparing where a model looks with the true boxes and masks."""

from collections.abc import Sequence

import cv2
import numpy as np

from wsl_viz import metrics
from wsl_viz.data.dataset import Sample
from wsl_viz.data.splits import spread
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.detection import Detections
from wsl_viz.evaluation.finds import Finds
from wsl_viz.evaluation.matching import Matching
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.grid import Grid
from wsl_viz.masks.levels import LEVELS, SAM
from wsl_viz.masks.segmentation import Segmentation, segment, uses_peaks
from wsl_viz.progress import Progress

MAX_BOX_IMAGES = 500  # a box needs a mask, which costs far more than a score
GALLERY, GALLERY_SIDE = 12, 192


def true_boxes(sample: Sample, label: int) -> np.ndarray:
    """[K, (x0, y0, x1, y1)] of one of the data's classes."""
    boxes = [(box.x0, box.y0, box.x1, box.y1) for box in sample.boxes or () if box.label == label]
    return np.array(boxes, dtype=float).reshape(-1, 4)


def peak_hits(class_map: np.ndarray, grid: Grid, boxes: np.ndarray) -> bool:
    return metrics.point_hits(grid.centres(np.asarray(class_map.argmax())), boxes)


class Places:
    """Adds up points, boxes and masks, an image at a time. Boxes and objects are those of the masks at `level`."""

    def __init__(self, samples: Sequence[Sample], matching: Matching, level: str, progress: Progress) -> None:
        self.samples, self.matching, self.level, self.progress = samples, matching, level, progress
        self.levels = list(dict.fromkeys([*LEVELS, level]))
        self.boxed = np.array([sample.boxes is not None for sample in samples])
        self.hits = np.zeros((len(samples), len(matching.labels)), dtype=bool)
        self.overlaps: list[tuple[int, float, float]] = []
        self.pixels = np.zeros((len(self.levels), 2, 1 + len(matching.labels)), dtype=np.int64)
        self.gallery: dict[int, np.ndarray] = {}
        self.finds, self.detections = Finds(len(samples), matching), Detections(len(matching.labels))
        self._for_boxes = set(spread(np.flatnonzero(self.boxed).tolist(), MAX_BOX_IMAGES))
        self._for_gallery = spread([index for index, one in enumerate(samples) if one.mask], GALLERY)

    def add(self, index: int, evidence: Evidence) -> None:
        sample, columns = self.samples[index], self.matching.columns
        mask = self._add_masks(index, evidence)
        for label in sample.labels:
            if label in columns and len(boxes := true_boxes(sample, label)):
                class_map = evidence.class_maps[self.matching.labels[columns[label]]]
                self.hits[index, columns[label]] = peak_hits(class_map, evidence.grid, boxes)
        if sample.boxes is not None and (index in self._for_boxes or uses_peaks(evidence)):
            mask = mask or segment(evidence, self.level)
            self.finds.add_objects(index, sample, evidence, mask)
            self._add_boxes(index, mask)

    def _add_boxes(self, index: int, mask: Segmentation) -> None:
        sample = self.samples[index]
        for label, column in self.matching.columns.items():
            (boxes, scores), truth = _predicted_boxes(mask, self.matching.labels[column]), true_boxes(sample, label)
            difficult = np.array([box.difficult for box in sample.boxes or () if box.label == label], dtype=bool)
            self.detections.add(column, boxes, scores, truth, difficult)
            if index in self._for_boxes and label in sample.labels and len(truth):
                iou, inside = metrics.box_overlaps(boxes[0], truth) if len(boxes) else (0.0, 0.0)
                self.overlaps.append((column, iou, inside))

    def _add_masks(self, index: int, evidence: Evidence) -> Segmentation | None:
        if (read := self.samples[index].mask) is None:
            return None
        try:
            truth = self.matching.true_mask(read())
        except WslVizError as error:
            self.progress.warn(f"Left out a mask: {error}")
            return None
        values = {evidence.model.classes[self.matching.labels[one]]: one + 1 for one in self.matching.columns.values()}
        masks, drawn = {level: segment(evidence, level) for level in self.levels}, [truth]
        for counts, mask in zip(self.pixels, masks.values(), strict=True):
            table = np.array([0, *(values.get(name, 0) for name in mask.labels[1:])], dtype=np.int16)
            drawn.append(_resized(table[mask.bounded], truth.shape[1], truth.shape[0]))
            counts += metrics.pixel_counts(drawn[-1], truth, counts.shape[1])
        self.finds.add_mask(evidence, truth, drawn[1 + self.levels.index(self.level)])
        if index in self._for_gallery:
            self.gallery[index] = np.stack([_resized(one, GALLERY_SIDE, GALLERY_SIDE) for one in drawn])
        return masks[self.level]


def _predicted_boxes(mask: Segmentation, label: int) -> tuple[np.ndarray, np.ndarray]:
    """Boxes [K, 4] and their scores: a window model's h+, as in Table 3.6, or else those of the class's objects."""
    evidence = mask.evidence
    if evidence.model.config.scales[evidence.scale].region_scale and mask.level != SAM:
        return np.array(evidence[label].h_plus[:1]), evidence.probabilities[[label]]
    own = [one for one in mask.objects if one.name == evidence.model.classes[label]]
    return np.array([one.box for one in own]).reshape(-1, 4), np.array([one.score for one in own])


def _resized(mask: np.ndarray, width: int, height: int) -> np.ndarray:
    return cv2.resize(mask, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
