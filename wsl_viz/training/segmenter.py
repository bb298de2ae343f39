"""A linear layer that learns from the model's own masks of its training images, and outlines objects better."""

from dataclasses import replace
from itertools import zip_longest

import cv2
import numpy as np
import torch
from torch import Tensor

from wsl_viz.data.images import read_photo
from wsl_viz.grid import Grid
from wsl_viz.masks.refinement import recipe_for, refine
from wsl_viz.masks.segmentation import THRESHOLDS, strengths
from wsl_viz.models.head import Head, segmenter_inputs
from wsl_viz.progress import Progress
from wsl_viz.training.regions import Regions

IMAGES = 400
PHOTO_SIDE = 96
RIDGE = 0.05  # of a feature's mean square


def add_segmenter(head: Head, regions: Regions, targets: np.ndarray, progress: Progress) -> Head:
    """Ridge regression from a region's features to its share of each label. `targets` are the first N images'."""
    if regions.region_scale is not None:
        return head  # windows overlap, so none of them has one label
    images, width = _balanced(targets), head.weight.shape[-1] + 1
    gram, moments = torch.zeros(width, width), torch.zeros(1 + targets.shape[1], width)
    for done, image in enumerate(images, 1):
        features, labels = regions[image], np.flatnonzero(targets[image] > 0)
        pixels = np.asarray(read_photo(regions.cache.paths[image]).within(PHOTO_SIDE))
        inputs = segmenter_inputs(features.flatten(0, 1))
        gram.addmm_(inputs.T, inputs)
        moments[[0, *(labels + 1)]] += _own_mask(head, features, labels.tolist(), pixels, regions.scale.size) @ inputs
        progress.step("Learning masks", done, len(images))
    gram.diagonal()[:-1] += RIDGE * gram.diagonal()[:-1].mean()
    return replace(head, segmenter=torch.linalg.solve(gram.double(), moments.double().T).T.float())


def _balanced(targets: np.ndarray) -> list[int]:
    """Up to IMAGES images, taking one of each class in turn."""
    random = np.random.default_rng(0)
    turns = zip_longest(*(random.permutation(np.flatnonzero(column > 0)).tolist() for column in targets.T))
    return list(dict.fromkeys(image for turn in turns for image in turn if image is not None))[:IMAGES]


def _own_mask(head: Head, features: Tensor, labels: list[int], pixels: np.ndarray, size: int) -> Tensor:
    """[1 + K, regions]: each region's share of the background and of the image's K labels."""
    side = len(features)
    maps = head.class_maps(features.flatten(0, 1)).unflatten(1, (side, side)).numpy()
    grid = Grid(side, side, pixels.shape[1], pixels.shape[0])
    logits = refine(
        strengths(maps, labels), THRESHOLDS["refined"], features, None, grid, pixels, recipe_for(size, grid)
    )
    shares = [cv2.resize(one, (side, side), interpolation=cv2.INTER_AREA) for one in logits.softmax(dim=0).numpy()]
    return torch.from_numpy(np.stack(shares)).flatten(1)
