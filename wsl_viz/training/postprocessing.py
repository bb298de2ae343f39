"""Fitting what a model needs for masks, for modalities, and for knowing an unfamiliar image."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model, patch_name
from wsl_viz.models.postprocessing import Postprocessing
from wsl_viz.progress import Progress
from wsl_viz.training.class_centres import fit_class_centres
from wsl_viz.training.foreground import CAUTION, fit_foreground
from wsl_viz.training.mark_layer import fit_mark_layer
from wsl_viz.training.prototypes import fit_prototypes
from wsl_viz.training.segmenter import fit_segmenter


class Scale(NamedTuple):
    """One of a model's heads, with the training images as it sees them."""

    head: Head
    encodings: StoredEncodings
    targets: np.ndarray
    key_images: StoredEncodings  # single images, where `encodings` may be bags
    key_targets: np.ndarray


class Layers(NamedTuple):
    """What one scale needs for masks and for knowing an unfamiliar image."""

    postprocessing: Postprocessing
    is_clear: bool = True  # the labels tell the object from the background


def single_label_layers(scale: Scale, progress: Progress) -> Layers:
    """A softmax always names a class, so such a model needs a foreground, and class centres to tell what is new."""
    images = scale.encodings.images
    centres = fit_class_centres(images, scale.targets[scale.encodings.owners])
    if images[0].grid.window is not None:
        return Layers(Postprocessing(class_centres=centres))
    foreground, is_clear = fit_foreground(scale.head, scale.key_images, scale.key_targets, progress)
    return Layers(Postprocessing(class_centres=centres, foreground=foreground), is_clear)


def multi_label_layers(scale: Scale, progress: Progress) -> Layers:
    return Layers(Postprocessing(segmenter=fit_segmenter(scale.head, scale.key_images, scale.key_targets, progress)))


def no_layers(scale: Scale, progress: Progress) -> Layers:
    return Layers(Postprocessing())


def with_postprocessing(
    model: Model,
    scales: Sequence[StoredEncodings],
    targets: np.ndarray,
    fit_layers: Callable[[Scale, Progress], Layers],
    progress: Progress,
    patches: bool,
) -> Model:
    """From the training images' encodings at each scale. With `patches`, it keeps crops that show each modality."""
    fitted, sheets, is_unclear = [], dict[str, bytes](), False
    for number, (head, encodings) in enumerate(zip(model.heads, scales, strict=True)):
        scale = Scale(head, encodings, targets, *_key_images(head, encodings, targets))
        prototypes, own = fit_prototypes(head, scale.key_images, scale.key_targets, progress, patches)
        sheets |= {patch_name(number, label): sheet for label, sheet in own.items()}
        layers, is_clear = fit_layers(scale, progress)
        is_unclear |= number == model.config.default_scale and not is_clear
        fitted.append(replace(layers, prototypes=prototypes))
    model = with_mark_layers(replace(model, postprocessing=tuple(fitted), patches=sheets), scales, targets)
    caution = (CAUTION + model.config.marks_advice) * (is_unclear and model.postprocessing[0].marks is None)
    if caution:
        progress.warn(caution)
    return model.with_facts(mask_caution=caution)


def with_mark_layers(model: Model, scales: Sequence[StoredEncodings], targets: np.ndarray) -> Model:
    """With masks that follow the marks on the encodings' samples."""
    parts = zip(model.heads, model.postprocessing, scales, strict=True)
    fitted = (replace(after, marks=fit_mark_layer(head, after, one, targets)) for head, after, one in parts)
    return replace(model, postprocessing=tuple(fitted))


def refit_masks(model: Model, encodings: StoredEncodings, targets: np.ndarray) -> Model:
    """As `with_mark_layers`, at the default scale alone. Earlier marks are forgotten, and no score changes."""
    fitted, scale = list(model.postprocessing), model.config.default_scale
    fitted[scale] = replace(fitted[scale], marks=fit_mark_layer(model.heads[scale], fitted[scale], encodings, targets))
    return replace(model, postprocessing=tuple(fitted))


def _key_images(head: Head, encodings: StoredEncodings, targets: np.ndarray) -> tuple[StoredEncodings, np.ndarray]:
    """Single images with their targets. A bag's label is given only to the image that scores highest for it."""
    if encodings.images is encodings:
        return encodings, targets
    owners, scores = encodings.owners, np.stack([head.scores(image).numpy() for image in encodings.images])
    shown = np.zeros(scores.shape, dtype=targets.dtype)
    for bag, label in zip(*np.nonzero(targets > 0), strict=True):
        members = np.flatnonzero(owners == bag)
        shown[members[scores[members, label].argmax()], label] = 1
    kept = np.flatnonzero(shown.any(axis=1))
    return encodings.images.part(kept.tolist()), shown[kept]
