"""Example mining for the anomaly detector: the regions under the maps' peaks, and those that must score lower."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from wsl_viz.masks.peaks import EXTENT
from wsl_viz.pooling.settings import Pooling
from wsl_viz.training.anomaly.memory_bank import NormalRegions
from wsl_viz.training.folds import FOLDS
from wsl_viz.training.objective import Problem

SHRINKAGE = 0.1  # of the normal regions' mean variance, added to that in each direction
SAMPLED_REGIONS = 2000  # of the normal images, and of the others
# A head that learns only a thing's most telling regions gives it several peaks, so after the first round it learns
# all that reach this share of the peak's height.
BODY, BODY_REGIONS = 0.6, 60


@dataclass(frozen=True)
class Whitening:
    """To rows [..., D + 2]: features in which the normal regions vary alike in all directions, novelty, and a 1."""

    mean: Tensor
    matrix: Tensor

    @classmethod
    def of(cls, sample: Tensor) -> "Whitening":
        variances, axes = torch.linalg.eigh(sample.T.cov())
        shrunk = variances.clamp(min=0) + SHRINKAGE * variances.mean() + 1e-6
        return cls(sample.mean(dim=0), axes / (shrunk * (variances / shrunk).mean().clamp(min=1e-3)).sqrt())

    def __call__(self, raw: Tensor) -> Tensor:
        return torch.cat([(raw[..., :-2] - raw[..., -1:] * self.mean) @ self.matrix, raw[..., -2:]], dim=-1)

    def undo(self, weights: Tensor) -> Tensor:
        """Weights on whitened rows, to those that give the same scores on raw ones."""
        plain = weights[..., :-2] @ self.matrix.T
        return torch.cat([plain, weights[..., -2:-1], weights[..., -1:] - (plain @ self.mean)[..., None]], dim=-1)


def raw_rows(regions: Tensor, novelty: Tensor) -> Tensor:
    return torch.cat([regions, novelty[:, None], torch.ones(len(regions), 1)], dim=1)


def maps_of(weights: Tensor, problem: Problem, normal: NormalRegions, image: int) -> Tensor:
    """Weights [..., D + 2] on raw rows, to an image's maps [..., regions]."""
    encoding = problem.encodings[image]
    linear = torch.cat([weights[..., :-2] @ block.T for block in encoding.blocks()], dim=-1)
    maps = linear + weights[..., -2:-1] * normal.novelty[image] + weights[..., -1:]
    if (valid := encoding.layout.valid) is None:
        return maps
    # Regions with no data take a middling score, so that they are in neither h+ nor h-.
    return maps.where(torch.from_numpy(valid), maps[..., valid].median(dim=-1, keepdim=True).values)


@dataclass(frozen=True)
class Examples:
    """Whitened rows."""

    positives: Tensor  # [P, D + 2]: one for each image and class that it shows
    labels: Tensor  # [P]
    absent: Tensor  # [P, C] of bool: the classes that its image does not show
    hard_negatives: Tensor  # the normal images' highest regions, of every round so far
    negatives: Tensor  # normal regions at random
    surroundings: Tensor  # regions of the other images, at random, that are no part of a thing


class ExampleMiner:
    """Mines examples for the head that learns from all the images, and then for each that leaves a fold out."""

    def __init__(self, problem: Problem, normal: NormalRegions, folds: np.ndarray, pooling: Pooling) -> None:
        self.problem, self.normal, self.folds, self.pooling = problem, normal, folds, pooling
        self.whitening, step = Whitening.of(normal.sample), max(1, len(normal.sample) // SAMPLED_REGIONS)
        self.negatives = self.whitening(raw_rows(normal.sample[::step], normal.sample_novelty[::step]))
        self.negative_folds, self.hard_negatives = normal.sample_folds[::step], list[Tensor]()
        self.random = torch.Generator().manual_seed(0)

    def mine(self, weights: Tensor, report: Callable[[int], None]) -> Iterator[Examples]:
        """Under weights [heads, C, D + 2] on raw rows, in one pass over the images."""
        targets, first = self.problem.targets, not self.hard_negatives
        (images, labels), empty = np.nonzero(targets > 0), np.flatnonzero(~targets.any(axis=1))
        grounds = weights @ raw_rows(self.whitening.mean[None], torch.zeros(1)).T
        things, hard_negatives, others, outside, other_folds = [], [], [], [], []
        for image, row in enumerate(targets):
            if not row.any():
                maps = maps_of(weights, self.problem, self.normal, image).amax(dim=1, keepdim=True)
                hard_negatives.append(self._pooled(image, maps))
            elif (shown := row > 0).any():
                maps = maps_of(weights[:, shown], self.problem, self.normal, image) - grounds[:, shown]
                heights = maps / maps.amax(dim=2, keepdim=True).clamp(min=1e-6)
                things.append(self._pooled(image, maps, None if first else heights))
                places = torch.randint(
                    maps.shape[2], (math.ceil(SAMPLED_REGIONS / len(images)),), generator=self.random
                )
                others.append(self._rows(image, places))
                outside.append(heights[..., places].amax(dim=1) < (-math.inf if first else EXTENT))
                other_folds += [self.folds[image]] * len(places)
            report(image + 1)
        self.hard_negatives.append(self.whitening(torch.cat(hard_negatives, dim=1)))
        thing_rows, other_rows = self.whitening(torch.cat(things, dim=1)), self.whitening(torch.cat(others))
        for head, left_out in enumerate(range(-1, FOLDS)):
            pairs, normals = self.folds[images] != left_out, self.folds[empty] != left_out
            yield Examples(
                thing_rows[head, pairs],
                torch.from_numpy(labels[pairs]),
                torch.from_numpy(targets[images[pairs]] == 0),
                torch.cat([rows[head, normals] for rows in self.hard_negatives]),
                self.negatives[self.negative_folds != left_out],
                other_rows[torch.cat(outside, dim=1)[head] & (torch.tensor(other_folds) != left_out)],
            )

    def _pooled(self, image: int, maps: Tensor, heights: Tensor | None = None) -> Tensor:
        """Maps [heads, K, regions] to raw rows [heads, K, D + 2]. With `heights`, h+ is the thing's whole body."""
        k_plus, k_minus = self.pooling.counts(maps.shape[-1])
        if heights is None:
            row = self._rows(image, maps.topk(k_plus).indices).mean(dim=2)
        else:
            highest, places = heights.topk(min(BODY_REGIONS, maps.shape[-1]))
            inside = (highest >= highest[..., :1].clamp(max=BODY))[..., None]
            row = (self._rows(image, places) * inside).sum(dim=2) / inside.sum(dim=2)
        if k_minus and self.pooling.alpha:
            row += self.pooling.alpha * self._rows(image, maps.topk(k_minus, largest=False).indices).mean(dim=2)
        return row

    def _rows(self, image: int, places: Tensor) -> Tensor:
        regions, flat = self.problem.encodings[image].features.flatten(0, 1), places.flatten()
        return raw_rows(regions[flat].float(), self.normal.novelty[image][flat]).unflatten(0, places.shape)
