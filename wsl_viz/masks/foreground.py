"""Where the foreground is, whatever its class: from image labels, and then as a user's marks correct that.

A margin is a map [rows, columns] that is 0 at the mask's edge, and about 0.5 on a thing and -0.5 off it.
"""

import cv2
import numpy as np
from scipy.special import expit

from wsl_viz.encoders.encoding import Encoding
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.masks.peaks import EXTENT
from wsl_viz.models.postprocessing import Postprocessing

# The background's strength at each level, where a class's peak is 1. Chosen on the masks of VOC 2007 train.
THRESHOLDS = {"argmax": 0.38, "crf": 0.3, "refined": 0.42}
# An object's plainer parts score below zero, so a map's floor is this mix of its lowest, its mean and all maps' mean.
FLOOR = {"lowest": 0.4, "mean": 0.1, "overall": 0.2}
SMOOTHING = 0.7  # in regions
TRIM = 0.1  # past Otsu's threshold, since a region's features see a little beyond its edge
LOGITS = 12.0  # to a unit of margin


def normalised_cams(class_maps: np.ndarray, present: list[int]) -> np.ndarray:
    """The present ones of the maps [C, h, w], each scaled from 0 at its floor to 1 at its peak."""
    maps = class_maps[present]
    peaks, lowest, means = (reduce(maps, axis=(1, 2), keepdims=True) for reduce in (np.max, np.min, np.mean))
    floors = FLOOR["lowest"] * lowest + FLOOR["mean"] * means + FLOOR["overall"] * class_maps.mean()
    floors = np.where(peaks > np.maximum(floors, 0), floors, lowest)
    return (maps - floors) / np.maximum(peaks - floors, 1e-12)


def uses_peaks(evidence: Evidence) -> bool:
    """Whether a mask is made of separate small things. Otherwise it is refined as that of a photo's subject."""
    return evidence.model.task.finds_peaks(evidence.grid)


def otsu_margin(values: np.ndarray) -> np.ndarray:
    """Values less Otsu's threshold, in units of the distance between the means on its two sides."""
    ordered = np.sort(values, axis=None).astype(float)
    if ordered[-1] - ordered[0] < 1e-9:
        return np.zeros_like(values)
    below, sums = np.arange(1, len(ordered)), (ordered - ordered.mean()).cumsum()[:-1]
    split = int((sums**2 / (below * below[::-1])).argmax()) + 1
    return (values - float(ordered[split - 1 : split + 1].mean())) / float(
        ordered[split:].mean() - ordered[:split].mean()
    )


def label_margin(
    class_maps: np.ndarray, labels: list[int], encoding: Encoding, after: Postprocessing, peaks: bool
) -> np.ndarray:
    """The margin of an image that shows these classes, as image labels alone give it."""
    if peaks:
        heights = class_maps[labels].max(axis=0)
        heights = heights - np.median(heights)
        return heights / max(heights.max(), 1e-6) - EXTENT
    if after.foreground is not None:
        values = after.foreground(encoding.regions).view(encoding.grid.shape).numpy()
        return otsu_margin(cv2.GaussianBlur(values, (0, 0), SMOOTHING, borderType=cv2.BORDER_REFLECT)) - TRIM
    margin = normalised_cams(class_maps, labels).max(axis=0) - THRESHOLDS["refined"]
    if after.segmenter is None:
        return margin
    return (margin + 0.5 - after.segmenter(encoding.regions, [])[0].view(margin.shape).numpy()) / 2


def margins(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """The margin from image labels, and what marks add to it."""
    after, labels = evidence.postprocessing, evidence.present or evidence.ranking[:1]
    margin = label_margin(evidence.class_maps, labels, evidence.encoding, after, uses_peaks(evidence))
    if after.marks is None:
        return margin, np.zeros_like(margin)
    return margin, after.marks(evidence.encoding).view(margin.shape).numpy() + float(after.marks.gain) * margin


def foreground(evidence: Evidence) -> np.ndarray:
    """[rows, columns]: an uncalibrated probability that each region shows a thing, if the image shows any."""
    return np.asarray(expit(LOGITS * np.add(*margins(evidence))))
