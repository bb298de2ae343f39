"""From bags to class maps, scores and an answer. `Model.predict` and the exported module both run this."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from wsl_viz.bag import Bag
from wsl_viz.models.components import Component, stored
from wsl_viz.models.head import Head
from wsl_viz.pooling.functional import tails
from wsl_viz.pooling.settings import Pooling
from wsl_viz.quantities import Estimate
from wsl_viz.regression import Regression
from wsl_viz.tasks import Task


class Outputs(NamedTuple):
    scores: Tensor  # [C]
    probabilities: Tensor  # [C]
    maps: Tensor  # [C, rows, columns]


class NumberOutputs(NamedTuple):
    scores: Tensor  # [C]
    value: Tensor  # [C]
    low: Tensor
    high: Tensor
    maps: Tensor


@dataclass(frozen=True, eq=False)
class Prediction:
    """score = h+ + alpha * h- + offset, for each of C classes.

    The offset is what one map cannot show: what a model's other scales add, the difference made by pooling the
    features first, or the allowance for false alarms in a large scene. For most models it is 0.
    """

    names: tuple[str, ...] = field(repr=False)  # the classes, and then the answer for an image that shows none
    task: Task
    scale: int  # which of the model's scales the bag and the maps are from
    bag: Bag = field(repr=False)
    maps: Tensor = field(repr=False)  # [C, *bag.layout.shape]
    pooling: Pooling
    offsets: Tensor = field(repr=False)  # [C]

    @cached_property
    def tails(self) -> tuple[Tensor, Tensor]:
        """h+ and h-, each [C]."""
        top, low = tails(self.bag.layout.pooled(self.maps.flatten(1)), self.pooling)
        return self.extent * top, self.extent * low

    @cached_property
    def extent(self) -> Tensor | float:
        """The number of regions, if they are summed, and else 1."""
        return self.task.extent(self.bag.layout.pooled(self.maps[0].flatten()))

    @property
    def estimates(self) -> dict[str, Estimate]:
        """Each target's number with its interval. A model of classes has none."""
        return {}

    @cached_property
    def scores(self) -> Tensor:
        return self.pooling.score(*self.tails) + self.offsets

    @cached_property
    def probabilities(self) -> Tensor:
        return self.task.probabilities(self.scores)

    @cached_property
    def ranking(self) -> list[int]:
        """Class indices, best first."""
        return self.task.ranking(self.scores.numpy())

    @cached_property
    def present(self) -> list[int]:
        """The indices of the classes that are present, best first."""
        return self.ranking[: self.task.decide(self.scores.numpy()).sum()]

    @property
    def object_labels(self) -> list[int]:
        """The classes whose maps can be thresholded into objects."""
        return self.present

    @property
    def answer(self) -> str:
        return self.names[self.ranking[0] if self.present else -1]

    @property
    def answer_probability(self) -> float:
        best = float(self.probabilities[self.ranking[0]])
        return best if self.present else 1 - best

    @property
    def outputs(self) -> Outputs | NumberOutputs:
        """The tensors that an exported model returns."""
        return Outputs(self.scores, self.probabilities, self.maps)

    def describe(self, label: int, name: str | None = None) -> str:
        """One class's result in a few words, such as "cat 93%". `name` may be a shortened one."""
        return f"{name or self.names[label]} {self.probabilities[label]:.0%}"


@dataclass(frozen=True, eq=False)
class NumberPrediction(Prediction):
    """The prediction of counts, amounts or grades. Each score gives a value and an interval."""

    task: Regression

    @cached_property
    def estimates(self) -> dict[str, Estimate]:  # type: ignore[override]
        return dict(zip(self.names, self.task.estimates(self.scores, self.extent), strict=False))

    @property
    def object_labels(self) -> list[int]:
        """Empty, since a region may hold any amount of a target."""
        return []

    @property
    def answer(self) -> str:
        return "; ".join(map(self.describe, self.ranking))

    @property
    def outputs(self) -> NumberOutputs:
        interval = self.task.interval(self.scores, self.extent)
        return NumberOutputs(self.scores, self.task.values(self.scores), *interval, self.maps)

    def describe(self, label: int, name: str | None = None) -> str:
        return f"{name or self.names[label]}: {self.estimates[self.names[label]]}"


@dataclass(frozen=True, eq=False)
class Fusion(Component):
    """A linear layer on the scores of all S scales."""

    weight: Tensor = stored("fusion.weight", "C S*C")
    bias: Tensor = stored("fusion.bias", "C")

    @property
    def by_scale(self) -> Tensor:
        """The weight as [C, S, C]."""
        return self.weight.unflatten(1, (-1, len(self.bias)))

    def __call__(self, scores: Tensor) -> Tensor:
        return torch.nn.functional.linear(scores, self.weight, self.bias)


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model without its encoders: the heads, their fusion and the task."""

    names: tuple[str, ...]
    task: Task
    scale: int  # whose maps are shown
    heads: tuple[Head, ...]
    fusion: Fusion | None
    result: type[Prediction]

    def __call__(self, bags: Sequence[Bag]) -> Prediction:
        """`bags` has one bag for each scale."""
        head, bag = self.heads[self.scale], bags[self.scale]
        maps, pooling = head.maps(bag), head.pooling_over(bag.layout)
        offsets = maps.new_zeros(len(head.weight))
        if bag.layout.tile_regions is not None:
            tiles = maps.new_full((), bag.layout.regions) / maps.new_full((), bag.layout.tile_regions)
            offsets = offsets + self.task.scene_offset(tiles)
        found = self.result(self.names, self.task, self.scale, bag, maps, pooling, offsets)
        if self.fusion is None and not head.pool_first:
            return found
        scores = torch.cat([head.scores(bag) for head, bag in zip(self.heads, bags, strict=True)])
        scores = scores if self.fusion is None else self.fusion(scores)
        return replace(found, offsets=offsets + scores - pooling.score(*found.tails))
