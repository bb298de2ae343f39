"""From clicked regions to one class's weights, by two ridge regressions that take milliseconds.

The first is fitted to the clicks, and gives pseudo-labels to the other regions of the clicked photos. The second is
fitted to those. Both take the regions of ordinary photos as negatives, which keeps a class out of photos that lack it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.encoders.encoding import Encoding
from wsl_viz.linear import ridge_solve
from wsl_viz.models.head import Head
from wsl_viz.pooling.settings import Pooling
from wsl_viz.tasks import MultiLabel

SPREAD_ROWS = 2048  # regions of the clicked photos that the second regression reads, at most
REWEIGHTING_ROUNDS = 8


@dataclass(frozen=True)
class ClickSettings:
    """Constants of the product, chosen on the masks of VOC 2007 train. A click on the class is scored 1, the rest 0.

    Weights are those of a whole group of regions, where the regions that the clicks spread to weigh 1.
    """

    on: float = 0.15  # the weight of the clicks on the class
    off: float = 0.5  # of those off it
    surroundings: float = 5.0  # of the rest of the clicked photos
    negatives: float = 25.0  # of the ordinary photos
    ridge: float = 0.1
    rough_surroundings: float = 3.0  # the same three in the first regression, where the clicks on the class weigh 1
    rough_negatives: float = 10.0
    rough_ridge: float = 2.0
    lone_click_gain: float = (
        0.65  # how much higher a lone click scores than the rest of its class; less with more clicks
    )
    spread_from: float = 0.35  # the first score at which a region starts to count as the class
    spread_over: float = 0.45  # and how much higher it counts fully
    lookalike: float = 0.55  # the first score above which an ordinary photo's region may well be the class
    blur: float = 1.5  # in regions: targets fall towards an object's edge, so that its map peaks inside it
    steepness: float = 3.0  # of that fall
    evenness: float = 0.1  # likewise, an ordinary region's target for each deviation of its likeness to its neighbours
    cut: float = 0.4  # the score at which a map is zero
    margin: float = 0.1  # by which a click must lie on its own side of the cut
    gain: float = 10.0  # logits for a score of 1
    pooling: Pooling = Pooling(5, "2%", 0.35)  # noqa: RUF009


SETTINGS = ClickSettings()


@dataclass(frozen=True)
class ClickedRegions:
    """The numbers of one photo's regions that were clicked as showing a class, and as not showing it."""

    encoding: Encoding
    on: Sequence[int] = ()
    off: Sequence[int] = ()


@dataclass(frozen=True, eq=False)
class NegativeRegions:
    """Negative examples for every class: regions of the bundled photos."""

    length: float  # of a typical region's features
    rows: Tensor  # [N, D + 1], as `inputs` gives them
    gram: Tensor  # [D + 1, D + 1]
    evenness: Tensor  # [N]: how like its neighbours each one is, in deviations. It is low on an outline

    @classmethod
    def of(cls, encodings: Sequence[Encoding]) -> Self:
        regions = torch.cat([encoding.regions[::2] for encoding in encodings])
        length = float(regions.norm(dim=1).mean())
        rows = functional.pad(regions / length, (0, 1), value=1)
        evenness = torch.cat([_evenness(encoding)[::2] for encoding in encodings])
        return cls(length, rows, rows.T @ rows, evenness / evenness.std().clamp(min=1e-6))

    def inputs(self, regions: Tensor) -> Tensor:
        """Features [N, D] at about unit length, and a 1 for the bias."""
        return functional.pad(regions / self.length, (0, 1), value=1)

    def mean_gram(self, left_out: Tensor | None = None) -> Tensor:
        """The mean outer product of the rows, with zeros for those that the mask `left_out` marks."""
        dropped = self.rows[:0] if left_out is None else self.rows[left_out]
        return self.gram.addmm(dropped.T, dropped, alpha=-1) / len(self.rows)


def clicked_head(
    classes: Sequence[Sequence[ClickedRegions]], negatives: NegativeRegions, settings: ClickSettings = SETTINGS
) -> Head:
    """A head with a class for each group of marks. Each group needs a region that shows its class."""
    solved = torch.stack([_fit(marks, negatives, settings) for marks in classes])[:, None]
    weight, bias = solved[..., :-1] / negatives.length, solved[..., -1] - settings.cut
    return Head(settings.gain * weight, settings.gain * bias, settings.pooling, task=MultiLabel())


def max_cosine(regions: Tensor, clicked: Tensor) -> Tensor:
    """Each of the features [N, D]'s highest cosine with one of [K, D], or -1 if there are none."""
    cosines = regions @ functional.normalize(clicked, dim=1).T / regions.norm(dim=1, keepdim=True).clamp(min=1e-12)
    return functional.pad(cosines, (0, 1), value=-1).amax(dim=1)


def _fit(marks: Sequence[ClickedRegions], negatives: NegativeRegions, settings: ClickSettings) -> Tensor:
    """Weights and a bias, [D + 1], under which the class scores about 1."""
    photos = [negatives.inputs(one.encoding.regions) for one in marks]
    on = torch.cat([rows[list(one.on)] for rows, one in zip(photos, marks, strict=True)])
    off = torch.cat([rows[list(one.off)] for rows, one in zip(photos, marks, strict=True)])
    # In a field unlike the ordinary photos, all regions resemble the clicks: a photo's average must score low too.
    averages = torch.stack([rows.mean(dim=0) for rows in photos])
    gram = settings.rough_negatives * negatives.mean_gram()
    gram.addmm_(averages.T, averages, alpha=settings.rough_surroundings / len(photos))
    rough = regress(gram, 0, on, off, 1, settings.rough_ridge, settings)

    def nearer_on(rows: Tensor) -> Tensor:
        return max_cosine(rows[:, :-1], on[:, :-1]) > max_cosine(rows[:, :-1], off[:, :-1])

    high = negatives.rows @ rough > settings.lookalike
    lookalikes = high.masked_scatter(high, nearer_on(negatives.rows[high]))
    gram = settings.negatives * negatives.mean_gram(lookalikes)
    moments = (
        settings.negatives * settings.evenness / len(lookalikes) * negatives.evenness * ~lookalikes
    ) @ negatives.rows
    stride = -(-sum(map(len, photos)) // SPREAD_ROWS) | 1  # odd, so that columns vary
    for rows, one in zip(photos, marks, strict=True):
        inside = ((rows @ rough - settings.spread_from) / settings.spread_over).clamp(0, 1) * nearer_on(rows)
        # Without a click on the class in this photo, what looks like it is neither vouched for nor ruled out.
        weights = bool(one.on) * _shares(inside) + settings.surroundings * _shares(1 - inside)
        weighted = rows[::stride] * weights[::stride, None] * (stride / len(photos))
        gram.addmm_(weighted.T, rows[::stride])
        if one.on:
            moments += _targets(inside, one.encoding, settings)[::stride] @ weighted
    return regress(gram, moments, on, off, settings.on, settings.ridge, settings)


def _evenness(encoding: Encoding) -> Tensor:
    """[regions]: each one's mean cosine with the 3 x 3 round it, less the photo's mean of that."""
    unit = functional.normalize(encoding.features.float(), dim=-1).permute(2, 0, 1)
    cosines = (unit * functional.avg_pool2d(unit, 3, 1, 1, count_include_pad=False)).sum(dim=0).flatten()
    return cosines - cosines.mean()


def _shares(weights: Tensor) -> Tensor:
    return weights / weights.sum().clamp(min=1)


def _targets(inside: Tensor, encoding: Encoding, settings: ClickSettings) -> Tensor:
    """How far each region is inside the class, [regions], to scores that are 1 only deep within it."""
    blurred = cv2.GaussianBlur(inside.view(encoding.grid.shape).numpy(), (0, 0), settings.blur)
    depth = torch.from_numpy(blurred).flatten() * inside
    return (depth / depth.max().clamp(min=1e-6)) ** settings.steepness


def regress(
    gram: Tensor,
    moments: Tensor | float,
    on: Tensor,
    off: Tensor,
    weight_on: float,
    ridge: float,
    settings: ClickSettings,
) -> Tensor:
    """Ridge regression with the clicks added to these normal equations. A misclassified click gains weight."""
    clicks, targets = torch.cat([on, off]), torch.cat([torch.ones(len(on)), torch.zeros(len(off))])
    weights = torch.where(targets > 0, weight_on / len(on), settings.off / max(1, len(off)))
    penalty = functional.pad(torch.full((len(gram) - 1,), ridge), (0, 1), value=1e-4)
    # Woodbury's identity: one factorisation serves every weighting of the clicks.
    sides = torch.cat([(torch.zeros(len(gram)) + moments)[None], clicks]).T
    solved = ridge_solve(gram, sides, penalty)
    base, pulls = solved[:, 0], solved[:, 1:]
    for _ in range(REWEIGHTING_ROUNDS):
        found = base + pulls @ torch.linalg.solve(clicks @ pulls + (1 / weights).diag(), targets - clicks @ base)
        found = found * (1 + settings.lone_click_gain / len(on)) / (on @ found).mean().clamp(min=0.05)
        overruled = (clicks @ found - settings.cut) * (2 * targets - 1) < settings.margin
        if not overruled.any():
            break
        weights = torch.where(overruled, 2.5 * weights, weights)
    return found
