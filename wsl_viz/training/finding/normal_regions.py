"""What the normal images look like: a sample of their regions, and every region's distance from it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.encoders.lanes import in_lanes
from wsl_viz.metrics import shows_a_class
from wsl_viz.models.novelty import Novelty
from wsl_viz.training.problem import Problem

FOLDS = 4
KEPT_REGIONS = 4000
SAMPLED_REGIONS = 12_000


def folds_of(targets: np.ndarray) -> np.ndarray:
    """Each image's fold [N]: a run of neighbours from each class.

    Shots of one piece or scene stand together in a listing. Dealt out at random, they would vouch for each other.
    """
    kinds, folds = (
        np.where(shows_a_class(targets), targets.argmax(axis=1), -1 - targets.any(axis=1)),
        np.zeros(len(targets), int),
    )
    for turn, kind in enumerate(np.unique(kinds)):
        members = np.flatnonzero(kinds == kind)
        folds[members] = (turn + np.arange(len(members)) * FOLDS // len(members)) % FOLDS
    return folds


@dataclass(frozen=True, eq=False)
class NormalRegions:
    sample: Tensor  # [S, D], at random
    sample_folds: Tensor  # [S]
    sample_novelty: Tensor  # [S]
    novelty: Novelty
    held_out: list[Tensor]  # each image's novelty [regions], against the other folds alone

    @classmethod
    def of(cls, problem: Problem, folds: np.ndarray, report: Callable[[int, int], None]) -> "NormalRegions":
        random, normal = torch.Generator().manual_seed(0), np.flatnonzero(~problem.targets.any(axis=1)).tolist()
        places, parts = [], []
        for image in normal:
            regions = problem.encodings[image].features.flatten(0, 1)
            places.append(torch.randperm(len(regions), generator=random)[: math.ceil(SAMPLED_REGIONS / len(normal))])
            parts.append(regions[places[-1]].float())
        sample = torch.cat(parts)
        sample_folds = torch.from_numpy(np.repeat(folds[normal], [len(part) for part in parts]))
        kept = torch.randperm(len(sample), generator=random)[:KEPT_REGIONS]
        bank = functional.normalize(sample[kept], dim=1).half().float()  # as it will be stored
        others = [Novelty(bank[sample_folds[kept] != fold]) for fold in range(FOLDS)]

        def measure(images: Sequence[int]) -> list[Tensor]:
            return [others[folds[one]].of(problem.encodings[one]) for one in images]

        distances = []
        for distance in chain.from_iterable(in_lanes(measure, range(len(problem)), 4)):
            distances.append(distance)
            report(len(distances), len(problem))
        own = torch.cat([distances[image][chosen] for image, chosen in zip(normal, places, strict=True)])
        mean, deviation = float(own.mean()), max(float(own.std()), 1e-4)
        held_out = [(distance - mean) / deviation for distance in distances]
        return cls(sample, sample_folds, (own - mean) / deviation, Novelty(bank, mean, deviation), held_out)
