"""The memory bank of normal regions, and every region's cross-validated distance from it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor
from torch.nn import functional

from wsl_viz.encoders.parallel import parallel_map
from wsl_viz.models.terms import MemoryBank
from wsl_viz.training.folds import FOLDS
from wsl_viz.training.memo import memoised
from wsl_viz.training.objective import Problem

KEPT_REGIONS = 4000
SAMPLED_REGIONS = 12_000


@dataclass(frozen=True, eq=False)
class NormalRegions:
    sample: Tensor  # [S, D], at random
    sample_folds: Tensor  # [S]
    sample_novelty: Tensor  # [S]
    bank: MemoryBank
    novelty: list[Tensor]  # [regions] for each image, against the other folds alone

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
        distances = _held_out_distances(problem, folds, bank, sample_folds[kept], report)
        own = torch.cat([distances[image][chosen] for image, chosen in zip(normal, places, strict=True)])
        mean, deviation = float(own.mean()), max(float(own.std()), 1e-4)
        held_out = [(distance - mean) / deviation for distance in distances]
        return cls(
            sample, sample_folds, (own - mean) / deviation, MemoryBank(bank, torch.tensor([mean, deviation])), held_out
        )


def _held_out_distances(
    problem: Problem, folds: np.ndarray, bank: Tensor, bank_folds: Tensor, report: Callable[[int, int], None]
) -> Sequence[Tensor]:
    """[regions] for each image, from the part of the bank that other folds gave. This is most of a fit's time."""
    others = [MemoryBank(bank[bank_folds != fold]) for fold in range(FOLDS)]

    def measure(images: Sequence[int]) -> list[Tensor]:
        return [others[folds[one]].novelty(problem.encodings[one]) for one in images]

    def search() -> bytes:
        distances = []
        for distance in chain.from_iterable(parallel_map(measure, range(len(problem)), 4)):
            distances.append(distance)
            report(len(distances), len(problem))
        return save({"distances": torch.cat(distances), "sizes": torch.tensor([len(one) for one in distances])})

    features = (encoding.features.numpy() for encoding in problem.encodings)
    found = load(memoised(search, chain([bank.numpy(), bank_folds.numpy(), folds], features)))
    return found["distances"].split(found["sizes"].tolist())
