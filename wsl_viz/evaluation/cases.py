"""Images worth a look: the worst mistakes, and the answers that negative evidence changed."""

from dataclasses import dataclass

import numpy as np

from wsl_viz.evaluation.report import Report


@dataclass(frozen=True)
class Case:
    """`label` is the class that the wrong answer is about: missed if the image shows it, and else wrongly named."""

    image: int
    label: int


def worst_mistakes(report: Report) -> list[Case]:
    """Each image with a wrong answer, the most confident first."""
    margins, labels = _margins(report, report.scores)
    return _ranked(-margins, labels)


def fixed_and_broken(report: Report) -> tuple[list[Case], list[Case]]:
    """The answers that are right only with negative evidence, and those right only at alpha 0. Clearest first."""
    own, own_labels = _margins(report, report.repooled())
    without, labels_without = _margins(report, report.repooled(alpha=0))
    return _ranked(np.minimum(own, -without), labels_without), _ranked(np.minimum(without, -own), own_labels)


def closest_calls(report: Report) -> list[Case]:
    """Each image's least certain answer, the nearest to a tie first."""
    margins, labels = _margins(report, report.scores)
    return _ranked(1 / (np.abs(margins) + 1e-9), labels)


def confusion(report: Report) -> np.ndarray:
    """[true class, named class] counts. With several labels an image, a wrong name counts against each true one."""
    truth = report.targets > 0
    scores = report.scores
    named = scores > report.threshold if report.thresholded else scores == scores.max(axis=1, keepdims=True)
    wrong = named & (report.targets == 0 if report.multi_label else ~truth)
    return (truth.T.astype(float) @ wrong + np.diag((named & truth).sum(axis=0))).astype(int)


def _margins(report: Report, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How right each answer is, below 0 if wrong, and the class at stake: [N, C], or [N, 1] for one answer an image."""
    truth = report.targets > 0
    if report.thresholded:
        margins = np.where(report.targets < 0, np.inf, np.where(truth, 1, -1) * (scores - report.threshold))
        return margins, np.broadcast_to(np.arange(truth.shape[1]), truth.shape)
    rivals = np.where(truth, -np.inf, scores)
    margins = np.where(truth, scores, -np.inf).max(axis=1) - rivals.max(axis=1)
    return np.where(truth.any(axis=1), margins, np.inf)[:, None], rivals.argmax(axis=1)[:, None]


def _ranked(weights: np.ndarray, labels: np.ndarray) -> list[Case]:
    """Each image's heaviest answer, where that is above 0."""
    heaviest = weights.max(axis=1)
    images = np.argsort(-heaviest, kind="stable")[: (heaviest > 0).sum()]
    return [Case(image, int(labels[image, weights[image].argmax()])) for image in images.tolist()]
