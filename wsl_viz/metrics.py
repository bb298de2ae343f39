"""The metrics, in per cent. Scores are [N, C]; targets are [N, C] of 1, 0, or -1 for "left out"."""

import numpy as np

POINT_TOLERANCE = 18  # pixels, as in Oquab et al.'s protocol


def precision_recall(
    scores: np.ndarray, truth: np.ndarray, hits: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """One class's curve, a point for each distinct score. With `hits`, a positive counts only where it is True."""
    known = truth >= 0
    order = np.argsort(-scores[known], kind="stable")
    correct = ((truth > 0) if hits is None else (truth > 0) & hits)[known][order]
    last_of_ties = np.flatnonzero(np.diff(scores[known][order], append=-np.inf))
    found = np.cumsum(correct)[last_of_ties]
    return found / (last_of_ties + 1), found / (truth > 0).sum()


def average_precisions(scores: np.ndarray, targets: np.ndarray, hits: np.ndarray | None = None) -> dict[int, float]:
    """AP, not interpolated, for each class that has a positive."""
    results = {}
    for label in np.flatnonzero((targets > 0).any(axis=0)).tolist():
        precision, recall = precision_recall(
            scores[:, label], targets[:, label], None if hits is None else hits[:, label]
        )
        results[label] = 100 * float(precision @ np.diff(recall, prepend=0))
    return results


def mean_average_precision(scores: np.ndarray, targets: np.ndarray, hits: np.ndarray | None = None) -> float:
    return float(np.mean(list(average_precisions(scores, targets, hits).values()) or [0]))


def accuracy(scores: np.ndarray, targets: np.ndarray) -> float:
    return 100 * float(np.mean(targets[np.arange(len(scores)), scores.argmax(axis=1)] > 0))


def localization(scores: np.ndarray, targets: np.ndarray, boxed: np.ndarray, hits: np.ndarray) -> dict[str, float]:
    """Point localisation over the images that are `boxed` [N], if any of them shows a class."""
    if not (targets[boxed] > 0).any():
        return {}
    return {"localization_map": mean_average_precision(scores[boxed], targets[boxed], hits[boxed])}


def point_hits(point: np.ndarray, boxes: np.ndarray, tolerance: float = POINT_TOLERANCE) -> bool:
    """Whether (x, y) lies within `tolerance` of one of the boxes [K, 4]."""
    return bool(((boxes[:, :2] - tolerance <= point) & (point <= boxes[:, 2:] + tolerance)).all(axis=1).any())


def box_ious(box: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """A box's IoU with each of the boxes [K, 4]."""
    shared = _shared_areas(box, boxes)
    return shared / ((box[2:] - box[:2]).prod() + (boxes[:, 2:] - boxes[:, :2]).prod(axis=1) - shared)


def box_overlaps(box: np.ndarray, boxes: np.ndarray) -> tuple[float, float]:
    """A box's best IoU with the boxes [K, 4], and the best share of it that lies inside one of them."""
    return float(box_ious(box, boxes).max()), float(_shared_areas(box, boxes).max() / (box[2:] - box[:2]).prod())


def _shared_areas(box: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    return (np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])).clip(0).prod(axis=1)


def matched_points(points: np.ndarray, boxes: np.ndarray) -> int:
    """The most points [P, 2] that can each be given a box of their own, of [K, 4], that they lie in."""
    from scipy.sparse import csgraph, csr_array  # slow to import, and explaining needs none of it

    inside = ((boxes[:, :2] <= points[:, None]) & (points[:, None] <= boxes[:, 2:])).all(axis=2)
    return int((csgraph.maximum_bipartite_matching(csr_array(inside)) >= 0).sum())


def matched_within(points: np.ndarray, true: np.ndarray, tolerance: float) -> int:
    """The most points [P, 2] that can each be given a true point of their own, of [K, 2], within `tolerance`."""
    from scipy.sparse import csgraph, csr_array
    from scipy.spatial import KDTree

    pairs = KDTree(points).sparse_distance_matrix(KDTree(true), tolerance, output_type="ndarray")
    near = csr_array((np.ones(len(pairs)), (pairs["i"], pairs["j"])), (len(points), len(true)))
    return int((csgraph.maximum_bipartite_matching(near) >= 0).sum())


def object_figures(counts: np.ndarray) -> dict[str, float]:
    """From each image's objects [N, (true, found, matched)]. The counting error is in objects per image."""
    true, found, matched = counts.sum(axis=0).tolist()
    if not true:
        return {}
    return {
        "object_f1": 200 * matched / (true + found),
        "object_precision": 100 * matched / max(found, 1),
        "object_recall": 100 * matched / true,
        "count_error": float(np.abs(counts[:, 0] - counts[:, 1]).mean()),
    }


def roc_curve(
    scores: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Thresholds from infinity down, and the per cent of the false and of the true of bool [N] that reach each."""
    values, places = np.unique(-scores, return_inverse=True)
    weights = np.ones(len(scores)) if weights is None else weights
    false, true = (np.append(0, np.bincount(places, weights * kind).cumsum()) for kind in (~truth, truth))
    return np.append(np.inf, -values), 100 * false / false[-1], 100 * true / true[-1]


def auroc(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The chance that a positive scores higher than a negative, with ties counting as a half."""
    _, false, true = roc_curve(scores, truth, weights)
    return float(np.trapezoid(true, false)) / 100


def pixel_counts(predicted: np.ndarray, truth: np.ndarray, labels: int) -> np.ndarray:
    """[(intersection, union), labels] for two masks. Pixels where `truth` is negative are void."""
    predicted, truth = predicted[truth >= 0], truth[truth >= 0]
    shared = np.bincount(truth[predicted == truth], minlength=labels)
    return np.stack([shared, np.bincount(predicted, minlength=labels) + np.bincount(truth, minlength=labels) - shared])


def intersections_over_unions(counts: np.ndarray) -> dict[int, float]:
    """IoU for each label that is ever true or predicted, from summed `pixel_counts`."""
    return {label: 100 * float(shared / union) for label, (shared, union) in enumerate(counts.T) if union}


def calibration_error(probabilities: np.ndarray, truth: np.ndarray, bins: int = 10) -> float:
    """The expected calibration error of probabilities [N] for outcomes [N]."""
    slot = np.minimum((probabilities * bins).astype(int), bins - 1)
    return 100 * float(np.abs(np.bincount(slot, probabilities - truth)).sum() / len(truth))


def shows_a_class(targets: np.ndarray) -> np.ndarray:
    """bool [N]."""
    return np.asarray((targets > 0).any(axis=1))


def baseline_accuracy(targets: np.ndarray) -> float:
    """Of always guessing the commonest class."""
    return 100 * float((targets > 0).mean(axis=0).max())


def balanced_accuracy(scores: np.ndarray, targets: np.ndarray) -> float:
    """The mean recall over the classes that have an image."""
    right, labels = targets[np.arange(len(scores)), scores.argmax(axis=1)] > 0, targets.argmax(axis=1)
    return 100 * float(np.mean([right[labels == label].mean() for label in np.unique(labels)]))
