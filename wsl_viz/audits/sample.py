"""The sample of regions that is clustered. A uniform sample alone would hold too little of a small mark."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from wsl_viz.audits.k_means import soft_draws
from wsl_viz.data.splits import spread
from wsl_viz.encoders.encoding import Encodings
from wsl_viz.linear import Standardiser, ridge_solve
from wsl_viz.models.head import Head

IMAGES, REGIONS, VALUES = 400, 8_000, 1 << 22  # at most, in the even sample
CONTRASTED_IMAGES, CONTRASTED_WITH, CONTRASTING_SHARE = 80, 2_500, 0.01
SALIENT_SHARE, PROBE_RIDGE = 0.1, 1.0


class RegionSample(NamedTuple):
    """Features [S, D] each."""

    even: Tensor
    salient: Tensor  # those that speak most for their image's labels
    contrasting: Tensor  # found with one label only


def sample_regions(head: Head, encodings: Encodings, targets: np.ndarray, images: Sequence[int]) -> RegionSample:
    random, images = np.random.default_rng(0), spread(images, IMAGES)
    count = max(2, min(REGIONS, VALUES // head.weight.shape[-1]) // len(images))
    even, means, salient = [], [], []
    for image in images:
        regions = _unmuted(head, encodings, image)
        even.append(regions[random.choice(len(regions), count)])
        means.append(regions.mean(dim=0))
    probe, pool = _linear_probe(torch.stack(means), targets[images] > 0), torch.cat(even)
    for image in images:
        regions = _unmuted(head, encodings, image)
        salient.append(soft_draws(regions, _saliency(probe[targets[image] > 0] @ regions.T), count // 2, random))
    contrasting = _contrasting(head, encodings, targets, images, pool, np.repeat(images, count))
    return RegionSample(pool, torch.cat(salient), torch.cat([pool[:0], *contrasting]))


def _unmuted(head: Head, encodings: Encodings, image: int) -> Tensor:
    regions = encodings[image].regions
    aside = head.set_aside(regions)
    return regions[~aside] if aside.any() and not aside.all() else regions


def _linear_probe(means: Tensor, present: np.ndarray) -> Tensor:
    """Weights [C, D] of a ridge regression from the images' mean features [N, D] to their labels [N, C].

    It stands in for the model's head, which an iterative fit leaves a little different on each processor.
    """
    points = Standardiser.of(means)(means)
    return ridge_solve(points @ points.T, torch.from_numpy(present).float(), PROBE_RIDGE).T @ points  # the dual form


def _saliency(maps: Tensor) -> Tensor:
    """Maps [K, regions] to weights [regions], which fade to nothing at the edge of each map's highest regions."""
    edge = maps.kthvalue(max(1, int((1 - SALIENT_SHARE) * maps.shape[1])), keepdim=True).values
    return (maps - edge).clamp(min=0).sum(dim=0) + 1e-6


def _contrasting(
    head: Head, encodings: Encodings, targets: np.ndarray, images: Sequence[int], pool: Tensor, owners: np.ndarray
) -> list[Tensor]:
    """In each of some images, the few regions that recur with its label and are most unlike any without it.

    A head can detect a stamp from its traces in other regions, so the head's own top regions may never include it.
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
