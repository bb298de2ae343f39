"""How unlike the normal images a region is."""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from torch import Tensor
from torch.nn import functional

from wsl_viz.encoders.encoding import Encoding


@dataclass(frozen=True, eq=False)
class Novelty:
    """A region's cosine distance to the nearest normal region, in deviations of unseen normal regions' own."""

    normal: Tensor = field(repr=False)  # [N, D], of unit length
    mean: float = 0.0
    deviation: float = 1.0
    _measured: WeakKeyDictionary[Encoding, Tensor] = field(default_factory=WeakKeyDictionary, init=False, repr=False)

    def of(self, encoding: Encoding) -> Tensor:
        """[regions]. The search is slow, so its result lasts as long as the encoding."""
        if encoding not in self._measured:
            self._measured[encoding] = encoding.each(lambda block, _: self(block))
        return self._measured[encoding]

    def __call__(self, regions: Tensor) -> Tensor:
        """Features [regions, D] to [regions]."""
        nearest = (functional.normalize(regions, dim=1) @ self.normal.T).amax(dim=1)
        return (1 - nearest - self.mean) / self.deviation
