"""A linear layer that learns from the model's own masks of its training images, and outlines objects better.

One photo's map may spill onto the water round a boat. Over many photos water is mostly background, so the layer
learns that it is, and the masks that it helps to draw are a better teacher for the next round.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest

import numpy as np
import torch
from torch import Tensor

from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.lanes import in_lanes
from wsl_viz.encoders.stored import StoredEncodings
from wsl_viz.masks.refinement import follow_edges, recipe_for, refine
from wsl_viz.masks.segmentation import THRESHOLDS, strengths
from wsl_viz.models.head import Head, segmenter_inputs
from wsl_viz.progress import Progress
from wsl_viz.training.images import photo_if_sound

IMAGES, BATCH = 400, 8
EARLY_ROUNDS, EARLY_SHARE, FEWEST_EARLY = 2, 0.25, 24  # a rough layer is enough to draw the next round's masks
REGIONS = 400  # of each image
PHOTO_SIDE = 96
RIDGE = 0.05  # of a feature's mean square


def add_segmenter(head: Head, encodings: StoredEncodings, targets: np.ndarray, progress: Progress) -> Head:
    """Ridge regression from a region's features to its share of each label, where the mask is sure of that."""
    if encodings[0].grid.window is not None:
        return head  # windows overlap, so none of them has one label
    images, head, done = _balanced(targets), replace(head, segmenter=None, self_taught=False), 0
    early = max(FEWEST_EARLY, round(EARLY_SHARE * len(images)))
    rounds = [*(np.roll(images, -early * number)[:early].tolist() for number in range(EARLY_ROUNDS)), images]
    for chosen in rounds:
        sums = partial(_sums, head, encodings, targets)
        gram, moments = sums([])
        for batches, more in enumerate(in_lanes(sums, chosen, BATCH), 1):
            gram, moments = gram + more[0], moments + more[1]
            progress.step("Learning masks", done + min(batches * BATCH, len(chosen)), sum(map(len, rounds)))
        done += len(chosen)
        if gram.any():
            gram.diagonal()[:-1] += RIDGE * gram.diagonal()[:-1].mean()
            segmenter = torch.linalg.solve(gram.double(), moments.double().T).T.float()
            head = replace(head, segmenter=segmenter, self_taught=True)
    return head


def _sums(head: Head, encodings: StoredEncodings, targets: np.ndarray, batch: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The regression's normal equations over some images: [D + 1, D + 1] and [1 + C, D + 1]."""
    width = head.weight.shape[-1] + 1
    gram, moments = torch.zeros(width, width), torch.zeros(1 + targets.shape[1], width)
    for image in batch:
        if photo := photo_if_sound(encodings.samples[image]):
            encoding, labels = encodings[image], np.flatnonzero(targets[image] > 0)
            encoding, pixels = Encoding(encoding.features.float(), encoding.grid), np.asarray(photo.within(PHOTO_SIDE))
            shares = _own_mask(head, encoding, labels.tolist(), pixels, encodings.encoder.size)
            kept = torch.from_numpy(np.random.default_rng(image).permutation(encoding.grid.regions)[:REGIONS])
            sureness = (2 * shares.amax(dim=0)[kept] - 1).clamp(min=0)
            inputs = sureness[:, None] * segmenter_inputs(encoding.regions[kept])
            gram.addmm_(inputs.T, inputs)
            moments[[0, *(labels + 1)]] += sureness * shares[:, kept] @ inputs
    return gram, moments


def _balanced(targets: np.ndarray) -> list[int]:
    """Up to IMAGES images, taking one of each class in turn."""
    random = np.random.default_rng(0)
    turns = zip_longest(*(random.permutation(np.flatnonzero(column > 0)).tolist() for column in targets.T))
    return list(dict.fromkeys(image for turn in turns for image in turn if image is not None))[:IMAGES]


def _own_mask(head: Head, encoding: Encoding, labels: list[int], pixels: np.ndarray, size: int) -> Tensor:
    """[1 + K, regions]: each region's share of the background and of the image's K labels."""
    grid, maps = encoding.grid, strengths(head.maps(encoding).numpy(), labels)
    votes = head.votes(encoding.regions, labels)
    stride = -(-grid.regions // REGIONS)
    recipe = replace(recipe_for(size, grid, head.self_taught), stride=stride, dilations=(1, 3), rounds=3)
    logits = refine(maps, THRESHOLDS["refined"], encoding.features, votes, grid, pixels, recipe)
    beliefs = follow_edges(logits.softmax(dim=0), pixels, recipe)
    return torch.from_numpy(np.stack([grid.downsample(one) for one in beliefs.numpy()])).flatten(1)
