"""Each class's mean embedding and a cross-validated distance from them, for the out-of-distribution detector."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from wsl_viz.encoders.encoding import Encodings
from wsl_viz.models.postprocessing import ClassCentres, mean_embedding

IMAGES_A_CLASS, FOLDS = 100, 4
FENCE = 1.5  # Tukey's, in interquartile ranges: a stray photo among the training images must not widen the reach
LEAST_REACH = 0.05  # for plain images, which have no spread to give the detector a floor


def fit_class_centres(encodings: Encodings, targets: np.ndarray) -> ClassCentres:
    """`targets` are [N, C]."""
    classes = (np.flatnonzero(column > 0) for column in targets.T)
    samples = (images[:: -(-len(images) // IMAGES_A_CLASS)].tolist() for images in classes if len(images))
    return centres_of([normalize(torch.stack([mean_embedding(encodings[i]) for i in one])) for one in samples])


def centres_of(embeddings: list[Tensor]) -> ClassCentres:
    """From each class's unit embeddings [n, D], in the order of their files.

    Frames of one recording stand together there, so a fold is a run of neighbours, measured against the rest.
    """
    centres, distances = normalize(torch.stack([own.sum(dim=0) for own in embeddings])), []
    for label, own in enumerate(embeddings):
        for fold in own.tensor_split(FOLDS):
            cosines = fold @ centres.T
            cosines[:, label] = fold @ normalize(own.sum(dim=0) - fold.sum(dim=0), dim=0)
            distances.append(1 - cosines.amax(dim=1))
    lower, upper = torch.cat(distances).quantile(torch.tensor([0.25, 0.75]))
    return ClassCentres(centres, (upper + FENCE * (upper - lower)).clamp(min=LEAST_REACH)[None])
