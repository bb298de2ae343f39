"""Comparing where a model looks with the true boxes and masks."""

from collections.abc import Sequence

import cv2
import numpy as np

from wsl_viz import metrics
from wsl_viz.data.dataset import Sample
from wsl_viz.data.splits import spread
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.class_map import Matching
from wsl_viz.evaluation.detection import Detections
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.grid import Grid
from wsl_viz.masks.foreground import uses_peaks
from wsl_viz.masks.levels import LEVELS, SAM
from wsl_viz.masks.segmentation import Segmentation, segment
from wsl_viz.progress import Progress

MAX_BOX_IMAGES = 500  # a box needs a mask, which costs far more than a score
GALLERY, GALLERY_SIDE = 12, 192


def true_boxes(sample: Sample, label: int) -> np.ndarray:
    """[K, (x0, y0, x1, y1)] of one of the data's classes."""
    boxes = [(box.x0, box.y0, box.x1, box.y1) for box in sample.boxes or () if box.label == label]
    return np.array(boxes, dtype=float).reshape(-1, 4)


def _difficult(sample: Sample, label: int) -> np.ndarray:
    return np.array([box.difficult for box in sample.boxes or () if box.label == label], dtype=bool)


def peak_hits(class_map: np.ndarray, grid: Grid, boxes: np.ndarray) -> bool:
    return metrics.point_hits(grid.centres(np.asarray(class_map.argmax())), boxes)


PEAK_TOLERANCE = 8  # pixels
MAP_SIDE = 2048  # at which a larger image's pixels are ranked
BINS = 1 << 14


class ObjectMetrics:
    """Accumulates the metrics of small objects. Those of masks ignore the class of each pixel."""

    def __init__(self, images: int, matching: Matching) -> None:
        self.matching = matching
        self.object_counts = np.full((images, 3), -1)
        self._pixels = np.zeros((2, BINS))  # histograms of the scores of background and object pixels
        self._rates: dict[str, list[float]] = {"mask_iou": [], "peak_hits": [], "clean_masks": []}

    def add_mask(self, evidence: Evidence, truth: np.ndarray, drawn: np.ndarray) -> None:
        """Masks [height, width] hold column + 1 for a class, and the truth -1 for void."""
        things, found = truth > 0, (drawn > 0) & (truth >= 0)
        if things.any():
            self._rates["mask_iou"].append((things & found).sum() / (things | found).sum())
        else:
            self._rates["clean_masks"].append(not found.any())
        grid, maps = evidence.grid.over(*truth.shape[::-1]), evidence.class_maps[self.matching.labels]
        for value in np.unique(truth[things]).tolist():
            peak = grid.centres(np.asarray(maps[value - 1].argmax()))
            apart = np.hypot(*(np.argwhere(truth == value)[:, ::-1] + 0.5 - peak).T)
            self._rates["peak_hits"].append(apart.min() <= PEAK_TOLERANCE)
        size = np.ceil(np.multiply(truth.shape[::-1], min(1, MAP_SIDE / max(truth.shape)))).astype(int).tolist()
        truth, scores = (
            cv2.resize(truth, size, interpolation=cv2.INTER_NEAREST_EXACT),
            grid.upsample(maps.max(axis=0), *size),
        )
        bins = ((np.arcsinh(scores) / 16 + 0.5) * BINS).clip(0, BINS - 1).astype(int)
        self._pixels += [np.bincount(bins[kind], minlength=BINS) for kind in (truth == 0, truth > 0)]

    def add_objects(self, index: int, sample: Sample, evidence: Evidence, segmentation: Segmentation) -> None:
        """An object is right if its point lies in a true box of its class that no other object has taken."""
        counts = np.zeros(3, dtype=int)
        for label, column in self.matching.columns.items():
            name = evidence.model.classes[self.matching.labels[column]]
            points = np.array([one.point for one in segmentation.objects if one.name == name]).reshape(-1, 2)
            boxes = true_boxes(sample, label)
            wanted = ~_difficult(sample, label)
            matched = metrics.matched_points(points, boxes[wanted])
            counts += wanted.sum(), len(points) - (metrics.matched_points(points, boxes) - matched), matched
        self.object_counts[index] = counts

    @property
    def mask_figures(self) -> dict[str, float]:
        figures = {name: 100 * float(np.mean(values)) for name, values in self._rates.items() if values}
        if self._pixels.any(axis=1).all():
            scores, things = np.tile(np.arange(BINS), 2), np.repeat([False, True], BINS)
            figures["pixel_auroc"] = metrics.auroc(scores, things, self._pixels.ravel())
        return figures


class LocalisationMetrics:
    """Accumulates the metrics of points, boxes and masks. Boxes and objects come from the masks at `level`."""

    def __init__(self, samples: Sequence[Sample], matching: Matching, level: str, progress: Progress) -> None:
        self.samples, self.matching, self.level, self.progress = samples, matching, level, progress
        self.levels = list(dict.fromkeys([*LEVELS, level]))
        self.boxed = np.array([sample.boxes is not None for sample in samples])
        self.hits = np.zeros((len(samples), len(matching.labels)), dtype=bool)
        self.overlaps: list[tuple[int, float, float]] = []
        self.pixels = np.zeros((len(self.levels), 2, 1 + len(matching.labels)), dtype=np.int64)
        self.gallery: dict[int, np.ndarray] = {}
        self.objects = ObjectMetrics(len(samples), matching)
        self.detections = Detections(len(matching.labels))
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
            self.objects.add_objects(index, sample, evidence, mask)
            self._add_boxes(index, mask)

    def _add_boxes(self, index: int, mask: Segmentation) -> None:
        sample = self.samples[index]
        for label, column in self.matching.columns.items():
            (boxes, scores), truth = _predicted_boxes(mask, self.matching.labels[column]), true_boxes(sample, label)
            self.detections.add(column, boxes, scores, truth, _difficult(sample, label))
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
        self.objects.add_mask(evidence, truth, drawn[1 + self.levels.index(self.level)])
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
