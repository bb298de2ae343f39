"""Which regions a corrected head sets aside, told by their features so that it holds on any photo."""

from dataclasses import dataclass, field

import torch
from torch import Tensor


@dataclass(frozen=True, eq=False)
class Muting:
    """G groupings of regions into K concepts, one for each audit that muted something.

    A region belongs to the concept that scores it highest, and is set aside if any grouping has that concept muted.
    """

    weight: Tensor = field(repr=False)  # [G, K, D]
    bias: Tensor = field(repr=False)  # [G, K]
    muted: Tensor = field(repr=False)  # [G, K] of bool
    blank: Tensor = field(repr=False)  # [D]: an average region, which is scored in the place of each one set aside

    def covers(self, regions: Tensor) -> Tensor:
        """Features [regions, D] to bool [regions]."""
        concepts = (self.weight @ regions.T + self.bias[..., None]).argmax(dim=1)
        return self.muted.gather(1, concepts).any(dim=0)

    def after(self, earlier: "Muting | None") -> "Muting":
        """One that also covers what `earlier` does. A smaller grouping repeats its last concept, to no effect."""
        if earlier is None:
            return self
        concepts = torch.arange(max(one.muted.shape[1] for one in (earlier, self)))

        def joined(*parts: Tensor) -> Tensor:
            return torch.cat([part[:, concepts.clamp(max=part.shape[1] - 1)] for part in parts])

        weight, bias = joined(earlier.weight, self.weight), joined(earlier.bias, self.bias)
        return Muting(weight, bias, joined(earlier.muted, self.muted), self.blank)
