"""The training losses, as functions of the instance scores s. Each gives its value and its subgradient.

The losses that CCCP minimises have one form. `anchor(s)` puts a weight of 1 on the latent instance that each bag
chooses, and `bound(s, anchor)` is the loss with that choice fixed: convex, never below the loss, and equal to it at
the scores that chose the anchor.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.special import expit

from wsl_viz.svm.bag_index import BagIndex


class LatentLoss(Protocol):
    def anchor(self, scores: np.ndarray) -> np.ndarray: ...
    def bound(self, scores: np.ndarray, anchor: np.ndarray) -> tuple[float, np.ndarray]: ...


@dataclass(frozen=True)
class LabelProportion:
    """Appendix A: the mean over bags of [y (p* - p̃)]₊, where p̃ is a bag's mean of sigmoid(rho s)."""

    weight: float  # C_p / C
    target: float  # p* of a positive bag; that of a negative bag is 1 - p*
    rho: float

    @property
    def steepness(self) -> float:
        """The most that a bag's term can change as its scores move by 1."""
        return self.weight * self.rho / 4

    def __call__(self, scores: np.ndarray, layout: BagIndex, signs: np.ndarray) -> tuple[float, np.ndarray]:
        flip = layout.spread(signs)
        agreeing = expit(self.rho * flip * scores)
        shortfall = np.maximum(0, self.target - layout.sum(agreeing) / layout.sizes)
        slope = self.rho * agreeing * (1 - agreeing) * layout.uniform * layout.spread(shortfall > 0)
        return self.weight * float(shortfall.mean()), -self.weight / layout.n_bags * flip * slope


@dataclass(frozen=True)
class SymilLoss:
    """Eq. 3.8. With own = max_h y s_h and other = min_h y s_h, a bag costs

        weight [1 - own]₊ + lam [1 - own - other]₊,

    which is  weight max(1, own) + lam max(1 - other, own) - (weight + lam) own:  convex less convex (Eq. 3.12).
    """

    layout: BagIndex
    signs: np.ndarray  # y [N], +1 or -1
    weights: np.ndarray  # [N]: N / N⁺ or N / N⁻, or 0 without constraints 1 and 2
    lam: float
    proportion: LabelProportion | None = None  # smooth, so the bound takes it as it is

    def anchor(self, scores: np.ndarray) -> np.ndarray:
        return _one_hot(self.layout.argmax(self.layout.spread(self.signs) * scores), self.layout)

    def bound(self, scores: np.ndarray, anchor: np.ndarray) -> tuple[float, np.ndarray]:
        layout, weights, lam = self.layout, self.weights, self.lam
        flip = layout.spread(self.signs)
        signed = flip * scores
        at_own, at_other = layout.argmax(signed), layout.argmin(signed)
        own, other = signed[at_own], signed[at_other]
        gradient = layout.spread(-weights - lam) * anchor
        value = weights @ np.maximum(1, own) + lam * np.maximum(1 - other, own).sum() + gradient @ signed
        violated = 1 - other > own
        gradient[at_own] += weights * (own > 1) + lam * ~violated
        gradient[at_other] -= lam * violated
        value, gradient = float(value) / layout.n_bags, gradient * flip / layout.n_bags
        if self.proportion:
            extra, extra_gradient = self.proportion(scores, layout, self.signs)
            return value + extra, gradient + extra_gradient
        return value, gradient

    def subset(self, bags: np.ndarray) -> tuple["SymilLoss", np.ndarray]:
        """The loss of some of the bags, and the positions of their instances."""
        layout, rows = self.layout.subset(bags)
        return replace(self, layout=layout, signs=self.signs[bags], weights=self.weights[bags]), rows


@dataclass(frozen=True)
class LsvmLoss:
    """The mean over bags of [1 - y max_h s_h]₊. Only the positive bags' terms are not convex."""

    layout: BagIndex
    signs: np.ndarray

    def anchor(self, scores: np.ndarray) -> np.ndarray:
        return _one_hot(self.layout.argmax(scores), self.layout)

    def bound(self, scores: np.ndarray, anchor: np.ndarray) -> tuple[float, np.ndarray]:
        layout = self.layout
        chosen = np.where(layout.spread(self.signs > 0), anchor, self.anchor(scores))
        hinge = np.maximum(0, 1 - self.signs * layout.sum(chosen * scores))
        return float(hinge.mean()), chosen * layout.spread(-self.signs * (hinge > 0) / layout.n_bags)


@dataclass(frozen=True)
class LssvmLoss:
    """The mean over bags of max_y,h [Δ(y*, y) + s_yh] - max_h s_y*h, for scores [K, n] and the 0/1 loss Δ."""

    layout: BagIndex
    targets: np.ndarray  # y* [N], from 0 to K - 1

    def anchor(self, scores: np.ndarray) -> np.ndarray:
        return _one_hot(self.layout.argmax(scores[self._true_class()]), self.layout)

    def bound(self, scores: np.ndarray, anchor: np.ndarray) -> tuple[float, np.ndarray]:
        count, true_class = self.layout.n_bags, self._true_class()
        tops = self.layout.argmax(scores)
        worst = most_violated_classes(np.take_along_axis(scores, tops, axis=1), self.targets)
        gradient = np.zeros_like(scores)
        gradient[true_class] = -anchor / count
        gradient[worst, tops[worst, np.arange(count)]] += 1 / count
        return float(np.mean(worst != self.targets) + np.vdot(gradient, scores)), gradient

    def _true_class(self) -> tuple[np.ndarray, np.ndarray]:
        return self.layout.spread(self.targets), np.arange(self.layout.n_instances)


def mantra_multiclass(scores: np.ndarray, layout: BagIndex, targets: np.ndarray) -> tuple[float, np.ndarray]:
    """Eq. 4.5, averaged over bags, for scores [K, n], classes `targets` [N] and the 0/1 loss."""
    extremes = layout.argmax(scores), layout.argmin(scores)
    pooled = sum(np.take_along_axis(scores, at, axis=1) for at in extremes)
    worst = most_violated_classes(np.asarray(pooled), targets)
    bags = np.flatnonzero(worst != targets)
    gradient = np.zeros_like(scores)
    for at in extremes:
        gradient[worst[bags], at[worst[bags], bags]] += 1 / layout.n_bags
        gradient[targets[bags], at[targets[bags], bags]] -= 1 / layout.n_bags
    return len(bags) / layout.n_bags + float(np.vdot(gradient, scores)), gradient


def mantra_ranking(scores: np.ndarray, layout: BagIndex, positive: np.ndarray) -> tuple[float, np.ndarray]:
    """Eq. 4.5 with Δ = 1 - AP, for scores [n]. By Lemma 4.1 a bag is ranked by its max + min, whatever the ranking."""
    top, low = layout.argmax(scores), layout.argmin(scores)
    delta, coefficients = most_violated_ranking(scores[top] + scores[low], positive)
    gradient = np.zeros_like(scores)
    gradient[top] += coefficients
    gradient[low] += coefficients
    return delta + float(gradient @ scores), gradient


def most_violated_classes(pooled: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Eq. 4.13: arg max_y Δ(y*, y) + s(x, y), for bag scores [K, N]."""
    return (pooled + (np.arange(len(pooled))[:, None] != targets)).argmax(axis=0)


def _one_hot(positions: np.ndarray, layout: BagIndex) -> np.ndarray:
    weights = np.zeros(layout.n_instances)
    weights[positions] = 1
    return weights


def most_violated_ranking(scores: np.ndarray, positive: np.ndarray) -> tuple[float, np.ndarray]:
    """Find the ranking y that maximises 1 - AP(y) + Θ(y), where (Eq. 4.16)

        Θ(y) = 1 / (|P| |N|) Σ_p Σ_n y_pn (scores[p] - scores[n]),   y_pn = +1 if p is ranked above n, else -1.

    `scores` and the boolean `positive` have shape [N]. Returns `delta` = 1 - AP(y) and `coefficients` [N], such that
    the structured hinge loss `delta + Θ(y) - Θ(y*)` is `delta + coefficients @ scores`. Both are zero if either class
    is absent.
    """
    scores, positive = np.asarray(scores, dtype=float), np.asarray(positive, dtype=bool)
    order = np.argsort(-scores, kind="stable")
    positives, negatives = order[positive[order]], order[~positive[order]]
    coefficients = np.zeros(len(scores))
    if not len(positives) or not len(negatives):
        return 0.0, coefficients

    # Each class keeps its own order, and the j-th negative chooses alone how many of the lowest positives to pass.
    # Passing the i-th positive lowers its precision from i / (i + j - 1) to i / (i + j).
    pair_weight = 2 / (len(positives) * len(negatives))
    i = np.arange(len(positives), 0, -1, dtype=float)
    rank = i + np.arange(1, len(negatives) + 1)[:, None]
    gains = np.zeros((len(negatives), len(positives) + 1))
    step = (i / len(positives)) / (rank * (rank - 1))
    step -= pair_weight * scores[positives[::-1]]
    step += pair_weight * scores[negatives, None]
    np.cumsum(step, axis=1, out=gains[:, 1:])
    passed = gains.argmax(axis=1)

    negatives_above = np.bincount(passed, minlength=len(positives) + 1)[:0:-1].cumsum()
    coefficients[positives] = -pair_weight * negatives_above
    coefficients[negatives] = pair_weight * passed
    return float(1 - np.mean(i[::-1] / (i[::-1] + negatives_above))), coefficients
