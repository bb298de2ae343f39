"""Images worth a look: the worst mistakes, and the answers that negative evidence changed."""

from dataclasses import dataclass

import numpy as np

from wsl_viz.evaluation.report import Report


@dataclass(frozen=True)
class Case:
    """A wrong answer. `label` is the class that was missed, or the one that was wrongly named."""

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


def answer_names(report: Report) -> list[str]:
    """The classes and then, for a model with a threshold, the answer that none is present."""
    return report.classes + [report.normal_class or "nothing"] * report.thresholded


def confusion(report: Report) -> np.ndarray:
    """[true, named] counts over `answer_names`.

    With several labels an image, a wrong name counts against each true one, and each miss is in the last column.
    """
    named, targets = _named(report)
    truth = targets > 0
    counts = truth.T.astype(float) @ (named & ~truth) + np.diag((named & truth).sum(axis=0))
    if _judges_each_class(report):
        counts[:-1, -1] = (truth & ~named).sum(axis=0)[:-1]
    return counts.astype(int)


def class_table(report: Report) -> dict[str, np.ndarray]:
    """Columns with a row for each of `answer_names`. Rates are in per cent, and NaN where they are undefined."""
    named, targets = _named(report)
    images, claimed, right = (one.sum(axis=0) for one in (targets > 0, named, named & (targets > 0)))
    with np.errstate(invalid="ignore"):
        rates = {"precision": 100 * right / claimed, "recall": 100 * right / images}
    return {"images": images, "missed": images - right, "wrongly named": claimed - right} | rates


def _judges_each_class(report: Report) -> bool:
    return report.thresholded and not report.one_answer


def _named(report: Report) -> tuple[np.ndarray, np.ndarray]:
    """The model's answers, as bool, and the targets, over `answer_names`."""
    scores, targets = report.with_normal_class(report.scores)
    if not _judges_each_class(report):
        return scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1]), targets
    present = (report.scores > report.threshold) & (report.targets >= 0)
    return np.c_[present, ~present.any(axis=1)], targets


def _margins(report: Report, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How right each answer is, below 0 if wrong, and the class at stake: [N, C], or [N, 1] for one answer an image."""
    if _judges_each_class(report):
        margins = np.where(report.targets > 0, 1, -1) * (scores - report.threshold)
        return np.where(report.targets < 0, np.inf, margins), np.indices(margins.shape)[1]
    scores, targets = report.with_normal_class(scores)
    truth = targets > 0
    rivals = np.where(truth, -np.inf, scores)
    margins = np.where(truth, scores, -np.inf).max(axis=1) - rivals.max(axis=1)
    missed = rivals.argmax(axis=1) == report.targets.shape[1]
    labels = np.where(missed, truth.argmax(axis=1), rivals.argmax(axis=1))
    return np.where(truth.any(axis=1), margins, np.inf)[:, None], labels[:, None]


def _ranked(weights: np.ndarray, labels: np.ndarray) -> list[Case]:
    """The case with the largest weight in each image, if that weight is above 0."""
    heaviest = weights.max(axis=1)
    images = np.argsort(-heaviest, kind="stable")[: (heaviest > 0).sum()]
    return [Case(image, int(labels[image, weights[image].argmax()])) for image in images.tolist()]
