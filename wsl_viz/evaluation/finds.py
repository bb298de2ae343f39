"""Comparing the objects and masks of small things with the true ones."""

import cv2
import numpy as np

from wsl_viz import metrics
from wsl_viz.data.dataset import Sample
from wsl_viz.evaluation.matching import Matching
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.masks.segmentation import Segmentation

PEAK_TOLERANCE = 8  # pixels
MAP_SIDE = 2048  # at which a larger image's pixels are ranked
BINS = 1 << 14


class Finds:
    """Adds up, an image at a time. An image's masks say where anything is, whatever class they give it."""

    def __init__(self, images: int, matching: Matching) -> None:
        self.matching = matching
        self.object_counts = np.full((images, 3), -1)
        self._pixels = np.zeros((2, BINS))  # of the ground and of things, by their score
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
        for column in set(self.matching.columns.values()):
            name = evidence.model.classes[self.matching.labels[column]]
            points = np.array([one.point for one in segmentation.objects if one.name == name]).reshape(-1, 2)
            own = [box for box in sample.boxes or () if self.matching.columns.get(box.label) == column]
            boxes = np.array([(box.x0, box.y0, box.x1, box.y1) for box in own]).reshape(-1, 4)
            wanted = np.array([not box.difficult for box in own], dtype=bool)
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
