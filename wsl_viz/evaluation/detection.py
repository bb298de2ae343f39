"""Detection mAP and CorLoc at IoU 0.5, by PASCAL VOC's rules."""

import numpy as np

from wsl_viz import metrics

LEAST_IOU = 0.5


class Detections:
    """Accumulates matches between found and true boxes, for one class of one image at a time."""

    def __init__(self, classes: int) -> None:
        self.found: list[tuple[int, float, bool]] = []  # class, score, and whether it is right
        self.owed = np.zeros((classes, 3), dtype=int)  # true boxes, images with one, those whose best box is on one

    def add(self, label: int, boxes: np.ndarray, scores: np.ndarray, truth: np.ndarray, difficult: np.ndarray) -> None:
        """Found `boxes` [K, 4] against the `truth` [T, 4]. One that is `difficult` [T] counts neither way."""
        taken, located = np.zeros(len(truth), dtype=bool), False
        for rank, one in enumerate(np.argsort(-scores, kind="stable")):
            overlaps = metrics.box_ious(boxes[one], truth)
            if overlaps.max(initial=0) < LEAST_IOU:
                self.found.append((label, scores[one], False))
                continue
            nearest, located = overlaps.argmax(), located or rank == 0
            if not difficult[nearest]:
                self.found.append((label, scores[one], not taken[nearest]))
                taken[nearest] = True
        if wanted := int((~difficult).sum()):
            self.owed[label] += wanted, 1, located


def detection_precisions(found: np.ndarray, owed: np.ndarray) -> dict[int, float]:
    """Each class's AP in per cent, from `Detections`' lists. Precision is the best at that recall or a higher one."""
    results = {}
    for label, true_boxes in enumerate(owed[:, 0].tolist()):
        if true_boxes:
            _, scores, right = found[found[:, 0] == label].T
            area = 0.0
            if right.any():
                precision, recall = metrics.precision_recall(scores, right)
                area = float(np.maximum.accumulate(precision[::-1])[::-1] @ np.diff(recall, prepend=0))
            results[label] = 100 * float(area * right.sum() / true_boxes)
    return results


def detection_figures(found: np.ndarray, owed: np.ndarray) -> dict[str, float]:
    """Detection mAP and CorLoc, as means over the classes that have a true box."""
    _, images, located = owed[owed[:, 0] > 0].T
    if not len(images):
        return {}
    return {
        "detection_map": float(np.mean(list(detection_precisions(found, owed).values()))),
        "corloc": 100 * float(np.mean(located / images)),
    }
