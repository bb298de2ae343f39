"""The losses of section 5.4.1.

Each takes scores [B, C], targets [B, C] of 1, 0, or -1 for "left out", and each image's importance [B].
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional


def cross_entropy(scores: Tensor, targets: Tensor, importance: Tensor) -> Tensor:
    return (functional.cross_entropy(scores, targets.argmax(dim=1), reduction="none") * importance).mean()


def one_versus_all(scores: Tensor, targets: Tensor, importance: Tensor) -> Tensor:
    known = (targets >= 0).to(scores.dtype) * importance[:, None]
    return functional.binary_cross_entropy_with_logits(scores, (targets > 0).to(scores.dtype), known)


def ap_ranking(scores: Tensor, targets: Tensor, importance: Tensor) -> Tensor:
    """Eq. 5.11, an upper bound of 1 - AP within the batch, averaged over the classes that the batch can rank.

    AP already counts a rare class as much as a common one, so it takes no notice of `importance`.
    """
    from wsl_viz.svm.ranking import most_violated_ranking  # the package brings scikit-learn, which is slow to import

    losses = []
    for column, truth in zip(scores.T, targets.T, strict=True):
        known, positive = column[truth >= 0], (truth[truth >= 0] > 0).cpu().numpy()
        if positive.any() and not positive.all():
            delta, coefficients = most_violated_ranking(known.detach().cpu().double().numpy(), positive)
            losses.append(delta + known.new_tensor(coefficients) @ known)
    return torch.stack(losses).mean() if losses else scores.sum() * 0


LOSS_FUNCTIONS: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "cross-entropy": cross_entropy,
    "one-vs-all": one_versus_all,
    "ap": ap_ranking,
}
