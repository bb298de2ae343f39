"""Fitting the layer with which a user's marks correct any mask."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.data.marks import BACKGROUND
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.grid import Grid
from wsl_viz.masks.foreground import label_margin
from wsl_viz.models.head import Head
from wsl_viz.models.postprocessing import MarkLayer, Postprocessing, mean_embedding
from wsl_viz.models.terms import MemoryBank
from wsl_viz.training.lbfgs import minimise
from wsl_viz.training.mark_terms import marked_images

MARK_MARGIN = 0.2
WEIGHT_RIDGE, BIAS_RIDGE, GAIN_RIDGE = 4.0, 2.0, 6.0
STEPS = 25
OBJECT_WEIGHT = 3.0  # against a mark of the background: IoU is highest at a threshold below even odds
UNMARKED_REGIONS = 200  # of each marked image
PSEUDO_LABEL_POINTS = 8.0  # the pseudo-labels of an area as large as the object weigh as much as so many points
SMALLEST_SHARE = 0.01  # of an image, that the object is taken to cover
NEUTRAL_DEPTH = 0.9  # of the mean margin: a mark this far on the wrong side speaks neither for the labels nor against
# If this share of the marks is wrong, the user may have clicked on errors alone. The middle of an error lies deeper.
CORRECTIONS, CORRECTION_DEPTH = 0.75, 2.0
MOST_CORRECTIONS = 3.5  # points in an average marked image. A user who gives more, all of them wrong, means it
FULL_TRUST, LEAST_RIDGE = 0.3, 0.05  # with less trust in the image labels, the ridge falls towards this share
MOST_RESCALING = 3.0
ANCHOR_MARGIN = 0.4
MOST_ANCHORS = 200


class Examples(NamedTuple):
    """R regions of the marked images."""

    inputs: Tensor  # [R, D]: image-centred features
    margins: Tensor  # [R], from the image labels
    signs: Tensor  # [R]: 1 on an object, and -1 off it
    weights: Tensor  # [R]: 1 for a point
    on_border: Tensor  # [R] of bool: in the outermost ring of its image
    images: Tensor  # [R]: the number of its image

    @classmethod
    def at(
        cls, encoding: Encoding, image: int, places: Tensor, margins: Tensor, signs: Tensor, weights: Tensor
    ) -> Self:
        """The regions `places` of one image. `margins` has a value for each of the image's regions."""
        inputs, on_border = centred_features(encoding, places), border_regions(encoding.grid)[places]
        return cls(inputs, margins[places], signs, weights, on_border, torch.full_like(places, image))


def fit_mark_layer(
    head: Head, after: Postprocessing, encodings: StoredEncodings, targets: np.ndarray
) -> MarkLayer | None:
    """A linear SVM corrects all the masks. A point that it leaves wrong corrects the regions that are like it."""
    if not (examples := _examples(head, after, encodings, targets)):
        return None
    marked, unmarked = examples
    if head.term(MemoryBank) is None:
        layer = _fit_svm(marked, unmarked, _trust(marked, unmarked), OBJECT_WEIGHT)
    else:
        # Normal images settle what the background is. The objects are small, so their marks weigh much already.
        layer = _fit_svm(marked, unmarked, trust=1, object_weight=1)
    return _with_anchors(layer, marked)


def marks_overrule(head: Head, after: Postprocessing, encodings: StoredEncodings, targets: np.ndarray) -> bool:
    """Whether the marks say that the image labels chose the wrong part of the images."""
    examples = _examples(head, after, encodings, targets)
    return examples is not None and _trust(*examples) < FULL_TRUST


def centred_features(encoding: Encoding, places: Tensor) -> Tensor:
    """[R, D] for the regions with these numbers: at unit length, less the image's mean."""
    return functional.normalize(encoding.features.flatten(0, 1)[places].float(), dim=1) - mean_embedding(encoding)


def border_regions(grid: Grid) -> Tensor:
    """bool [regions]: the outermost ring."""
    ring = torch.ones(grid.shape, dtype=torch.bool)
    ring[1:-1, 1:-1] = False
    return ring.flatten()


def _examples(
    head: Head, after: Postprocessing, encodings: StoredEncodings, targets: np.ndarray
) -> tuple[Examples, Examples] | None:
    """The marked regions, and a sample of all regions with their side of the margin as pseudo-labels."""
    marked, unmarked = [], []
    random = torch.Generator().manual_seed(0)
    for image, (places, labels, weights) in marked_images(encodings):
        encoding = encodings[image]
        maps = head.maps(encoding).numpy()
        on_object = labels != BACKGROUND
        shown = sorted({*np.flatnonzero(targets[image] > 0).tolist(), *labels[on_object].tolist()})
        shown = shown or [int(maps.max(axis=(1, 2)).argmax())]
        margin_map = label_margin(maps, shown, encoding, after, head.task.finds_peaks(encoding.grid))
        margins = torch.from_numpy(margin_map).flatten().float()
        signs = 2.0 * on_object - 1
        marked.append(Examples.at(encoding, image, places, margins, signs, weights))

        sample = torch.randperm(len(margins), generator=random)[:UNMARKED_REGIONS]
        object_share = (margins > 0).float().mean().clamp(min=SMALLEST_SHARE)
        weights = (PSEUDO_LABEL_POINTS / (len(sample) * object_share)).expand(len(sample))
        unmarked.append(Examples.at(encoding, image, sample, margins, margins[sample].sign(), weights))
    return (_joined(marked), _joined(unmarked)) if marked else None


def _joined(parts: Sequence[Examples]) -> Examples:
    return Examples(*map(torch.cat, zip(*parts, strict=True)))


def _trust(marked: Examples, unmarked: Examples) -> float:
    """From 0 to 1: how far the image labels still count.

    Users click where a mask is wrong, so even a good model may contradict every mark. Its errors lie near the margin's
    zero, and only marks that lie far on the wrong side count against it. Marks of the background are not enough: they
    may be on a distractor, and do not say that the object is elsewhere. Clicks on large errors look like clicks on a
    mask of the surroundings, but such a mask would lie along the images' borders.
    """
    on_object = marked.signs > 0
    if not on_object.any():
        return 1.0
    depths = (-marked.signs * marked.margins).relu() / unmarked.margins.abs().mean().clamp(min=1e-6)
    avoids_border = unmarked.margins[unmarked.on_border].mean() < unmarked.margins.mean()
    are_few = marked.weights.sum() <= MOST_CORRECTIONS * len(marked.images.unique())
    are_corrections = avoids_border and are_few and (depths > 0).float().mean() >= CORRECTIONS
    votes = 1 - (depths / (CORRECTION_DEPTH if are_corrections else NEUTRAL_DEPTH)) ** 3
    by_all = marked.weights @ votes / marked.weights.sum()
    by_objects = marked.weights[on_object] @ votes[on_object] / marked.weights[on_object].sum()
    return max(0.0, float(by_all), float(by_objects))


def _fit_svm(marked: Examples, unmarked: Examples, trust: float, object_weight: float) -> MarkLayer:
    """With a squared hinge loss, starting from the margin of the image labels.

    The bias moves the mask's threshold. Without trust the pseudo-labels drop out, and the gain can reverse the margin.
    """
    marked = marked._replace(weights=marked.weights * torch.where(marked.signs > 0, object_weight, 1))
    unmarked = unmarked._replace(weights=unmarked.weights * trust)
    inputs, margins, signs, weights, *_ = _joined([marked, unmarked])
    wanted = margins.abs().clamp(max=MARK_MARGIN)
    wanted[: len(marked.signs)] = MARK_MARGIN
    scale = float(inputs.square().sum(dim=1).mean().sqrt().clamp(min=1e-6))
    design = torch.column_stack([inputs / scale, torch.ones_like(margins), margins])
    ridges = functional.pad(torch.tensor([BIAS_RIDGE, GAIN_RIDGE]), (inputs.shape[1], 0), value=WEIGHT_RIDGE)
    ridges *= min(max(trust / FULL_TRUST, LEAST_RIDGE), 1)

    def objective(point: Tensor) -> Tensor:
        return weights @ (wanted - signs * (margins + design @ point)).relu().square() + ridges @ point.square()

    found, _ = minimise(objective, torch.zeros(design.shape[1]), STEPS)
    # Marks that contradict each other shrink the margin. Refinement needs its usual size, or else it erodes the mask.
    size = (margins.abs().mean() / (margins + design @ found).abs().mean().clamp(min=1e-6)).clamp(1, MOST_RESCALING)
    return MarkLayer(size * torch.cat([found[:-2] / scale, found[-2:-1]]), size * (1 + found[-1:]) - 1)


def _with_anchors(layer: MarkLayer, marked: Examples) -> MarkLayer:
    """Each point that is still on the wrong side becomes an anchor, with the shift that puts it right."""
    margins = (1 + layer.gain) * marked.margins + layer.linear(marked.inputs)
    wrong = ((marked.signs * margins < 0) & (marked.weights >= 1)).nonzero()[:MOST_ANCHORS, 0]
    if not len(wrong):
        return layer
    shifts = ANCHOR_MARGIN * marked.signs - margins
    return replace(layer, anchors=functional.normalize(marked.inputs[wrong], dim=1), shifts=shifts[wrong])
