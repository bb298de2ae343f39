"""A foreground that all classes share, from image labels.

A softmax leaves the level of the maps undefined, and may call one class by the absence of another. So where every image
shows one class, no map says where the things end. The features do, since things differ from their surroundings in much
the same way in every class.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.data.marks import BACKGROUND
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.linear import ridge_solve
from wsl_viz.models.head import Head
from wsl_viz.models.postprocessing import Foreground, Postprocessing
from wsl_viz.progress import Progress
from wsl_viz.training.mark_layer import border_regions, centred_features, marks_overrule
from wsl_viz.training.mark_terms import marked_images
from wsl_viz.training.segmenter import REGIONS, balanced_sample

BANK_REGIONS = 3000
RIDGE = 30.0  # of a feature's mean square: so strong that only the leading principal axes are left
AXES = 3
LEAST_AGREEMENT = 0.35
CAUTION = (
    "The image labels do not say which part of an image is the object and which is the background, so the masks may "
    "outline the wrong part."
)


class SharedForeground(NamedTuple):
    layer: Foreground
    is_clear: bool  # the two cues agree, and what they choose does not lie along the images' borders


def fit_foreground(head: Head, encodings: StoredEncodings, targets: np.ndarray, progress: Progress) -> SharedForeground:
    """Ridge regression from image-centred features to two cues, plus the principal axis that agrees with them most.

    One cue is the image's own class map. The other is each region's distance from the nearest region of the other
    classes' images, since what they share is background. Both are standardised within each image. A cue that goes
    against the marks is replaced by a regression on them.
    """
    images = balanced_sample(targets)
    labels = torch.from_numpy(targets.argmax(axis=1))
    random = torch.Generator().manual_seed(0)

    def sampled(image: int, count: int) -> tuple[Tensor, Tensor]:
        regions = encodings[image].regions
        places = torch.randperm(len(regions), generator=random)[:count]
        return places, functional.normalize(regions[places], dim=1)

    parts = [sampled(image, BANK_REGIONS // len(images))[1] for image in images]
    bank = torch.cat(parts)
    owners = labels[images].repeat_interleave(torch.tensor(list(map(len, parts))))
    width = bank.shape[1]
    gram, moments, border = torch.zeros(width, width), torch.zeros(width, 2), torch.zeros(width)
    for done, image in enumerate(images, 1):
        places, unit = sampled(image, REGIONS)
        maps = head.maps(encodings[image]).flatten(1)
        nearest = (unit @ bank.T).masked_fill(owners == labels[image], -1).amax(dim=1)
        cues = torch.stack([(maps[labels[image]] - maps.mean(dim=0))[places], -nearest], dim=1)
        centred = unit - unit.mean(dim=0)
        border += border_regions(encodings[image].grid)[places].float() @ centred
        gram.addmm_(centred.T, centred)
        moments.addmm_(centred.T, (cues - cues.mean(dim=0)) / (cues.std(dim=0, correction=0) + 1e-6))
        progress.step("Learning masks", done, len(images))

    def standardised(directions: Tensor) -> Tensor:
        """Columns of [D, K], scaled so that the product of two through `gram` is their maps' correlation."""
        return directions / (directions * (gram @ directions)).sum(dim=0).clamp(min=1e-12).sqrt()

    def regressed(columns: Tensor) -> Tensor:
        return standardised(ridge_solve(gram, columns, RIDGE * gram.diagonal().mean() + 1e-6)).T

    axes = standardised(torch.linalg.eigh(gram)[1][:, -AXES:])

    def combined(by_map: Tensor, by_distance: Tensor) -> SharedForeground:
        both = standardised(by_map + by_distance)
        correlations = both @ gram @ axes
        best = correlations.abs().argmax()
        direction = both + correlations[best] * correlations[best].abs() * axes[:, best]
        is_clear = bool(by_map @ gram @ by_distance >= LEAST_AGREEMENT and border @ direction <= 0)
        return SharedForeground(Foreground(functional.normalize(direction, dim=0)), is_clear)

    by_cue = regressed(moments)
    from_labels = combined(*by_cue)
    marked = torch.zeros(width)
    for image, (places, kinds, weights) in marked_images(encodings):
        marked += weights.where(kinds != BACKGROUND, -weights) @ centred_features(encodings[image], places)
    (by_marks,) = regressed(marked[:, None])
    # Clicks on the errors of a good foreground go against it too, and must not turn it round.
    is_opposed = from_labels.layer.direction @ gram @ by_marks < 0
    if is_opposed and not marks_overrule(head, Postprocessing(foreground=from_labels.layer), encodings, targets):
        return from_labels
    return combined(*(by_marks if cue @ gram @ by_marks < 0 else cue for cue in by_cue))
