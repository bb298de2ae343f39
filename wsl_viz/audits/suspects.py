"""Label-noise detection by leave-one-out ridge regression. The model itself may have memorised a wrong label."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from wsl_viz.audits.images import AuditImages
from wsl_viz.data.dataset import targets
from wsl_viz.linear import ridge_solve
from wsl_viz.tasks import task_of
from wsl_viz.training.calibration import calibrate

RIDGE = 1.0
GAIN = 8.0  # from a regression's 0 to 1 to about the scale of a score, which calibration starts from
FAR_BETTER = 0.6
MAX_WIDTH = 1024  # wider summaries are projected at random


@dataclass(frozen=True)
class Suspect:
    image: int
    suggested: tuple[str, ...]  # what the other images say that it shows, which may be its label
    doubt: float  # from 0 to 1, and above a half where `suggested` is not the label


def find_suspects(images: AuditImages, summaries: np.ndarray) -> list[Suspect]:
    """Every examined image, most suspect first, by a ridge regression that leaves each one out in turn."""
    examined, classes, task = images.examined, images.dataset.classes, task_of(images.dataset)
    truth = targets([images.samples[image] for image in examined], len(classes))
    wanted, included = torch.from_numpy(truth > 0).double(), [not images.items[image].excluded for image in examined]
    weights = task.sample_weights(truth).double() * torch.tensor(included)
    points, scores = _best_descriptor(torch.from_numpy(summaries[examined]), wanted, weights)
    if images.one_label:  # wrong labels blur the fit, so it is made again with less weight on the likely ones
        scores = leave_one_out(points, wanted, weights * torch.where(scores.argmax(1) == wanted.argmax(1), 1, 0.1))
    scores = GAIN * (scores - 0.5)
    calibration = calibrate(scores, truth, task, 0.1 if images.one_label else 2.0)
    logits = (calibration.gain * scores + calibration.offsets).numpy()
    said, absent = task.decide(logits) & (truth >= 0), np.where(truth == 0, logits, -np.inf).max(axis=1)
    present = np.where(truth > 0, logits, np.inf).min(axis=1)
    margins = absent - present if images.one_label else np.maximum(absent, -present)
    doubts = torch.from_numpy(margins).sigmoid().tolist()
    return [
        Suspect(examined[row], tuple(classes[label] for label in np.flatnonzero(said[row])), doubts[row])
        for row in np.argsort(-margins, kind="stable").tolist()
    ]


def leave_one_out(points: Tensor, wanted: Tensor, weights: Tensor) -> Tensor:
    """Each of `points` [N, P] as predicted [N, C] by a weighted ridge regression on all the others, in closed form."""
    weighted = points * weights[:, None]
    solved = ridge_solve(points.T @ weighted, weighted.T, RIDGE)
    leverage = (points * solved.T).sum(dim=1, keepdim=True)
    return (points @ (solved @ wanted) - leverage * wanted) / (1 - leverage)


def _best_descriptor(summaries: Tensor, wanted: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The better of two image descriptors, and its leave-one-out predictions.

    The model's top regions are biased towards its training labels, wrong ones too. They are used only where the whole
    image predicts far worse, as it does for a small fault.
    """
    views = [_standardised(summaries[:, parts]) for parts in ([0, 1], [1, 2])]
    whole, best = ((points, leave_one_out(points, wanted, weights)) for points in views)
    errors = [float(weights @ (scores - wanted).square().sum(dim=1)) for _, scores in (whole, best)]
    return best if errors[1] < FAR_BETTER * errors[0] else whole


def _standardised(summaries: Tensor) -> Tensor:
    """[N, 2, D] to points of about unit length, and a constant that stands for a bias."""
    points = normalize(summaries - summaries.mean(dim=0), dim=-1).flatten(1) / 2**0.5
    if points.shape[1] > MAX_WIDTH:
        random = torch.Generator().manual_seed(0)
        points = points @ torch.randn(points.shape[1], MAX_WIDTH, generator=random) / MAX_WIDTH**0.5
    points = torch.nn.functional.pad(points, (0, 1), value=1).double()
    # Fewer points than dimensions fit in a smaller space, at the same angles.
    return torch.linalg.qr(points.T, mode="r").R.T if len(points) < points.shape[1] else points
