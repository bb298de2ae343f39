"""The regions that concepts are found in. An even sample alone would hold too little of a small mark."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from wsl_viz.data.splits import spread
from wsl_viz.encoders.encoding import Encodings
from wsl_viz.models.head import Head

IMAGES, REGIONS, VALUES = 400, 8_000, 1 << 22  # at most, in the even sample
CONTRASTED_IMAGES, CONTRASTED_WITH, CONTRASTING_SHARE = 80, 2_500, 0.01


class RegionSample(NamedTuple):
    """Features [S, D] each."""

    even: Tensor
    evidence: Tensor  # drawn from h+
    contrasting: Tensor  # found with one label only


def sample_regions(head: Head, encodings: Encodings, targets: np.ndarray, images: Sequence[int]) -> RegionSample:
    random, images = np.random.default_rng(0), spread(images, IMAGES)
    count = max(2, min(REGIONS, VALUES // head.weight.shape[-1]) // len(images))
    even, evidence = [], []
    for image in images:
        regions = _unmuted(head, encodings, image)
        even.append(regions[random.choice(len(regions), count)])
        evidence.append(regions[random.choice(len(regions), count // 2, p=_evidence(head, regions, targets[image]))])
    pool = torch.cat(even)
    contrasting = _contrasting(head, encodings, targets, images, pool, np.repeat(images, count))
    return RegionSample(pool, torch.cat(evidence), torch.cat([pool[:0], *contrasting]))


def _unmuted(head: Head, encodings: Encodings, image: int) -> Tensor:
    regions = encodings[image].regions
    aside = head.set_aside(regions)
    return regions[~aside] if aside.any() and not aside.all() else regions


def _evidence(head: Head, regions: Tensor, target: np.ndarray) -> np.ndarray:
    """Each region's share of h+ for the image's classes or, if it has none, for the model's best."""
    scores = head.region_scores(regions)
    scores = scores[np.flatnonzero(target > 0).tolist() or [int(scores.amax(dim=1).argmax())]]
    best, weights = scores.topk(head.pooling.counts(len(regions))[0]), np.full(len(regions), 1e-9)
    np.add.at(weights, best.indices.numpy(), (best.values - scores.median(dim=1).values[:, None]).clamp(min=0).numpy())
    return weights / weights.sum()


def _contrasting(
    head: Head, encodings: Encodings, targets: np.ndarray, images: Sequence[int], pool: Tensor, owners: np.ndarray
) -> list[Tensor]:
    """In each of some images, the few regions that recur with its label and are most unlike any without it.

    A head can read a mark from the traces that it leaves in other regions, and then its evidence never points at it.
    """
    kept, mean, found = np.array(spread(range(len(pool)), CONTRASTED_WITH)), pool.mean(dim=0), []
    bank, owners = normalize(pool[kept] - mean, dim=1), owners[kept]
    for image in spread(images, CONTRASTED_IMAGES):
        alike = (targets[owners][:, targets[image] > 0] > 0).any(axis=1)
        same, other = bank[alike & (owners != image)], bank[~alike]
        if len(same) and len(other):
            regions = _unmuted(head, encodings, image)
            points = normalize(regions - mean, dim=1)
            contrast = (points @ same.T).amax(dim=1) - (points @ other.T).amax(dim=1)
            found.append(regions[contrast.topk(max(1, round(CONTRASTING_SHARE * len(regions)))).indices])
    return found
