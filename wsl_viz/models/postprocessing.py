"""What a model keeps for reading its maps. None of it changes a score."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.bag import Bag
from wsl_viz.limits import MAX_MAPS
from wsl_viz.models.components import Component, stored

# The cosine distance over which an anchor fades. A missed part of an object looks like the background, which is far
# more common, so its anchor must not reach far.
OBJECT_REACH, BACKGROUND_REACH = 0.1, 0.25


@dataclass(frozen=True, eq=False)
class Segmenter(Component):
    """A linear layer from a region's features to its share of the background and of each class."""

    weight: Tensor = stored("segmenter", "1+C D+1")

    @staticmethod
    def inputs(regions: Tensor) -> Tensor:
        """[N, D] to unit length, so that an object's plain parts count as much as its distinctive ones, and a 1."""
        return functional.pad(functional.normalize(regions, dim=1), (0, 1), value=1)

    def __call__(self, regions: Tensor, labels: list[int]) -> Tensor:
        """Features [N, D] to the shares [1 + K, N] of the background and of K classes."""
        return self.only(labels).weight @ self.inputs(regions).T

    def only(self, labels: list[int]) -> Self:
        return type(self)(self.weight[[0, *(label + 1 for label in labels)]])


@dataclass(frozen=True, eq=False)
class Foreground(Component):
    """The direction in feature space that separates foreground from background, in every class."""

    direction: Tensor = stored("foreground", "D")

    def __call__(self, regions: Tensor) -> Tensor:
        """Features [N, D] to [N]. Only differences within an image have a meaning."""
        return functional.normalize(regions, dim=1) @ self.direction


@dataclass(frozen=True, eq=False)
class MarkLayer(Component):
    """What a user's marks add to a mask's margin, from image-centred features.

    A linear layer and a gain act on all regions. An anchor is one marked region, and shifts those that look like it.
    """

    weight: Tensor = stored("marks.weight", "D+1")
    gain: Tensor = stored("marks.gain", "1")
    anchors: Tensor | None = stored("marks.anchors", "N D", default=None)  # of unit length
    shifts: Tensor | None = stored("marks.shifts", "N", default=None)

    def __call__(self, bag: Bag) -> Tensor:
        """[N], without the gain's part."""
        mean = mean_embedding(bag)

        def correction(block: Tensor) -> Tensor:
            centred = functional.normalize(block, dim=1) - mean
            return self.linear(centred) + self._nearest_shifts(centred)

        return bag.each(correction)

    def linear(self, centred: Tensor) -> Tensor:
        return centred @ self.weight[:-1] + self.weight[-1]

    def _nearest_shifts(self, centred: Tensor) -> Tensor | float:
        """The strongest shift up plus the strongest down, so that anchors which are alike do not add up."""
        if self.anchors is None or self.shifts is None:
            return 0.0
        distances = 1 - functional.normalize(centred, dim=1) @ self.anchors.T
        shifts = self.shifts * torch.exp(-distances / torch.where(self.shifts > 0, OBJECT_REACH, BACKGROUND_REACH))
        return shifts.amax(dim=1).clamp(min=0) + shifts.amin(dim=1).clamp(max=0)


@dataclass(frozen=True, eq=False)
class Prototypes(Component):
    """The centres of each class's modalities: one for M = 1, two for M = 2, and so on."""

    centres: Tensor = stored("prototypes", f"C {sum(range(MAX_MAPS + 1))} P", torch.float16)
    projection: Tensor = stored("projection", "D P", torch.float16)  # into the space that the centres lie in


@dataclass(frozen=True, eq=False)
class ClassCentres(Component):
    """For the out-of-distribution detector: each class's mean embedding, and how far its images lie from it."""

    centres: Tensor = stored("familiar.centres", "K D")  # of unit length
    reach: Tensor = stored("familiar.reach", "1")  # a cosine distance
    least_regions: Tensor | None = stored("familiar.least_regions", "1", default=None)  # in a familiar image


def mean_embedding(bag: Bag) -> Tensor:
    """[D]: the mean of a bag's regions, each at unit length."""
    return (
        torch.stack([functional.normalize(block).sum(dim=0) for block in bag.blocks()]).sum(dim=0) / bag.layout.regions
    )


@dataclass(frozen=True, eq=False)
class Postprocessing:
    """Of one scale."""

    segmenter: Segmenter | None = None
    prototypes: Prototypes | None = None
    class_centres: ClassCentres | None = None
    foreground: Foreground | None = None
    marks: MarkLayer | None = None

    def only(self, labels: list[int]) -> "Postprocessing":
        return Postprocessing(*(part and part.only(labels) for part in vars(self).values()))


POSTPROCESSORS = (Segmenter, Prototypes, ClassCentres, Foreground, MarkLayer)  # in the order of the fields above
