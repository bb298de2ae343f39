"""A linear layer that learns from the model's own masks of its training images, and outlines objects better."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np
import torch
from torch import Tensor

from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.lanes import in_lanes
from wsl_viz.encoders.stored import StoredEncodings
from wsl_viz.masks.refinement import recipe_for, refine
from wsl_viz.masks.segmentation import THRESHOLDS, strengths
from wsl_viz.models.head import Head, segmenter_inputs
from wsl_viz.progress import Progress
from wsl_viz.training.images import photo_if_sound

IMAGES, BATCH = 400, 8
PHOTO_SIDE = 96
RIDGE = 0.05  # of a feature's mean square


def add_segmenter(head: Head, encodings: StoredEncodings, targets: np.ndarray, progress: Progress) -> Head:
    """Ridge regression from a region's features to its share of each label."""
    if encodings[0].grid.window is not None:
        return head  # windows overlap, so none of them has one label
    images, width = _balanced(targets), head.weight.shape[-1] + 1

    def sums(batch: Sequence[int]) -> tuple[Tensor, Tensor]:
        gram, moments = torch.zeros(width, width), torch.zeros(1 + targets.shape[1], width)
        for image in batch:
            if photo := photo_if_sound(encodings.samples[image]):
                encoding, labels = encodings[image], np.flatnonzero(targets[image] > 0)
                encoding = Encoding(encoding.features.float(), encoding.grid)
                inputs, pixels = segmenter_inputs(encoding.regions), np.asarray(photo.within(PHOTO_SIDE))
                gram.addmm_(inputs.T, inputs)
                moments[[0, *(labels + 1)]] += (
                    _own_mask(head, encoding, labels.tolist(), pixels, encodings.encoder.size) @ inputs
                )
        return gram, moments

    gram, moments = sums([])
    for done, more in enumerate(in_lanes(sums, images, BATCH), 1):
        gram, moments = gram + more[0], moments + more[1]
        progress.step("Learning masks", min(done * BATCH, len(images)), len(images))
    if not gram.any():
        return head
    gram.diagonal()[:-1] += RIDGE * gram.diagonal()[:-1].mean()
    return replace(head, segmenter=torch.linalg.solve(gram.double(), moments.double().T).T.float())


def _balanced(targets: np.ndarray) -> list[int]:
    """Up to IMAGES images, taking one of each class in turn."""
    random = np.random.default_rng(0)
    turns = zip_longest(*(random.permutation(np.flatnonzero(column > 0)).tolist() for column in targets.T))
    return list(dict.fromkeys(image for turn in turns for image in turn if image is not None))[:IMAGES]


def _own_mask(head: Head, encoding: Encoding, labels: list[int], pixels: np.ndarray, size: int) -> Tensor:
    """[1 + K, regions]: each region's share of the background and of the image's K labels."""
    grid, maps = encoding.grid, strengths(head.maps(encoding).numpy(), labels)
    logits = refine(maps, THRESHOLDS["refined"], encoding.features, None, grid, pixels, recipe_for(size, grid))
    return torch.from_numpy(np.stack([grid.downsample(one) for one in logits.softmax(dim=0).numpy()])).flatten(1)
