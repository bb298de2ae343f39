"""What a corrected head pays for besides its loss on the images' labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import relu

from wsl_viz.auditing.concepts import Grouping
from wsl_viz.models.head import Head

# Setting a concept aside is not enough: a transformer's other regions carry traces of it, which a head would read.
QUIET = 1.0
TRACE = 20.0  # how much more a mark's measured trace counts
QUIET_REGIONS = 96  # of each concept
PAINT = 0.25  # a stroke's weight, against that of all the images' labels together
PAINTED_SCORE = 3.0  # what a region that shows a class should reach
ANCHOR = 0.02


class Stroke(NamedTuple):
    regions: Tensor  # [R, D]
    label: int
    shows: bool


@dataclass(frozen=True, eq=False)
class Price:
    """Called with a weight [C, D] and a bias [C], as `Problem.price` is."""

    quiet: Tensor  # [P, D]: |quiet @ w|^2 is the mean square by which set-aside regions would score unlike a blank
    blank: Tensor  # [D]
    strokes: Sequence[Stroke]
    anchor: Tensor | None  # [C, D]: weights to stay near, for a model that learned from other images than these
    spread: float

    @classmethod
    def of(
        cls, head: Head, grouping: Grouping, traces: Sequence[Tensor], strokes: Sequence[Stroke], anchored: bool
    ) -> Self:
        sample, blank = grouping.sample, (head.muting or grouping).blank
        aside = sample[head.set_aside(sample)]
        ids = grouping.assign(aside)[0]
        groups = [aside[ids == concept] for concept in ids.unique()]
        groups = [group[:: -(-len(group) // QUIET_REGIONS)] - blank for group in groups]
        quiet = torch.cat([sample[:0], *(group / (len(group) * len(groups)) ** 0.5 for group in groups)])
        quiet = torch.cat([quiet, *(trace * (TRACE / max(1, len(trace))) ** 0.5 for trace in traces)])
        spread = float(sample.var(dim=0, correction=0).sum().sqrt())
        return cls(quiet, blank, strokes, head.weight.mean(dim=1) if anchored else None, spread)

    def __call__(self, weight: Tensor, bias: Tensor) -> Tensor:
        total = QUIET * (weight @ self.quiet.T).square().sum() / len(weight)
        for regions, label, shows in self.strokes:
            scores = regions @ weight[label] + bias[label]
            # "Not the class" asks for no more than a blank gets: lower, it would become evidence for a rival.
            rest = (self.blank @ weight[label] + bias[label]).clamp(max=0)
            total = total + PAINT * relu(PAINTED_SCORE - scores if shows else scores - rest).square().mean()
        if self.anchor is not None:
            total = total + ANCHOR * (self.spread * (weight - self.anchor)).square().sum() / len(weight)
        return total
