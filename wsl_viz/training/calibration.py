"""Making probabilities honest: a temperature and offsets, fitted on held-out scores and folded into the weights."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.models.head import Head
from wsl_viz.pooling.settings import MAX_BETA, Pooling


@dataclass(frozen=True)
class Calibration:
    """calibrated score = gain * score + offsets [C]."""

    gain: float
    offsets: Tensor

    def fold(self, head: Head, pooling: Pooling, pool_first: bool) -> tuple[Head, Pooling]:
        """A head and pooling whose scores are the calibrated ones."""
        # A constant added to a map comes through top once and through low alpha times.
        through = 1 if pool_first else 1 + pooling.alpha * pooling.counts(1)[1]
        folded = replace(
            head, weight=head.weight * self.gain, bias=head.bias * self.gain + self.offsets[:, None] / through
        )
        if pooling.beta is not None and not pool_first:
            pooling = replace(pooling, beta=min(pooling.beta / self.gain, MAX_BETA))
        return folded, pooling


def calibrate(scores: Tensor, targets: Tensor, multi_label: bool, offset_spread: float) -> Calibration:
    """Platt scaling of scores [N, C]. `offset_spread` is how far a class's offset is expected to lie from the rest.

    Targets are softened as Platt's are, so that a few perfectly ranked images do not buy certainty.
    """
    count, classes = scores.shape
    if count == 0:
        return Calibration(1.0, torch.zeros(classes))
    scores, positive, known = scores.double(), (targets > 0).double(), (targets >= 0).double()
    values = torch.zeros(classes + 2, dtype=torch.float64, requires_grad=True)  # log gain, shared offset, offsets
    optimiser = torch.optim.LBFGS([values], max_iter=200, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimiser.zero_grad()
        logits = values[0].exp() * scores + values[1] + values[2:]
        if multi_label:
            soft = torch.where(positive > 0, 1 - 1 / (positive.sum() + 2), 1 / ((known - positive).sum() + 2))
            loss = functional.binary_cross_entropy_with_logits(logits, soft, known, reduction="sum")
        else:
            loss = functional.cross_entropy(logits, positive, reduction="sum", label_smoothing=1 / (count + 2))
        loss = loss + (values[:2] ** 2).sum() / 8 + (values[2:] ** 2).sum() / (2 * offset_spread**2)
        loss.backward()
        return loss

    optimiser.step(objective)
    fitted = values.detach()
    return Calibration(float(fitted[0].exp()), (fitted[1] + fitted[2:]).float())
