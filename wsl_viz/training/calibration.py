"""Making probabilities honest: a temperature and offsets, fitted on held-out scores and folded into the weights."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.models.head import Head
from wsl_viz.pooling.settings import MAX_BETA
from wsl_viz.training.minimising import minimise
from wsl_viz.training.problem import importance

OFFSET_SPREAD, FREE_SPREAD = 0.3, 3.0  # for offsets that a loss has set, and for those that it left free


@dataclass(frozen=True)
class Calibration:
    """calibrated score = gain * score + offsets [C]."""

    gain: float
    offsets: Tensor

    def fold(self, head: Head) -> Head:
        """A head whose scores are the calibrated ones."""
        pooling, bias = head.pooling, head.bias * self.gain + self.offsets[:, None] / head.offset_gain
        if pooling.beta is not None and not head.pool_first:
            pooling = replace(pooling, beta=min(pooling.beta / self.gain, MAX_BETA))
        novelty_weight = None if head.novelty_weight is None else head.novelty_weight * self.gain
        return replace(head, weight=head.weight * self.gain, bias=bias, pooling=pooling, novelty_weight=novelty_weight)


def calibrate(scores: Tensor, targets: np.ndarray, multi_label: bool, offset_spread: float) -> Calibration:
    """Platt scaling of scores [N, C]. `offset_spread` is how far a class's offset is expected to lie from the rest.

    Targets are softened as Platt's are, so that a few perfectly ranked images do not buy certainty. Rival
    classes weigh the same, as they do in the fit, or the offsets would hand every doubtful image to the commonest.
    """
    count, classes = scores.shape
    if count == 0:
        return Calibration(1.0, torch.zeros(classes))
    scores, weights = scores.double(), importance(targets, multi_label).double()
    positive, known = torch.from_numpy(targets > 0).double(), torch.from_numpy(targets >= 0).double()

    def objective(values: Tensor) -> Tensor:
        """Of the gain's logarithm, a shared offset, and each class's own."""
        logits = values[0].exp() * scores + values[1] + values[2:]
        if multi_label:
            soft = torch.where(positive > 0, 1 - 1 / (positive.sum() + 2), 1 / ((known - positive).sum() + 2))
            loss = functional.binary_cross_entropy_with_logits(logits, soft, known, reduction="sum")
        else:
            loss = weights @ functional.cross_entropy(
                logits, positive, reduction="none", label_smoothing=1 / (count + 2)
            )
        return loss + (values[:2] ** 2).sum() / 8 + (values[2:] ** 2).sum() / (2 * offset_spread**2)

    fitted, _ = minimise(objective, torch.zeros(classes + 2, dtype=torch.float64), 200)
    return Calibration(float(fitted[0].exp()), (fitted[1] + fitted[2:]).float())
