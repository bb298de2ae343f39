"""The linear layer that scores every region for every class, and what is stored beside it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.encoders.encoding import Encoding
from wsl_viz.models.familiar import Familiar
from wsl_viz.models.muting import Muting
from wsl_viz.models.novelty import Novelty
from wsl_viz.models.objections import Objections
from wsl_viz.pooling.functional import pool
from wsl_viz.pooling.presets import PRESETS
from wsl_viz.pooling.settings import Pooling


@dataclass(frozen=True, eq=False)
class Head:
    """The multi-map transfer layer of section 6.2.2, with C classes and L maps a class, and its own pooling."""

    weight: Tensor = field(repr=False)  # [C, L, D]
    bias: Tensor = field(repr=False)  # [C, L]
    pooling: Pooling = PRESETS["wildcat"]
    pool_first: bool = False  # architecture B of Table 6.2: features are pooled before the classifier
    multi_label: bool = False  # each class is a yes or no of its own, and not one of rivals
    projection: Tensor | None = field(default=None, repr=False)  # [D, P]: the space that the prototypes live in
    prototypes: Tensor | None = field(default=None, repr=False)  # [C, 136, P]: 1 for M = 1, 2 for M = 2, and so on
    segmenter: Tensor | None = field(default=None, repr=False)  # [1 + C, D + 1]: the background, then each class
    muting: Muting | None = None
    novelty: Novelty | None = field(default=None, repr=False)
    novelty_weight: Tensor | None = field(default=None, repr=False)  # [C]: how much of it each class's map takes in
    objections: Objections | None = None
    familiar: Familiar | None = None
    self_taught: bool = False  # the segmenter learned from masks that it helped to draw; older ones did not

    @cached_property
    def _averaged(self) -> tuple[Tensor, Tensor]:
        return self.weight.mean(dim=1), self.bias.mean(dim=1)

    @property
    def offset_gain(self) -> float:
        """How far a score moves when 1 is added to the bias."""
        return 1 if self.pool_first else self.pooling.offset_gain

    def maps(self, encoding: Encoding) -> Tensor:
        """Each class's signed map, [C, rows, columns]."""
        novelty = None if self.novelty is None else self.novelty.of(encoding)
        scores = encoding.each(
            lambda block, place: self.region_scores(block, None if novelty is None else novelty[place]).T
        )
        return scores.T.contiguous().unflatten(1, encoding.grid.shape)

    def scores(self, encoding: Encoding) -> Tensor:
        """[C], under the head's own pooling."""
        if self.pool_first:
            weight, bias = self._averaged
            return bias[:, None].addmm(weight, pool(self.shown(encoding.regions).T, self.pooling)[:, None])[:, 0]
        return pool(self.maps(encoding).flatten(1), self.pooling)

    def set_aside(self, regions: Tensor) -> Tensor:
        """Features [regions, D] to bool [regions]: those that a correction said are not evidence."""
        return torch.zeros(len(regions), dtype=torch.bool) if self.muting is None else self.muting.covers(regions)

    def shown(self, regions: Tensor) -> Tensor:
        """Features [regions, D] as the layer sees them, with a blank for each one that is set aside."""
        return regions if self.muting is None else self.muting.blank.where(self.set_aside(regions)[:, None], regions)

    def region_scores(self, regions: Tensor, novelty: Tensor | None = None) -> Tensor:
        """Features [regions, D] to [C, regions]. Class-wise pooling (Eq. 6.2) is a mean, so it goes first."""
        weight, bias = self._averaged
        return self._finished(bias[:, None].addmm(weight, self.shown(regions).T), regions, slice(None), novelty)

    def layer_maps(self, regions: Tensor, label: int) -> Tensor:
        """Features [regions, D] to one class's maps before class-wise pooling, [L, regions]."""
        return self._finished(self.weight[label] @ self.shown(regions).T + self.bias[label, :, None], regions, label)

    def _finished(self, scores: Tensor, regions: Tensor, labels: int | slice, novelty: Tensor | None = None) -> Tensor:
        """The layer's scores with the terms that are not linear."""
        if self.objections is not None:
            scores = scores - self.objections(self.shown(regions))[labels]
        if self.novelty is None or self.novelty_weight is None:
            return scores
        novelty = self.novelty(regions) if novelty is None else novelty
        return scores + self.novelty_weight[labels, None] * novelty.masked_fill(self.set_aside(regions), 0)

    def votes(self, regions: Tensor, labels: list[int]) -> Tensor | None:
        """Features [regions, D] to the segmenter's shares [1 + K, regions] of the background and of K classes."""
        return None if self.segmenter is None else self.segmenter[segmenter_rows(labels)] @ segmenter_inputs(regions).T

    def only(self, labels: list[int]) -> "Head":
        """The head of a model that knows only these classes."""
        return replace(
            self,
            weight=self.weight[labels],
            bias=self.bias[labels],
            prototypes=None if self.prototypes is None else self.prototypes[labels],
            segmenter=None if self.segmenter is None else self.segmenter[segmenter_rows(labels)],
            novelty_weight=None if self.novelty_weight is None else self.novelty_weight[labels],
            objections=self.objections and self.objections.only(labels),
        )


def segmenter_inputs(regions: Tensor) -> Tensor:
    """[regions, D] to unit length, so that an object's plain parts count as much as its telling ones, and a 1."""
    return functional.pad(functional.normalize(regions, dim=1), (0, 1), value=1)


def segmenter_rows(labels: list[int]) -> list[int]:
    return [0, *(label + 1 for label in labels)]
