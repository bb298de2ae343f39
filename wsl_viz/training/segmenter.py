"""A linear layer that learns from the model's own masks of its training images, and outlines objects better.

One photo's map may spill onto the water round a boat. Over many photos water is mostly background, so the layer
learns that it is, and the masks that it helps to draw are a better teacher for the next round.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.bag import BLOCK
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.encoders.parallel import parallel_map
from wsl_viz.linear import ridge_solve
from wsl_viz.masks.foreground import THRESHOLDS, normalised_cams
from wsl_viz.masks.refinement import pamr, refine, refinement_config
from wsl_viz.models.head import Head
from wsl_viz.models.postprocessing import Segmenter
from wsl_viz.progress import Progress
from wsl_viz.training.images import try_decode

IMAGES, BATCH = 400, 8
EARLY_ROUNDS, EARLY_SHARE, FEWEST_EARLY = 2, 0.25, 24  # a rough layer is enough to draw the next round's masks
REGIONS, MOST_FEATURES = 400, 100_000_000  # of an image; of them all, at two bytes each
PHOTO_SIDE = 96
RIDGE = 0.05  # of a feature's mean square
BALANCE = 0.5  # how far a class of small objects is made to count as much as the others; else it shrinks each round


class Examples(NamedTuple):
    """N regions of training images."""

    inputs: Tensor  # float16 [N, D + 1], as the segmenter takes them
    labels: Tensor  # [N]: 0 for the background, or 1 + a class
    sureness: Tensor  # [N], from 0 to 1


def fit_segmenter(head: Head, encodings: StoredEncodings, targets: np.ndarray, progress: Progress) -> Segmenter | None:
    """Self-training on the head's own masks. Only the images' labels are used."""
    if encodings[0].grid.window is not None:
        return None  # windows overlap, so none of them has one label
    images, segmenter, done = balanced_sample(targets), None, 0
    early = max(FEWEST_EARLY, round(EARLY_SHARE * len(images)))
    rounds = [*(np.roll(images, -early * number)[:early].tolist() for number in range(EARLY_ROUNDS)), images]
    for chosen in rounds:
        regions = min(REGIONS, MOST_FEATURES // max(1, len(chosen) * head.weight.shape[-1]))
        found: list[Examples] = []
        for more in parallel_map(partial(_examples, head, segmenter, encodings, targets, regions), chosen, BATCH):
            found += more
            progress.step("Learning masks", done + len(found), sum(map(len, rounds)))
        done += len(chosen)
        if found:
            examples = Examples(*map(torch.cat, zip(*found, strict=True)))
            segmenter = Segmenter(regression(examples, 1 + targets.shape[1]))
    return segmenter


def regression(examples: Examples, labels: int) -> Tensor:
    """Ridge regression [labels, D + 1] from a region's features to its label, weighted by the mask's sureness."""
    areas = torch.bincount(examples.labels, examples.sureness, labels).clamp(min=1)
    worth = (areas[1:].mean() / areas).clamp(min=1) ** BALANCE
    worth[0], width = 1, examples.inputs.shape[1]
    gram, moments = torch.zeros(width, width), torch.zeros(labels, width)
    for inputs, own, sureness in zip(*(one.split(BLOCK) for one in examples), strict=True):
        weighted = (sureness * worth[own])[:, None] * inputs
        gram.addmm_(weighted.T, inputs.float())
        moments.index_add_(0, own, weighted)
    penalty = functional.pad((RIDGE * gram.diagonal()[:-1].mean() + 1e-6).expand(width - 1), (0, 1))
    return ridge_solve(gram.double(), moments.double().T, penalty).T.float()


def _examples(
    head: Head,
    segmenter: Segmenter | None,
    encodings: StoredEncodings,
    targets: np.ndarray,
    regions: int,
    batch: Sequence[int],
) -> list[Examples]:
    """Up to so many regions of each image, labelled by its mask."""
    found = []
    for image in batch:
        if photo := try_decode(encodings.samples[image]):
            stored = encodings[image]
            encoding = Encoding(stored.features.float(), stored.grid)
            labels = np.flatnonzero(targets[image] > 0).tolist()
            pixels = np.asarray(photo.within(PHOTO_SIDE))
            kept = torch.from_numpy(np.random.default_rng(image).permutation(encoding.grid.regions)[:regions])
            shares = _own_mask(head, segmenter, encoding, labels, pixels, encodings.encoder.size)
            share, place = shares[:, kept].max(dim=0)
            inputs = Segmenter.inputs(encoding.regions[kept]).half()
            own = 1 + torch.tensor([-1, *labels])[place]
            found.append(Examples(inputs, own, (2 * share - 1).clamp(min=0.01)))
    return found


def balanced_sample(targets: np.ndarray) -> list[int]:
    """Up to IMAGES images, taking one of each class in turn."""
    random = np.random.default_rng(0)
    turns = zip_longest(*(random.permutation(np.flatnonzero(column > 0)).tolist() for column in targets.T))
    return list(dict.fromkeys(image for turn in turns for image in turn if image is not None))[:IMAGES]


def _own_mask(
    head: Head, segmenter: Segmenter | None, encoding: Encoding, labels: list[int], pixels: np.ndarray, size: int
) -> Tensor:
    """[1 + K, regions]: each region's share of the background and of the image's K labels."""
    grid, maps = encoding.grid, normalised_cams(head.maps(encoding).numpy(), labels)
    segmenter_logits = None if segmenter is None else segmenter(encoding.regions, labels)
    stride = math.ceil(grid.regions / REGIONS)
    # A teacher's masks are not trimmed, or each round would trim them again.
    recipe = replace(
        refinement_config(size, grid, segmenter_logits is not None), stride=stride, dilations=(1, 3), rounds=3, trim=1.0
    )
    logits = refine(maps, THRESHOLDS["refined"], encoding.features, segmenter_logits, grid, pixels, recipe)
    beliefs = pamr(logits.softmax(dim=0), pixels, recipe)
    return torch.from_numpy(np.stack([grid.downsample(one) for one in beliefs.numpy()])).flatten(1)
