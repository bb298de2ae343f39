"""Splitting a class's map F into M maps that differ, and whose mean is exactly F.

Each region is assigned softly to M prototypes (a_m >= 0, summing to 1), and modality m is M * a_m * F.
Averaged maps cannot be trained to differ, since all of them get the same gradient.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from wsl_viz.bag import BLOCK
from wsl_viz.models.postprocessing import Prototypes

DIMENSIONS = 128
TEMPERATURE = 0.1
STRONG_SHARE = 0.4  # a region is part of the object if it scores this far from the map's floor to its peak
MIN_STRONG, MAX_STRONG = 16, 20_000


def project(features: Tensor, prototypes: Prototypes | None) -> Tensor:
    """Features [regions, D] in the space of the prototypes, [regions, P]."""
    return features @ (_random_projection(features.shape[-1]) if prototypes is None else prototypes.projection)


def strong_regions(class_map: np.ndarray) -> np.ndarray:
    """The numbers of the regions that show the class, best first."""
    floor = max(0.0, float(np.median(class_map))) if class_map.max() > 0 else float(class_map.min())
    above = int((class_map >= floor + STRONG_SHARE * (class_map.max() - floor)).sum())
    return np.argsort(-class_map, kind="stable")[: np.clip(above, MIN_STRONG, MAX_STRONG)]


def describe(projected: np.ndarray, strong: np.ndarray) -> np.ndarray:
    """Unit vectors [regions, P] that say how each region differs from the object as a whole.

    Taking the object's mean away removes its colour and breed, so that clusters are parts and not kinds.
    """
    return _unit(projected - projected[strong].mean(axis=0))


def grow_prototypes(points: np.ndarray, up_to: int, rounds: int = 4) -> np.ndarray:
    """Spherical k-means of unit vectors [N, P] for each M from 1 to `up_to`, stacked as [1 + 2 + ... + up_to, P].

    Each M starts from the one before and splits its loosest cluster, so a part keeps its number as M grows.
    Nothing is random.
    """
    centres = _unit(points[:1])
    grown = [centres]
    for count in range(2, up_to + 1):
        likeness = points @ centres.T
        nearest, distance = likeness.argmax(axis=1), 1 - likeness.max(axis=1)
        loosest = nearest == np.bincount(nearest, distance).argmax()
        centres = np.concatenate([centres, points[None, np.where(loosest, distance, -np.inf).argmax()]])
        one_hot, earlier = np.eye(count, dtype=points.dtype), b""
        for _ in range(rounds):
            nearest = (points @ centres.T).argmax(axis=1)
            if earlier == (earlier := nearest.tobytes()):
                break
            filled = np.bincount(nearest).nonzero()  # an empty cluster stays where it is
            centres[filled] = _unit(one_hot[:, nearest] @ points)[filled]
        grown.append(centres)
    return np.concatenate(grown)


def assignments(projected: np.ndarray, class_map: np.ndarray, stored: Tensor | None, up_to: int) -> list[np.ndarray]:
    """a [M, regions] for each M from 1 to `up_to`, from a class's stored prototypes or else from the image's own."""
    strong = strong_regions(class_map)
    centre = projected[strong].mean(axis=0)
    prototypes = grow_prototypes(_unit(projected[strong] - centre), up_to) if stored is None else stored.numpy()
    prototypes = prototypes[: up_to * (up_to + 1) // 2] / TEMPERATURE
    blocks = (projected[start : start + BLOCK] for start in range(0, len(projected), BLOCK))
    # Cosines over the temperature are too small to overflow.
    weights = np.concatenate([np.exp(prototypes @ _unit(block - centre).T) for block in blocks], axis=1)
    groups = (weights[count * (count - 1) // 2 : count * (count + 1) // 2] for count in range(1, up_to + 1))
    return [group / group.sum(axis=0) for group in groups]


def mean_correlation(maps: np.ndarray) -> float | None:
    """The mean correlation between the pairs of maps [M, ...], or None if fewer than two of them vary."""
    flat = maps.reshape(len(maps), -1)
    varying = flat[flat.std(axis=1) > 0]
    return float(np.corrcoef(varying)[np.triu_indices(len(varying), 1)].mean()) if len(varying) > 1 else None


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors))[..., None], 1e-12)


@cache
def _random_projection(width: int) -> Tensor:
    # RandomState's stream is frozen across NumPy releases.
    return torch.from_numpy(np.random.RandomState(0).standard_normal((width, DIMENSIONS))).float()
