"""A head scores every region for every class: a linear layer, then its terms."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeVar

import torch
from torch import Tensor

from wsl_viz.bag import Bag
from wsl_viz.layouts import Layout
from wsl_viz.models.terms import TERMS, MutedConcepts, NegativePrompts, Term
from wsl_viz.pooling.functional import pool
from wsl_viz.pooling.presets import PRESETS
from wsl_viz.pooling.settings import Pooling
from wsl_viz.tasks import MultiClass, Task

SomeTerm = TypeVar("SomeTerm", bound=Term)


@dataclass(frozen=True, eq=False)
class Head:
    """The multi-map transfer layer of section 6.2.2, with C classes and L maps per class, and its own pooling."""

    weight: Tensor = field(repr=False)  # [C, L, D]
    bias: Tensor = field(repr=False)  # [C, L]
    pooling: Pooling = PRESETS["wildcat"]
    pool_first: bool = False  # architecture B of Table 6.2: features are pooled before the classifier
    task: Task = field(default_factory=MultiClass)
    terms: tuple[Term, ...] = ()

    def maps(self, bag: Bag) -> Tensor:
        """Each class's signed map: [C, rows, columns] for an image."""
        scores = bag.each(lambda block: self._linear(block).T).T
        for term in self.terms:
            scores = term.apply(scores, bag, self._plain)
        if bag.layout.valid is not None:
            scores = scores.where(torch.from_numpy(bag.layout.valid), 0)
        return scores.contiguous().unflatten(1, bag.layout.shape)

    def scores(self, bag: Bag) -> Tensor:
        """[C], under the head's own pooling."""
        pooling = self.pooling_over(bag.layout)
        if self.pool_first:
            return self._linear(pool(bag.layout.pooled(self.shown(bag.regions).T), pooling)[None])[:, 0]
        regions = bag.layout.pooled(self.maps(bag).flatten(1))
        return self.task.extent(regions) * pool(regions, pooling)

    def pooling_over(self, layout: Layout) -> Pooling:
        return self.task.pooling_over(self.pooling, layout)

    def region_scores(self, regions: Tensor) -> Tensor:
        """Features [N, D] to [C, N]."""
        return self.maps(Bag.of(regions))

    def layer_maps(self, regions: Tensor, label: int) -> Tensor:
        """Features [N, D] to one class's maps before class-wise pooling (Eq. 6.2), [L, N]."""
        maps = self.weight[label] @ self.shown(regions).T + self.bias[label, :, None]
        return maps + (self.region_scores(regions)[label] - maps.mean(dim=0)) if self.terms else maps

    def term(self, kind: type[SomeTerm]) -> SomeTerm | None:
        return next((term for term in self.terms if isinstance(term, kind)), None)

    def with_terms(self, *terms: Term | None) -> Self:
        """Add terms. Each replaces any term of the same type."""
        by_kind = {type(term): term for term in (*self.terms, *terms) if term is not None}
        return replace(self, terms=tuple(by_kind[kind] for kind in TERMS if kind in by_kind))

    def without(self, kind: type[Term]) -> Self:
        return replace(self, terms=tuple(term for term in self.terms if not isinstance(term, kind)))

    def set_aside(self, regions: Tensor) -> Tensor:
        """Features [N, D] to bool [N]: the regions of muted concepts."""
        muted = self.term(MutedConcepts)
        return torch.zeros(len(regions), dtype=torch.bool) if muted is None else muted.covers(regions)

    def shown(self, regions: Tensor) -> Tensor:
        """Features [N, D], with a blank in place of each muted region."""
        muted = self.term(MutedConcepts)
        return regions if muted is None else muted.blank.where(muted.covers(regions)[:, None], regions)

    def only(self, labels: list[int]) -> Self:
        """The head of a model that knows only these classes."""
        terms = tuple(term.only(labels) for term in self.terms)
        return replace(self, weight=self.weight[labels], bias=self.bias[labels], terms=terms)

    @property
    def offset_gain(self) -> float:
        """How far a score moves when 1 is added to the bias."""
        return 1 if self.pool_first else self.pooling.offset_gain

    @cached_property
    def _averaged(self) -> tuple[Tensor, Tensor]:
        """Class-wise pooling (Eq. 6.2) is a mean, so it can be applied to the weights."""
        return self.weight.mean(dim=1), self.bias.mean(dim=1)

    def _linear(self, regions: Tensor) -> Tensor:
        weight, bias = self._averaged
        return bias[:, None].addmm(weight, regions.T)

    def _plain(self, regions: Tensor) -> Tensor:
        prompts = self.term(NegativePrompts)
        return self._linear(regions) - (0 if prompts is None else prompts(regions).T)
