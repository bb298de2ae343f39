"""Numbers as labels: counts, amounts and ordinal grades. Targets are floats [N, C], with NaN for unknown.

A score is in the label's own unit. Its interval is score ± (a + b * |score - floor|), whose width is the quantile of
held-out residuals that conformal prediction takes (Lei et al. 2018, with a locally weighted residual).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from wsl_viz.layouts import Layout
from wsl_viz.pooling.settings import Pooling
from wsl_viz.quantities import COVERAGE, Estimate, Quantity, RegressionConfig
from wsl_viz.tasks import Task

MOST_GAIN = 2.0


@dataclass(frozen=True)
class Regression(Task):
    """An amount: a mean of the regions' scores, or of the highest ones."""

    config: RegressionConfig

    exclusive = False
    numeric = True
    whole_scene = True
    loss_name = "squared error"
    aggregate: ClassVar[str] = "mean"
    top_shares: ClassVar[tuple[str, ...]] = "10%", "2%"  # of the regions, whose mean may do better than that of all
    is_censored: ClassVar[bool] = False  # some residuals do not enter the loss, so one linear solve is not enough

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        return self.config.quantities

    def baseline(self, label: int) -> float:
        return self.quantities[label].median

    @property
    def score_unit(self) -> float:
        return max(one.deviation for one in self.quantities)

    def same_unit(self, label: int, count: int) -> Sequence[int]:
        return [label]

    def finds_peaks(self, layout: Layout) -> bool:
        return False

    def only(self, label: int) -> Self:
        return replace(self, config=self.config.model_copy(update={"quantities": (self.quantities[label],)}))

    def probabilities(self, scores: Tensor) -> Tensor:
        """Every target has a value in every image."""
        return torch.ones_like(scores)

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return np.ones(scores.shape, dtype=bool)

    def ranking(self, scores: np.ndarray) -> list[int]:
        """Targets do not compete, so they keep their order."""
        return list(range(len(scores)))

    def pooling_over(self, pooling: Pooling, layout: Layout) -> Pooling:
        """A mean over a large scene takes all of it."""
        return pooling if pooling.k_plus == "100%" else super().pooling_over(pooling, layout)

    def counted(self, scores: Tensor, targets: Tensor) -> Tensor:
        """Which residuals enter the loss."""
        return ~targets.isnan()

    def loss(self, scores: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        """Half the squared error, in deviations of each target."""
        errors = (scores - targets.nan_to_num()) / scores.new_tensor([one.deviation for one in self.quantities])
        return ((errors.square() * self.counted(scores, targets)).sum(dim=1) * weights).mean() / 2

    def calibration_loss(self, scores: Tensor, targets: np.ndarray) -> Tensor:
        return len(scores) * self.loss(scores, torch.from_numpy(targets), self.sample_weights(targets))

    def calibration(self, scores: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """A gain and an offset [C] for held-out scores."""
        return torch.ones(scores.shape[1]), torch.zeros(scores.shape[1])

    def values(self, scores: Tensor) -> Tensor:
        """Scores [..., C] as numbers that a label could be."""
        columns = zip(scores.unbind(-1), self.quantities, strict=True)
        return torch.stack([self._nearest(_clamped(column, one), one) for column, one in columns], dim=-1)

    def _nearest(self, scores: Tensor, quantity: Quantity) -> Tensor:
        return scores

    def interval(self, scores: Tensor, extent: Tensor | float = 1.0) -> tuple[Tensor, Tensor]:
        """The lowest and highest values [..., C]. The constant part of a sum's error grows with its `extent`."""
        a, b = scores.new_tensor([one.margin for one in self.quantities]).T
        area = (torch.as_tensor(extent) / self.config.regions).clamp(min=1)
        margin = a * area + b * self.magnitudes(scores)
        return self.values(scores - margin), self.values(scores + margin)

    def magnitudes(self, scores: Tensor) -> Tensor:
        """Each score's distance from its floor. The error is expected to grow with it."""
        columns = zip(scores.unbind(-1), self.quantities, strict=True)
        return torch.stack([(_clamped(column, one) - (one.floor or 0)).abs() for column, one in columns], dim=-1)

    def misses(self, scores: Tensor, targets: Tensor) -> Tensor:
        """How far each score [N, C] would have to move for its value to be the label, by bisection."""
        way, near = (targets - self.values(scores)).sign().nan_to_num(), torch.zeros_like(scores)
        far = (targets - scores).abs()
        for _ in range(24):
            middle = (near + far) / 2
            reached = way * (self.values(scores + way * middle) - targets) >= 0
            near, far = near.where(reached, middle), middle.where(reached, far)
        return far

    def estimates(self, scores: Tensor, extent: Tensor | float = 1.0) -> list[Estimate]:
        """The value and the interval for each of scores [C], rounded to the target's `digits`."""
        rows = torch.stack([self.values(scores), *self.interval(scores, extent)], dim=1).tolist()
        return [
            Estimate(*(round(number, one.digits) + 0.0 for number in row), one.unit)  # type: ignore[call-arg, arg-type]
            for row, one in zip(rows, self.quantities, strict=True)
        ]

    def figures(self, values: np.ndarray, truth: np.ndarray, quantity: Quantity) -> dict[str, float]:
        """The metrics of one target. Errors are in its unit, and correlations in per cent."""
        from scipy.stats import spearmanr  # slow to import, and explaining needs none of it

        varied = np.ptp(values) > 0 and np.ptp(truth) > 0
        return {
            "mae": float(np.abs(values - truth).mean()),
            "baseline_mae": float(np.abs(quantity.median - truth).mean()),
            "spearman": 100 * float(spearmanr(values, truth).statistic) if varied else 0.0,
        }

    def skill(self, values: np.ndarray, truth: np.ndarray, quantity: Quantity) -> tuple[str, float]:
        """The skill score that selects hyperparameters, in per cent: 0 for guessing the median, 100 for no error."""
        guessing = float(np.abs(quantity.median - truth).mean()) or quantity.deviation
        return "error_reduction", 100 * (1 - float(np.abs(values - truth).mean()) / guessing)

    def columns(self, scores: np.ndarray, targets: np.ndarray) -> dict[int, tuple[np.ndarray, np.ndarray, Quantity]]:
        """For each target that has labels: the values of the labelled images, their labels, and its quantity."""
        values, known = self.values(torch.from_numpy(scores)).numpy(), ~np.isnan(targets)
        return {
            label: (values[known[:, label], label], targets[known[:, label], label], self.quantities[label])
            for label in np.flatnonzero(known.any(axis=0)).tolist()
        }

    def headline(self, scores: np.ndarray, targets: np.ndarray) -> tuple[str, float]:
        names, skills = zip(*(self.skill(*column) for column in self.columns(scores, targets).values()), strict=True)
        return names[0], float(np.mean(skills))

    def named_figures(self, scores: np.ndarray, targets: np.ndarray, names: Sequence[str]) -> dict[str, float]:
        """Every target's figures. With several targets, a key ends in its target: "mae:trees"."""
        return {
            figure + f":{names[label]}" * (len(names) > 1): float(f"{value:.4g}")
            for label, column in self.columns(scores, targets).items()
            for figure, value in self.figures(*column).items()
        }

    def labelled(self, targets: np.ndarray) -> bool:
        return bool((~np.isnan(targets)).any())

    @property
    def decision_rule(self) -> dict[str, Any]:
        return {"target": self.config.kind, "units": [one.unit for one in self.quantities], "coverage": COVERAGE}


@dataclass(frozen=True)
class Counting(Regression):
    """A count: the sum of a density map (Lempitsky and Zisserman 2010), so it carries over to any area."""

    additive = True
    aggregate = "sum"
    top_shares = ()

    def baseline(self, label: int) -> float:
        return 0.0

    def extent(self, pooled: Tensor) -> Tensor | float:
        return pooled.new_full((), pooled.shape[-1])

    def _nearest(self, scores: Tensor, quantity: Quantity) -> Tensor:
        return (scores + 0.5).floor()


@dataclass(frozen=True)
class Grading(Regression):
    """An ordinal grade: the level nearest to one score. A score beyond the lowest or highest level is no error."""

    is_censored = True

    def counted(self, scores: Tensor, targets: Tensor) -> Tensor:
        lowest, highest = scores.new_tensor([(one.levels[0], one.levels[-1]) for one in self.quantities]).T
        beyond = ((targets <= lowest) & (scores < lowest)) | ((targets >= highest) & (scores > highest))
        return super().counted(scores, targets) & ~beyond

    def calibration(self, scores: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Ridge pulls scores towards the middle. This gives the grades the labels' mean and variance again."""
        gain, offset = super().calibration(scores, targets)
        for label, quantity in enumerate(self.quantities):
            known = ~targets[:, label].isnan()
            own, truth = scores[known, label], targets[known, label]
            for _ in range(20 if len(truth) > 1 else 0):
                said = _clamped(gain[label] * own + offset[label], quantity)
                wider = (gain[label] * truth.std() / said.std().clamp(min=1e-6)).clamp(1, MOST_GAIN)
                offset[label] += truth.mean() - said.mean() - (wider - gain[label]) * own.mean()
                gain[label] = wider
        return gain, offset

    def _nearest(self, scores: Tensor, quantity: Quantity) -> Tensor:
        levels = scores.new_tensor(quantity.levels)
        return levels[(scores[..., None] - levels).abs().argmin(dim=-1)]

    def figures(self, values: np.ndarray, truth: np.ndarray, quantity: Quantity) -> dict[str, float]:
        return dict([self.skill(values, truth, quantity)]) | super().figures(values, truth, quantity)

    def skill(self, values: np.ndarray, truth: np.ndarray, quantity: Quantity) -> tuple[str, float]:
        """Cohen's kappa with quadratic weights, on the levels' ranks."""
        said, true = (np.abs(one[:, None] - quantity.levels).argmin(axis=1) for one in (values, truth))
        by_chance = said.var() + true.var() + (said.mean() - true.mean()) ** 2
        agreement = float(1 - np.square(said - true).mean() / by_chance) if by_chance else 0.0
        return "kappa", round(100 * agreement, 9) + 0.0  # a constant answer has exactly 0


def regression_task(config: RegressionConfig) -> Regression:
    return {"count": Counting, "amount": Regression, "grade": Grading}[config.kind](config)


def _clamped(scores: Tensor, quantity: Quantity) -> Tensor:
    unbounded = quantity.floor is None and quantity.ceiling is None
    return scores if unbounded else scores.clamp(quantity.floor, quantity.ceiling)
