"""The one objective that training, a warm start and a correction all minimise.

For a linear layer (W, b), with s_i the pooled scores (Eq. 6.3) of image i, y_i its targets and v_i its sample weight:

    J(W, b) = 1/N sum_i v_i loss(s_i, y_i) + sum_t term_t(W, b)

The loss is the task's. The terms are Ridge and Smoothness, and whichever of Marks, MarkRanking, Mute and Anchor
the problem brings. Solvers minimise J and never change it. Two methods bring their own loss and ridge: the latent
SVMs a hinge loss, and the anomaly detector a loss on regions, to which it adds the problem's terms.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from wsl_viz.encoders.encoding import Encoding, Encodings
from wsl_viz.linear import Standardiser
from wsl_viz.models.head import Head
from wsl_viz.models.terms import MutedConcepts, Term
from wsl_viz.tasks import MultiLabel, Task

LossTerm = Callable[[Tensor, Tensor], Tensor]  # from a weight [C, D] and a bias [C], on raw features

MARK_WEIGHT = 0.25  # of one set of marks, against all the images' labels together
MARKED_SCORE = 3.0  # what a region that shows a class should reach
MARKED_GAP = 2.0  # by which it should outscore the background of its image
SAMPLED_IMAGES, SAMPLED_VALUES = 48, 1 << 21


@dataclass(frozen=True, eq=False)
class Ridge:
    """strength / 2 * |W|^2 on standardised features. A slight cost on the bias keeps that of an unseen class finite."""

    strength: float
    bias_strength: float
    standardiser: Standardiser

    def __call__(self, weight: Tensor, bias: Tensor) -> Tensor:
        weight, bias = self.standardiser.from_raw(weight, bias)
        return self.strength / 2 * weight.square().sum() + self.bias_strength * bias.square().sum()


@dataclass(frozen=True, eq=False)
class Smoothness:
    """The mean squared step between neighbouring regions of each class's map.

    A transformer's background tokens carry information about the whole image, and a head that reads them peaks in
    empty sky. Such maps are speckled, so this term keeps peaks on the object.
    """

    steps: Tensor  # [P, D], such that |steps @ w|^2 is that mean for the map of w
    strengths: Tensor  # [C]

    def __call__(self, weight: Tensor, bias: Tensor) -> Tensor:
        return self.strengths @ (weight @ self.steps.T).square().sum(dim=1)


@dataclass(frozen=True, eq=False)
class Marks:
    """A squared hinge loss on regions that were marked as showing a class, or as not showing it."""

    regions: Tensor  # [R, D]
    label: int
    shows: bool
    blank: Tensor  # [D]: an average region
    image: int | None = None  # its place among the problem's images, if it is one of them

    def __call__(self, weight: Tensor, bias: Tensor) -> Tensor:
        scores = self.regions @ weight[self.label] + bias[self.label]
        # "Not the class" asks for no less than a blank's score. Lower, it would become evidence for another class.
        ceiling = (self.blank @ weight[self.label] + bias[self.label]).clamp(max=0)
        return MARK_WEIGHT * (MARKED_SCORE - scores if self.shows else scores - ceiling).relu().square().mean()

    def part(self, images: Sequence[int]) -> Self | None:
        """None if its image is left out, so that a fold's head learns nothing from the images that score it."""
        if self.image is None:
            return self
        return replace(self, image=images.index(self.image)) if self.image in images else None


@dataclass(frozen=True, eq=False)
class MarkRanking:
    """A squared hinge loss on pairs of one image: a class's map should be higher on its marks than on the background.

    Only differences enter, since a softmax leaves the level of a map undefined.
    """

    differences: Tensor  # [P, D]: the features of a thing less those of the background
    labels: Tensor  # [P]
    weights: Tensor  # [P]
    images: Tensor  # [P]

    def __call__(self, weight: Tensor, bias: Tensor) -> Tensor:
        gaps = (self.differences * weight[self.labels]).sum(dim=1)
        return MARK_WEIGHT * self.weights @ (MARKED_GAP - gaps).relu().square() / self.weights.sum().clamp(min=1)

    def part(self, images: Sequence[int]) -> Self:
        """With the marks of these images alone, so that a fold's head learns nothing from the images that score it."""
        pairs, places = (self.images[:, None] == torch.tensor(images)).nonzero().T
        return replace(
            self, differences=self.differences[pairs], labels=self.labels[pairs], weights=self.weights[pairs],
            images=places,
        )  # fmt: skip


@dataclass(frozen=True, eq=False)
class Mute:
    """|directions @ w|^2, averaged over the classes. A transformer's other regions carry traces of a muted concept."""

    directions: Tensor  # [P, D]

    def __call__(self, weight: Tensor, bias: Tensor) -> Tensor:
        return (weight @ self.directions.T).square().sum() / len(weight)


@dataclass(frozen=True, eq=False)
class Anchor:
    """stiffness * |W - W0|^2, which keeps a head near earlier weights (L2-SP)."""

    weight: Tensor  # [C, D]
    stiffness: float

    def __call__(self, weight: Tensor, bias: Tensor) -> Tensor:
        return self.stiffness * (weight - self.weight).square().sum()


class Priors(NamedTuple):
    """The strengths of Ridge, against a loss summed over the images, and of Smoothness."""

    ridge: float = 0.004
    smoothness: float = 0.5


@dataclass(frozen=True, eq=False)
class LazyEncodings:
    """Encodings that are fetched or computed as they are asked for."""

    fetch: Callable[[int], Encoding]
    indices: Sequence[int]

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: int) -> Encoding:
        return self.fetch(self.indices[index])

    def __iter__(self) -> Iterator[Encoding]:
        return map(self.fetch, self.indices)


@dataclass(frozen=True, eq=False)
class Problem:
    """What a head is fitted to."""

    encodings: Encodings
    targets: np.ndarray  # [N, C]: 1 where a class is present, 0 where it is absent, and -1 where it is unknown
    task: Task
    terms: tuple[LossTerm, ...] = ()
    priors: Priors = Priors()  # noqa: RUF009
    start: Head | None = None  # the weights that a solver starts from
    head_terms: tuple[Term, ...] = ()  # muted concepts and negative prompts, which the new head has too

    def __len__(self) -> int:
        return len(self.targets)

    def part(self, indices: Sequence[int] | np.ndarray) -> Self:
        kept = list(map(int, indices))
        encodings = LazyEncodings(self.encodings.__getitem__, kept)
        terms = (term.part(kept) if isinstance(term, Marks | MarkRanking) else term for term in self.terms)
        return replace(self, encodings=encodings, targets=self.targets[kept], terms=tuple(filter(None, terms)))

    def blanked(self) -> Self:
        """With a blank in place of each muted region, which is how the head's linear layer sees the images."""
        muted = next((term for term in self.head_terms if isinstance(term, MutedConcepts)), None)
        if muted is None:
            return self

        @lru_cache(maxsize=2)
        def shown(index: int) -> Encoding:
            encoding = self.encodings[index]
            covered = encoding.each(muted.covers).view(*encoding.layout.shape, 1)
            return Encoding(muted.blank.to(encoding.features).where(covered, encoding.features), encoding.layout)

        others = tuple(term for term in self.head_terms if term is not muted)
        return replace(self, encodings=LazyEncodings(shown, range(len(self))), head_terms=others)

    def scores(self, head: Head) -> Tensor:
        """[N, C]."""
        rows = [head.scores(encoding) for encoding in self.encodings]
        return torch.stack(rows) if rows else torch.zeros(self.targets.shape)


class Step(NamedTuple):
    """A solver's state after an epoch."""

    epoch: int
    loss: float  # J, for the first head
    heads: list[Head]  # one for each subset of the images that it was given


class FeatureStatistics(NamedTuple):
    """Of a sample of regions. They use no labels, so every fold may share them."""

    standardiser: Standardiser
    steps: Tensor  # as Smoothness takes them

    @classmethod
    def of(cls, encodings: Encodings) -> "FeatureStatistics":
        images = range(0, len(encodings), math.ceil(len(encodings) / SAMPLED_IMAGES))
        random, regions, differences = np.random.default_rng(0), [], list[Tensor]()
        for encoding in (encodings[index] for index in images):
            features = encoding.features.flatten(0, -2)
            count = max(1, SAMPLED_VALUES // (features.shape[-1] * len(images) * 2))
            places = random.integers(len(features), size=count)
            regions.append(features[places].float())
            differences.extend(features[encoding.layout.neighbours(places).T].float() - regions[-1])
        standardiser, steps = Standardiser.of(torch.cat(regions)), torch.cat(differences)
        steps /= len(steps) ** 0.5
        if len(steps) > 4 * (width := steps.shape[1]):  # a square factor gives the same lengths sooner
            steps = torch.linalg.cholesky(steps.T @ steps + 1e-6 * standardiser.scale**2 * torch.eye(width)).T
        return cls(standardiser, steps)


class Objective:
    """J for one problem. `loss` may name another loss than the task's: "one-vs-all" or "ap"."""

    def __init__(self, problem: Problem, statistics: FeatureStatistics, loss: str | None = None) -> None:
        self.loss = {"one-vs-all": MultiLabel().loss, "ap": ap_ranking_loss}.get(loss or "", problem.task.loss)
        self.targets, self.weights = torch.from_numpy(problem.targets), problem.task.sample_weights(problem.targets)
        shares, count = self.weights @ (self.targets > 0).float() / len(problem), len(problem)
        self.smoothness = Smoothness(statistics.steps, problem.priors.smoothness * shares)
        ridge = Ridge(problem.priors.ridge / count, 1e-3 / count, statistics.standardiser)
        self.terms: tuple[LossTerm, ...] = ridge, *problem.terms

    def __call__(
        self, scores: Tensor, weight: Tensor, bias: Tensor, batch: np.ndarray | slice = slice(None), warmup: float = 1
    ) -> Tensor:
        """From the scores [B, C] of all the images or of a `batch`.

        A solver reaches J by continuation, raising `warmup` from 0 to 1: at full strength from the start, Smoothness
        would choose smooth surroundings, such as rails or grass, over the object.
        """
        loss = self.loss(scores, self.targets[batch], self.weights[batch]) + warmup**2 * self.smoothness(weight, bias)
        return sum((term(weight, bias) for term in self.terms), loss)


def ap_ranking_loss(scores: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Eq. 5.11: an upper bound of 1 - AP within the batch, summed over the classes that the batch can rank.

    AP already counts a rare class as much as a common one, so it ignores the sample weights.
    """
    from wsl_viz.svm.losses import most_violated_ranking  # the package brings scikit-learn, which is slow to import

    loss = scores.sum() * 0
    for column, truth in zip(scores.T, targets.T, strict=True):
        known, positive = column[truth >= 0], (truth[truth >= 0] > 0).numpy()
        if positive.any() and not positive.all():
            delta, coefficients = most_violated_ranking(known.detach().double().numpy(), positive)
            loss = loss + delta + known.new_tensor(coefficients) @ known
    return loss
