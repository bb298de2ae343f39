"""Noting what the training images are like, so that a single-label model can say when a photo is unlike them."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.encoders.encoding import Encodings
from wsl_viz.models.familiar import Familiar, gist
from wsl_viz.models.head import Head

IMAGES_A_CLASS = 100
FENCE = 1.5  # Tukey's, in interquartile ranges: a stray photo among the training images must not widen the reach
LEAST_REACH = 0.05  # for images that are all but copies of one another


def add_familiar(head: Head, encodings: Encodings, targets: np.ndarray) -> Head:
    """`targets` are [N, C]. A multi-label head needs none of this: it can answer that no class is present."""
    if head.multi_label:
        return head
    random = np.random.default_rng(0)
    shown = (random.permutation(np.flatnonzero(column > 0))[:IMAGES_A_CLASS].tolist() for column in targets.T)
    gists = [torch.stack([gist(encodings[image]) for image in images]) for images in shown if images]
    return replace(head, familiar=familiar_from(gists))


def familiar_from(gists: list[Tensor]) -> Familiar:
    """From each class's gists [n, D]. An image is measured against centres that it has no part in, as a new one is."""
    centres = functional.normalize(torch.stack([own.sum(dim=0) for own in gists]), dim=1)
    distances = []
    for label, own in enumerate(gists):
        likeness = own @ centres.T
        likeness[:, label] = functional.cosine_similarity(own, own.sum(dim=0) - own)
        distances.append(1 - likeness.amax(dim=1))
    lower, upper = torch.cat(distances).quantile(torch.tensor([0.25, 0.75]))
    return Familiar(centres, (upper + FENCE * (upper - lower)).clamp(min=LEAST_REACH)[None])
