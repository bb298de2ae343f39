"""Fitting a head as the thesis's solvers do: choose each image's h+ and h- regions, solve for them, and repeat.

With the regions fixed, a class's score is linear in its weights, w . (mean of h+ + alpha * mean of h-), so the problem
is a convex one on a single vector for each image and class.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.lanes import in_lanes
from wsl_viz.models.head import Head
from wsl_viz.pooling.settings import Pooling
from wsl_viz.training.losses import LOSS_FUNCTIONS
from wsl_viz.training.minimising import minimise
from wsl_viz.training.problem import Problem, Step

ROUNDS = 6
MAX_POOLED_BYTES = 1 << 30
STEPS = 20  # of L-BFGS in a round
RIDGE = 0.1  # against a loss summed over the images, on features of unit length
# A transformer's background tokens carry scraps of the whole image, and a head that reads them peaks in empty sky.
# Such maps are speckled, so a price on the steps between neighbouring regions keeps peaks on the object.
SMOOTHNESS = 0.05
# Weights that answer only the latest regions leave others to rise in their place, and the rounds go in circles.
MEMORY = 0.5
SAMPLED_IMAGES, SAMPLED_VALUES = 48, 1 << 21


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


def alternate(
    problem: Problem, pooling: Pooling, loss: str, rounds: int, start: Head | None, report: Callable[[int, int], None]
) -> Iterator[Step]:
    """The head after each round. Without a `start`, an opening round takes every region of each image."""
    statistics, (count, classes) = Statistics.of(problem), problem.targets.shape
    mean, spread, gain = statistics.mean, statistics.spread, pooling.offset_gain

    def head_of(solution: Tensor) -> Head:
        weight = solution[:, :-1] / spread
        bias = solution[:, -1] / gain - weight @ mean
        return Head(weight[:, None], bias[:, None], pooling, multi_label=problem.multi_label)

    if start is None:
        averages = torch.stack([encoding.regions.mean(dim=0) for encoding in problem.encodings])
        solution = torch.zeros(classes, len(mean) + 1)
        solution, _ = solve((averages - mean) * gain / spread, problem, loss, statistics, solution, gain)
    else:
        weight = start.weight.mean(dim=1)
        solution = torch.cat([weight * spread, gain * (start.bias.mean(dim=1) + weight @ mean)[:, None]], dim=1)
    pooled = torch.zeros(classes, count, len(mean))
    for done in range(rounds):
        head, fresh = head_of(solution), max(1 - MEMORY, 1 / (done + 1))

        def choose(images: Sequence[int], head: Head = head, fresh: float = fresh) -> int:
            for index in images:
                pooled[:, index].lerp_((chosen_features(head, problem.encodings[index]) - gain * mean) / spread, fresh)
            return images[-1] + 1

        for chosen in in_lanes(choose, range(count), 64):
            report(done * count + chosen, rounds * count)
        solution, value = solve(pooled, problem, loss, statistics, solution, gain)
        yield Step(done + 1, value, head_of(solution))


def chosen_features(head: Head, encoding: Encoding) -> Tensor:
    """[C, D]: for each class, the mean feature of its h+ regions plus alpha times that of its h- regions."""
    regions = encoding.regions
    scores, (k_plus, k_minus) = head.region_scores(regions), head.pooling.counts(len(regions))
    features = functional.embedding_bag(scores.topk(k_plus, sorted=False).indices, regions, mode="sum") / k_plus
    if k_minus and head.pooling.alpha:
        lowest = scores.topk(k_minus, largest=False, sorted=False).indices
        features.add_(functional.embedding_bag(lowest, regions, mode="sum"), alpha=head.pooling.alpha / k_minus)
    return features


def solve(
    pooled: Tensor, problem: Problem, loss: str, statistics: Statistics, start: Tensor, gain: float
) -> tuple[Tensor, float]:
    """Weights with a bias [C, D + 1] for standardised features [C, N, D] or [N, D], and the objective an image."""
    targets, (count, classes) = torch.from_numpy(problem.targets), problem.targets.shape
    shown = problem.importance @ (targets > 0).float()
    terms = 1 if loss == "cross-entropy" else classes  # that the loss is a mean of, for each image
    # A bias is far stiffer than a weight on unit-length features, and L-BFGS is quickest when they are alike.
    pace = functional.pad(torch.ones(start.shape[1] - 1), (0, 1), value=0.25)

    def objective(point: Tensor) -> Tensor:
        weight, bias = (point * pace).split([start.shape[1] - 1, 1], dim=1)
        scores = weight @ pooled.T if pooled.ndim == 2 else (weight[:, None] @ pooled.mT)[:, 0]
        fit = LOSS_FUNCTIONS[loss]((scores + bias).T, targets, problem.importance) * terms * count
        if problem.price:
            unscaled = weight / statistics.spread
            fit = fit + count * problem.price(unscaled, bias[:, 0] / gain - unscaled @ statistics.mean)
        roughness = shown @ (weight @ statistics.steps.T).square().sum(dim=1)
        # The slight price on a bias keeps that of a class with no image finite.
        return fit + SMOOTHNESS * roughness + RIDGE / 2 * weight.square().sum() + 1e-3 * bias.square().sum()

    found, value = minimise(objective, start / pace, STEPS)
    return found * pace, value / count
