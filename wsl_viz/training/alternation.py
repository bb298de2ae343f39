"""Alternating minimisation, as in the thesis's solvers: choose each image's h+ and h- regions, solve, and repeat.

With the regions fixed, a class's score is linear in its weights, w . (mean of h+ + alpha * mean of h-), so the problem
is a convex one on a single vector for each image and class.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.bag import BLOCK, Bag
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.parallel import parallel_map
from wsl_viz.linear import Standardiser
from wsl_viz.models.head import Head
from wsl_viz.training.lbfgs import minimise
from wsl_viz.training.objective import FeatureStatistics, Objective, Problem, Step
from wsl_viz.training.settings import TrainSettings

ROUNDS, WARM_ROUNDS, WARMUP_ROUNDS = 5, 3, 3
MAX_POOLED_BYTES = 1 << 30
STEPS = 20  # of L-BFGS in a round
# Each round's vectors are averaged with the earlier ones. Otherwise other regions rise in turn, and the rounds cycle.
MOMENTUM = 0.5
BIAS_RATE = (
    0.25  # a bias is far stiffer than a weight on unit-length features, and L-BFGS is quickest if they are alike
)
BATCH = 32


def heads_that_fit(problem: Problem) -> int:
    """How many heads' vectors, one for each image and class, can be held at once."""
    return MAX_POOLED_BYTES // (4 * problem.targets.size * problem.encodings[0].features.shape[-1])


def alternate(
    problem: Problem,
    subsets: Sequence[np.ndarray],
    settings: TrainSettings,
    report: Callable[[int, int], None],
) -> Iterator[Step]:
    """Fit a head to each subset of the images. They share each pass over the features."""
    pooling, rounds = settings.chosen_pooling(), settings.epochs or (WARM_ROUNDS if problem.start else ROUNDS)
    statistics, (count, classes), gain = (
        FeatureStatistics.of(problem.encodings),
        problem.targets.shape,
        pooling.offset_gain,
    )
    objectives = [Objective(problem.part(subset), statistics, settings.loss) for subset in subsets]
    standardiser, width = statistics.standardiser, statistics.steps.shape[1]
    pooled, offsets = torch.zeros(len(subsets), classes, count, width), torch.zeros(len(subsets), classes, count)
    blank = Head(torch.zeros(classes, 1, width), torch.zeros(classes, 1), pooling, task=problem.task)
    blank, start = blank.with_terms(*problem.head_terms), problem.start
    if start is None:  # an opening round takes every region of each image
        means = gain * standardiser(torch.stack([one.mean for one in problem.encodings]))
        heads = [
            solve(objective, means[subset], 0, blank, standardiser, warmup=0)[0]
            for objective, subset in zip(objectives, subsets, strict=True)
        ]
    else:
        heads = [replace(blank, weight=start.weight.mean(1, True), bias=start.bias.mean(1, True))] * len(subsets)

    def choose(images: Sequence[int]) -> int:
        for index in images:
            features, constant = select_features(weights, blank, problem.encodings[index])
            pooled[:, :, index].lerp_((features - gain * standardiser.mean) / standardiser.scale, rate)
            offsets[:, :, index].lerp_(constant, rate)
        return images[-1] + 1

    for done in range(rounds):
        weights, rate = torch.stack([head.weight[:, 0] for head in heads]), max(1 - MOMENTUM, 1 / (done + 1))
        for chosen in parallel_map(choose, range(count), BATCH):
            report(done * count + chosen, rounds * count)
        warmup = min(1, done / WARMUP_ROUNDS) if start is None else 1
        solved = [
            solve(objectives[i], pooled[i][:, subset], offsets[i][:, subset], heads[i], standardiser, warmup)
            for i, subset in enumerate(subsets)
        ]
        heads = [head for head, _ in solved]
        yield Step(done + 1, solved[0][1], heads)


def select_features(weights: Tensor, blank: Head, encoding: Encoding) -> tuple[Tensor, Tensor]:
    """For weights [..., C, D]: the mean feature of each class's h+ regions plus alpha times that of its h- regions.

    `blank` has the pooling and the terms, and zero weights. The second result [..., C] is what its terms add.
    """
    bag = encoding if encoding.layout.regions > BLOCK else Bag.of(encoding.regions)  # a large one stays in float16
    regions, alpha, rows = bag.features.flatten(0, -2), blank.pooling.alpha, weights.flatten(0, -2)
    added = blank.maps(encoding).flatten(1) if blank.terms else torch.zeros(1)
    scores = bag.each(lambda block: (rows @ block.T).T).T.reshape(*weights.shape[:-1], -1) + added
    with_data = encoding.layout.pooled(torch.arange(len(regions)))
    k_plus, k_minus = blank.pooling_over(encoding.layout).counts(len(with_data))

    def means(k: int, largest: bool) -> tuple[Tensor, Tensor]:
        places = with_data[encoding.layout.pooled(scores).topk(k, largest=largest, sorted=False).indices]
        features = functional.embedding_bag(places.flatten(0, -2), regions, mode="mean")
        return features.float().view_as(weights), added.expand_as(scores).gather(-1, places).mean(dim=-1)

    features, constant = means(k_plus, True)
    if k_minus and alpha:
        low_features, low_constant = means(k_minus, False)
        return features + alpha * low_features, constant + alpha * low_constant
    return features, constant


def solve(
    objective: Objective,
    pooled: Tensor,
    offsets: Tensor | float,
    start: Head,
    standardiser: Standardiser,
    warmup: float,
) -> tuple[Head, float]:
    """Minimise J by L-BFGS, given standardised features [C, N, D] or [N, D] that are already pooled."""
    count, gain = pooled.shape[-2], start.offset_gain

    def layer(point: Tensor) -> tuple[Tensor, Tensor]:
        return point[:, :-1], point[:, -1] * (BIAS_RATE / gain)

    def value(point: Tensor, warmup: float = warmup) -> Tensor:
        weight, bias = layer(point)
        scores = weight @ pooled.T if pooled.ndim == 2 else (weight[:, None] @ pooled.mT)[:, 0]
        scores = scores + offsets + gain * bias[:, None]
        return count * objective(scores.T, *standardiser.to_raw(weight, bias), warmup=warmup)

    weight, bias = standardiser.from_raw(start.weight[:, 0], start.bias[:, 0])
    found, _ = minimise(value, torch.column_stack([weight, bias * (gain / BIAS_RATE)]), STEPS)
    weight, bias = standardiser.to_raw(*layer(found))
    return replace(start, weight=weight[:, None], bias=bias[:, None]), float(value(found, 1)) / count
