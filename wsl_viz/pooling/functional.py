"""WILDCAT's spatial pooling (Eq. 6.3) and its smooth form (Eq. 6.4). Every model uses a setting of it."""

import torch
from torch import Tensor

from wsl_viz.pooling.settings import Pooling


def pool(scores: Tensor, pooling: Pooling) -> Tensor:
    """Pool regions' scores into h+ + alpha * h-. Differentiable.

    Parameters
    ----------
    scores : Tensor [..., regions]
        Only the last axis is pooled, so flatten a map first.
    pooling : Pooling
        The setting, such as one of PRESETS.

    Returns
    -------
    Tensor [...]
        A score for each row.
    """
    return pooling.score(*tails(scores, pooling))


def tails(scores: Tensor, pooling: Pooling) -> tuple[Tensor, Tensor]:
    """The evidence for (top) and against (low), each [...]. A side that selects no region is 0."""
    k_plus, k_minus = pooling.counts(scores.shape[-1])
    return _highest(scores, k_plus, pooling.beta), -_highest(-scores, k_minus, pooling.beta) + 0.0


def soft_mean(scores: Tensor, beta: float) -> Tensor:
    """log(mean(exp(beta * scores))) / beta: the minimum, mean and maximum as beta goes to -inf, 0 and +inf."""
    # As beta nears 0 this divides a small difference by a small number, which needs double precision.
    wide = scores if scores.device.type == "mps" else scores.double()
    return ((torch.logsumexp(beta * wide, dim=-1) - wide.new_full((), scores.shape[-1]).log()) / beta).to(scores.dtype)


def _highest(scores: Tensor, k: int, beta: float | None) -> Tensor:
    if k == 0:
        return scores.new_zeros(scores.shape[:-1])  # onnxruntime-web gives an empty sum the wrong shape
    if beta is not None:
        return soft_mean(scores, beta)
    return (scores if k == scores.shape[-1] else scores.topk(k, sorted=False).values).mean(dim=-1)
