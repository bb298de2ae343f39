"""What a single-label model's training images were like, by which it knows a photo from elsewhere."""

from dataclasses import dataclass, field

from torch import Tensor
from torch.nn import functional

from wsl_viz.encoders.encoding import Encoding


@dataclass(frozen=True, eq=False)
class Familiar:
    """An image is familiar if its gist is within a cosine distance of `reach` of some class's centre."""

    centres: Tensor = field(repr=False)  # [K, D], of unit length
    reach: Tensor  # [1]

    def holds(self, encoding: Encoding) -> bool:
        return bool(1 - (self.centres @ gist(encoding)).max() <= self.reach)


def gist(encoding: Encoding) -> Tensor:
    """[D], of unit length: the mean direction of an image's regions."""
    return functional.normalize(functional.normalize(encoding.regions, dim=1).mean(dim=0), dim=0)
