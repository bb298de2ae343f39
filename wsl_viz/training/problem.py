"""What a head is fitted to."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wsl_viz.encoders.encoding import Encodings
from wsl_viz.encoders.stored import StoredEncodings
from wsl_viz.models.head import Head


class Step(NamedTuple):
    """A fit after an epoch, which is a pass over the images."""

    epoch: int
    loss: float
    head: Head


class Priors(NamedTuple):
    """The prices that alternation puts on a head's size and on the roughness of its maps."""

    ridge: float
    smoothness: float


@dataclass(frozen=True, eq=False)
class Problem:
    encodings: Encodings
    targets: np.ndarray  # [N, C]: 1 where a class is present, 0 where it is absent, and -1 where it is left out
    multi_label: bool
    # A further cost of a weight [C, D] and a bias [C], added to the loss of each image.
    price: Callable[[Tensor, Tensor], Tensor] | None = None
    priors: Priors | None = None  # in place of the usual ones

    def __len__(self) -> int:
        return len(self.targets)

    @cached_property
    def importance(self) -> Tensor:
        return importance(self.targets, self.multi_label)

    def part(self, indices: Sequence[int]) -> "Problem":
        whole = self.encodings
        encodings = whole.part(indices) if isinstance(whole, StoredEncodings) else [whole[i] for i in indices]
        return replace(self, encodings=encodings, targets=self.targets[list(indices)])

    def spread(self, count: int) -> range:
        """At most `count` of the images, evenly apart."""
        return range(0, len(self), math.ceil(len(self) / count))

    def scores(self, head: Head) -> Tensor:
        """[N, C]."""
        rows = [head.scores(encoding) for encoding in self.encodings]
        return torch.stack(rows) if rows else torch.zeros(self.targets.shape)


def importance(targets: np.ndarray, multi_label: bool) -> Tensor:
    """Each image's weight [N], 1 on average. Rival classes weigh the same in all, so a rare one is not given up."""
    if multi_label or not len(targets):
        return torch.ones(len(targets))
    labels = targets.argmax(axis=1)
    weights = 1 / np.bincount(labels)[labels]
    return torch.from_numpy(weights / weights.mean()).float()
