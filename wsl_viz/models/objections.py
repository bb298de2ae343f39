"""Things that count against a class wherever they are seen: the "snow" of "wolf, not snow"."""

from dataclasses import dataclass, field, replace

import torch
from torch import Tensor


@dataclass(frozen=True, eq=False)
class Objections:
    """N things, each with its own log-odds. Where none is seen a map stays as it was, which is not linear."""

    weight: Tensor = field(repr=False)  # [N, D]
    bias: Tensor = field(repr=False)  # [N]
    cost: Tensor = field(repr=False)  # [C, N]: what a class loses in a region that surely shows the thing

    def __call__(self, regions: Tensor) -> Tensor:
        """Features [regions, D] to what each class loses there, [C, regions]."""
        return self.cost @ self.bias[:, None].addmm(self.weight, regions.T).sigmoid()

    def waived(self, labels: list[int]) -> "Objections":
        return replace(self, cost=self.cost.index_fill(0, torch.tensor(labels), 0))

    def only(self, labels: list[int]) -> "Objections":
        return replace(self, cost=self.cost[labels])
