"""Marks as a counter learns from them: a density map with a Gaussian of mass 1 on each (Lempitsky and Zisserman)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wsl_viz.data.dataset import Sample
from wsl_viz.data.marks import BACKGROUND, Mark
from wsl_viz.data.splits import spread
from wsl_viz.encoders.encoding import Encodings
from wsl_viz.grid import Grid

COMPLETE = 0.8  # of an image's count. With this many marks, what is not marked is background
POINT_DEVIATION = 0.5  # regions
MOST_IMAGES, MOST_REGIONS = 64, 12_000  # the second of all the images


class MarkedRegions(NamedTuple):
    image: int
    features: Tensor  # [R, D]
    density: Tensor  # [R]: things in each region
    covered: int  # how many regions these stand for


def marked_regions(samples: Sequence[Sample], encodings: Encodings, label: int) -> list[MarkedRegions]:
    """Of the images that have marks for this target. Where only some things are marked, only their regions count."""
    marked = [i for i, one in enumerate(samples) if any(mark.label in (label, BACKGROUND) for mark in one.marks)]
    found, most = [], MOST_REGIONS // max(1, min(len(marked), MOST_IMAGES))
    for image in spread(marked, MOST_IMAGES):
        sample, encoding = samples[image], encodings[image]
        things = [mark for mark in sample.marks if mark.label == label and not mark.mask]  # a mask may hold any number
        density = density_map(things, encoding.grid).ravel()
        used = density > 0.1 * density.max() if things else np.zeros(len(density), dtype=bool)
        used |= len(things) >= COMPLETE * sample.values[label]
        for mark in (mark for mark in sample.marks if mark.label == BACKGROUND):
            used[mark.regions(encoding.grid)] = True
        regions = np.random.default_rng(0).permutation(np.flatnonzero(used))[:most]
        features = encoding.features.flatten(0, -2)[regions].float()
        covered = round(len(used) * min(1, most / max(1, used.sum())))
        found.append(MarkedRegions(image, features, torch.from_numpy(density[regions]).float(), covered))
    return found


def density_map(marks: Sequence[Mark], grid: Grid) -> np.ndarray:
    """[rows, columns], which sums to the number of marks. A box spreads over a quarter of its sides."""
    centres = np.reshape([mark.centre for mark in marks], (-1, 2))
    sides = np.reshape([((one.x1 or one.x) - one.x, (one.y1 or one.y) - one.y) for one in marks], (-1, 2))
    profiles = []
    for axis, regions in enumerate((grid.columns, grid.rows)):
        distances = np.arange(regions) + 0.5 - regions * centres[:, axis, None]
        profile = np.exp(-np.square(distances / (regions * sides[:, axis, None] / 4).clip(POINT_DEVIATION)) / 2)
        profiles.append(profile / profile.sum(axis=1, keepdims=True))
    return np.asarray(profiles[1].T @ profiles[0])
