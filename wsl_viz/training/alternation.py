"""Fitting a head as the thesis's solvers do: choose each image's h+ and h- regions, solve for them, and repeat.

With the regions fixed, a class's score is linear in its weights, w . (mean of h+ + alpha * mean of h-), so the problem
is a convex one on a single vector for each image and class.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.lanes import in_lanes
from wsl_viz.models.head import Head
from wsl_viz.pooling.settings import Pooling
from wsl_viz.training.losses import LOSS_FUNCTIONS
from wsl_viz.training.minimising import minimise
from wsl_viz.training.problem import Priors, Problem, Step

ROUNDS = 5
MAX_POOLED_BYTES = 1 << 30
STEPS = 20  # of L-BFGS in a round
RIDGE = 0.004  # against a loss summed over the images, on features of unit length
# A transformer's background tokens carry scraps of the whole image, and a head that reads them peaks in empty sky.
# Such maps are speckled, so a price on the steps between neighbouring regions keeps peaks on the object.
SMOOTHNESS = 0.5
# Charged in full from the start, that price would choose smooth surroundings (rails, grass) over the object.
EASING_ROUNDS = 3
# Weights that answer only the latest regions leave others to rise in their place, and the rounds go in circles.
MEMORY = 0.5
SAMPLED_IMAGES, SAMPLED_VALUES = 48, 1 << 21
BATCH = 32


@dataclass(frozen=True)
class Statistics:
    """Of a sample of regions. Weights are solved for (features - mean) / spread, which suits any backbone."""

    mean: Tensor  # [D]
    spread: float
    steps: Tensor  # [P, D], such that |steps @ w|^2 is the mean squared step between neighbours in the map of w

    @classmethod
    def of(cls, problem: Problem) -> "Statistics":
        images, random, regions, steps = problem.spread(SAMPLED_IMAGES), torch.Generator().manual_seed(0), [], []
        for index in images:
            encoding = problem.encodings[index]
            (rows, columns), flat = encoding.grid.shape, encoding.features.flatten(0, 1)
            count = max(1, SAMPLED_VALUES // (flat.shape[1] * len(images) * 2))
            row, column = (torch.randint(length, (count,), generator=random) for length in (rows, columns))
            regions.append(flat[row * columns + column].float())
            for down, across in ((1, 0), (0, 1)):
                neighbour = (row + down).clamp(max=rows - 1) * columns + (column + across).clamp(max=columns - 1)
                steps.append(flat[neighbour].float() - regions[-1])
        sample, differences = torch.cat(regions), torch.cat(steps)
        spread = max(float(sample.var(dim=0, correction=0).sum().sqrt()), 1e-6)
        differences /= spread * len(differences) ** 0.5
        if len(differences) > 4 * (width := differences.shape[1]):  # a square factor gives the same lengths sooner
            differences = torch.linalg.cholesky(differences.T @ differences + 1e-6 * torch.eye(width)).T
        return cls(sample.mean(dim=0), spread, differences)


def can_alternate(problem: Problem, pooling: Pooling) -> bool:
    """Smooth pooling chooses no regions, and a vector for each image and class must fit in memory."""
    width = problem.encodings[0].features.shape[-1]
    return pooling.beta is None and 4 * problem.targets.size * width <= MAX_POOLED_BYTES


@dataclass(frozen=True)
class Convex:
    """The problem once the regions are fixed. A solution [C, D + 1] is weights for standardised features and a bias."""

    problem: Problem
    pooling: Pooling
    loss: str
    statistics: Statistics

    @property
    def priors(self) -> Priors:
        return self.problem.priors or Priors(RIDGE, SMOOTHNESS)

    def standardised(self, pooled: Tensor) -> Tensor:
        return (pooled - self.pooling.offset_gain * self.statistics.mean) / self.statistics.spread

    def head(self, solution: Tensor) -> Head:
        weight = solution[:, :-1] / self.statistics.spread
        bias = solution[:, -1] / self.pooling.offset_gain - weight @ self.statistics.mean
        return Head(weight[:, None], bias[:, None], self.pooling, multi_label=self.problem.multi_label)

    def solution(self, head: Head) -> Tensor:
        weight, bias = head.weight.mean(dim=1), head.bias.mean(dim=1)
        bias = self.pooling.offset_gain * (bias + weight @ self.statistics.mean)
        return torch.cat([weight * self.statistics.spread, bias[:, None]], dim=1)

    def solve(self, pooled: Tensor, start: Tensor, smoothness: float) -> tuple[Tensor, float]:
        """The solution for standardised features [C, N, D] or [N, D], and its objective an image at full prices."""
        problem = self.problem
        targets, (count, classes) = torch.from_numpy(problem.targets), problem.targets.shape
        shown = problem.importance @ (targets > 0).float()
        terms = 1 if self.loss == "cross-entropy" else classes  # that the loss is a mean of, for each image
        # A bias is far stiffer than a weight on unit-length features, and L-BFGS is quickest when they are alike.
        pace = functional.pad(torch.ones(start.shape[1] - 1), (0, 1), value=0.25)

        def objective(point: Tensor, smoothness: float = smoothness) -> Tensor:
            weight, bias = (point * pace).split([start.shape[1] - 1, 1], dim=1)
            scores = weight @ pooled.T if pooled.ndim == 2 else (weight[:, None] @ pooled.mT)[:, 0]
            fit = LOSS_FUNCTIONS[self.loss]((scores + bias).T, targets, problem.importance) * terms * count
            if problem.price:
                head = self.head(point * pace)
                fit = fit + count * problem.price(head.weight[:, 0], head.bias[:, 0])
            roughness = shown @ (weight @ self.statistics.steps.T).square().sum(dim=1)
            # The slight price on a bias keeps that of a class with no image finite.
            return (
                fit
                + smoothness * roughness
                + self.priors.ridge / 2 * weight.square().sum()
                + 1e-3 * bias.square().sum()
            )

        found, _ = minimise(objective, start / pace, STEPS)
        return found * pace, float(objective(found, self.priors.smoothness)) / count


def alternate(
    problem: Problem, pooling: Pooling, loss: str, rounds: int, start: Head | None, report: Callable[[int, int], None]
) -> Iterator[Step]:
    """The head after each round. Without a `start`, an opening round takes every region of each image."""
    convex, (count, classes) = Convex(problem, pooling, loss, Statistics.of(problem)), problem.targets.shape
    pooled = torch.zeros(classes, count, len(convex.statistics.mean))
    if start is None:
        averages = torch.cat(list(in_lanes(partial(_averages, problem), range(count), BATCH)))
        nothing = torch.zeros(classes, pooled.shape[-1] + 1)
        solution, _ = convex.solve(convex.standardised(averages * pooling.offset_gain), nothing, smoothness=0)
    else:
        solution = convex.solution(start)
    for done in range(rounds):
        head, fresh = convex.head(solution), max(1 - MEMORY, 1 / (done + 1))

        def choose(images: Sequence[int], head: Head = head, fresh: float = fresh) -> int:
            for index in images:
                pooled[:, index].lerp_(convex.standardised(chosen_features(head, problem.encodings[index])), fresh)
            return images[-1] + 1

        for chosen in in_lanes(choose, range(count), BATCH):
            report(done * count + chosen, rounds * count)
        eased = min(1, done / EASING_ROUNDS) ** 2 if start is None else 1
        solution, value = convex.solve(pooled, solution, convex.priors.smoothness * eased)
        yield Step(done + 1, value, convex.head(solution))


def chosen_features(head: Head, encoding: Encoding) -> Tensor:
    """[C, D]: for each class, the mean feature of its h+ regions plus alpha times that of its h- regions."""
    regions = encoding.regions
    scores, (k_plus, k_minus) = head.region_scores(regions), head.pooling.counts(len(regions))
    features = functional.embedding_bag(scores.topk(k_plus, sorted=False).indices, regions, mode="sum") / k_plus
    if k_minus and head.pooling.alpha:
        lowest = scores.topk(k_minus, largest=False, sorted=False).indices
        features.add_(functional.embedding_bag(lowest, regions, mode="sum"), alpha=head.pooling.alpha / k_minus)
    return features


def _averages(problem: Problem, images: Sequence[int]) -> Tensor:
    return torch.stack([problem.encodings[index].regions.mean(dim=0) for index in images])
