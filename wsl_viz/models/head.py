"""The linear layer that scores every region for every class, and what is stored beside it."""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor
from torch.nn import functional

from wsl_viz.pooling.functional import pool
from wsl_viz.pooling.settings import Pooling


@dataclass(frozen=True, eq=False)
class Head:
    """The multi-map transfer layer of section 6.2.2, with C classes and L maps a class."""

    weight: Tensor  # [C, L, D]
    bias: Tensor  # [C, L]
    projection: Tensor | None = None  # [D, P]: the space that the prototypes live in
    prototypes: Tensor | None = None  # [C, 136, P]: 1 for M = 1, then 2 for M = 2, and so on to 16
    segmenter: Tensor | None = None  # [1 + C, D + 1]: weights and a bias, for the background and each class

    @cached_property
    def _averaged(self) -> tuple[Tensor, Tensor]:
        return self.weight.mean(dim=1), self.bias.mean(dim=1)

    def class_maps(self, features: Tensor) -> Tensor:
        """Features [..., regions, D] to [..., C, regions]. Class-wise pooling (Eq. 6.2) is a mean, so it goes first."""
        weight, bias = self._averaged
        return (features @ weight.T + bias).transpose(-1, -2)

    def layer_maps(self, features: Tensor, label: int) -> Tensor:
        """Features [regions, D] to one class's maps before class-wise pooling, [L, regions]."""
        return self.weight[label] @ features.T + self.bias[label, :, None]

    def votes(self, features: Tensor, labels: list[int]) -> Tensor | None:
        """Features [regions, D] to the segmenter's shares [1 + K, regions] of the background and of K classes."""
        if self.segmenter is None:
            return None
        return self.segmenter[[0, *(label + 1 for label in labels)]] @ segmenter_inputs(features).T

    def scores(self, features: Tensor, pooling: Pooling, pool_first: bool = False) -> Tensor:
        """Features [..., regions, D] to [..., C]. `pool_first` is architecture B of Table 6.2."""
        if pool_first:
            return self.class_maps(pool(features.transpose(-1, -2), pooling).unsqueeze(-2)).squeeze(-1)
        return pool(self.class_maps(features), pooling)


def segmenter_inputs(features: Tensor) -> Tensor:
    """[regions, D] to unit length, so that an object's plain parts count as much as its telling ones, and a 1."""
    return functional.pad(functional.normalize(features, dim=1), (0, 1), value=1)
