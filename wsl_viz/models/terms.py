"""What a head adds to its linear layer. Each term changes the class maps, in the order of TERMS."""

from dataclasses import dataclass, field, replace
from typing import Protocol, Self
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.bag import Bag
from wsl_viz.models.components import Component, stored


class Scorer(Protocol):
    def __call__(self, regions: Tensor, /) -> Tensor:
        """Features [N, D] to the scores [C, N] of a head's linear layer and its negative prompts."""


@dataclass(frozen=True, eq=False)
class Term(Component):
    def apply(self, scores: Tensor, bag: Bag, plain: Scorer) -> Tensor:
        """The bag's scores [C, N] with this term."""
        raise NotImplementedError

    def scaled(self, gain: float) -> Self:
        """The term of a head whose scores are `gain` times as large."""
        return self


@dataclass(frozen=True, eq=False)
class NegativePrompts(Term):
    """Things that count against a class wherever they are seen, such as the "snow" of "wolf, not snow"."""

    weight: Tensor = stored("objections.weight", "N D")
    bias: Tensor = stored("objections.bias", "N")
    cost: Tensor = stored("objections.cost", "C N")  # what a class loses in a region that surely shows the thing
    # Gives the log-odds that a region is the thing and not the class, so that "not wolf" spares a husky.
    contrast: Tensor | None = stored("objections.contrast", "N D", default=None)

    def __call__(self, regions: Tensor) -> Tensor:
        """Features [n, D] to what each class loses there, [n, C]."""
        seen = functional.linear(regions, self.weight, self.bias).sigmoid()
        if self.contrast is not None:
            seen = seen * functional.linear(regions, self.contrast).sigmoid()
        return seen @ self.cost.T

    def apply(self, scores: Tensor, bag: Bag, plain: Scorer) -> Tensor:
        return scores - bag.each(self).T

    def scaled(self, gain: float) -> Self:
        return replace(self, cost=self.cost * gain)


@dataclass(frozen=True, eq=False)
class Competition(Term):
    """Soft non-maximum suppression between classes whose maps cover the same regions, such as husky and wolf.

    Class c loses j's positive map if the two positive maps overlap, by their cosine, and j outscores c on c's own best
    regions. Those margins cannot be positive all round a circle of classes, so the best of any group loses nothing.
    """

    overlap: Tensor = stored("competition.overlap", "2")  # the cosines at which it begins and is complete
    margin: Tensor = stored("competition.margin", "1")  # likewise, from 0

    def apply(self, scores: Tensor, bag: Bag, plain: Scorer) -> Tensor:
        positive, best = scores.relu(), scores.softmax(dim=1)
        unit, (least, full) = functional.normalize(positive, dim=1), self.overlap
        shared = ((unit @ unit.T - least) / (full - least)).clamp(0, 1)
        beaten = ((best @ scores.T - (best * scores).sum(dim=1, keepdim=True)) / self.margin).clamp(0, 1)
        return scores - (shared * beaten) @ positive

    def scaled(self, gain: float) -> Self:
        return replace(self, margin=self.margin * gain)


@dataclass(frozen=True, eq=False)
class MemoryBank(Term):
    """Nearest-neighbour anomaly scores, as in PatchCore: a region's novelty is its distance from the normal ones."""

    normal: Tensor = stored("normal", "N D", torch.float16)  # of unit length
    # The mean and deviation of the distance, over held-out normal regions.
    distance: Tensor = stored("normal_distance", "2", default_factory=lambda: torch.tensor([0.0, 1.0]))
    weight: Tensor = stored("novelty_weight", "C", default_factory=lambda: torch.ones(1))
    _cosines: WeakKeyDictionary[Bag, Tensor] = field(default_factory=WeakKeyDictionary, repr=False)

    def novelty(self, bag: Bag) -> Tensor:
        """[N], in deviations. The search is slow, so its result lasts as long as the bag."""
        if bag not in self._cosines:
            self._cosines[bag] = bag.each(lambda block: (functional.normalize(block, dim=1) @ self.normal.T).amax(1))
        return (1 - self._cosines[bag] - self.distance[0]) / self.distance[1]

    def apply(self, scores: Tensor, bag: Bag, plain: Scorer) -> Tensor:
        return scores + self.weight[:, None] * self.novelty(bag)

    def scaled(self, gain: float) -> Self:
        return replace(self, weight=self.weight * gain)


@dataclass(frozen=True, eq=False)
class MutedConcepts(Term):
    """Regions of a muted concept are scored as if they had the features `blank`, those of an average region.

    There are G clusterings into K concepts, one for each audit that muted something. In each, a region belongs to the
    concept that scores it highest.
    """

    weight: Tensor = stored("muting.weight", "G K D")
    bias: Tensor = stored("muting.bias", "G K")
    muted: Tensor = stored("muting.muted", "G K")  # above 0 for a muted concept
    blank: Tensor = stored("muting.blank", "D")  # the features of an average region

    def covers(self, regions: Tensor) -> Tensor:
        """Features [N, D] to bool [N]."""
        concepts = (self.weight @ regions.T + self.bias[..., None]).argmax(dim=1)
        return (self.muted.gather(1, concepts) > 0).any(dim=0)

    def apply(self, scores: Tensor, bag: Bag, plain: Scorer) -> Tensor:
        return torch.where(bag.each(self.covers), plain(self.blank[None]), scores)

    def after(self, earlier: "MutedConcepts | None") -> "MutedConcepts":
        """Join this term to an earlier one. The smaller clustering is padded by repeating its last concept."""
        if earlier is None:
            return self
        concepts = torch.arange(max(one.muted.shape[1] for one in (earlier, self)))

        def joined(*parts: Tensor) -> Tensor:
            return torch.cat([part[:, concepts.clamp(max=part.shape[1] - 1)] for part in parts])

        weight, bias = joined(earlier.weight, self.weight), joined(earlier.bias, self.bias)
        return MutedConcepts(weight, bias, joined(earlier.muted, self.muted), self.blank)


@dataclass(frozen=True, eq=False)
class Softplus(Term):
    """Keeps scores above a floor, so that empty regions cannot cancel full ones."""

    unit: Tensor = stored("softplus.unit", "C")  # the score from which on it is nearly linear
    floor: Tensor = stored("softplus.floor", "C")

    def apply(self, scores: Tensor, bag: Bag, plain: Scorer) -> Tensor:
        return self.floor[:, None] + self.unit[:, None] * functional.softplus(scores / self.unit[:, None])

    def scaled(self, gain: float) -> Self:
        return replace(self, unit=self.unit * gain, floor=self.floor * gain)


TERMS: tuple[type[Term], ...] = (NegativePrompts, MemoryBank, MutedConcepts, Competition, Softplus)
