"""A model's masks of its own training images: which are least certain, and what they become under new marks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from wsl_viz.active.selection import check_single_images
from wsl_viz.data.dataset import Dataset, Sample, targets, windowed
from wsl_viz.data.files import folded
from wsl_viz.data.images import Photo
from wsl_viz.data.mark_set import MarkSet
from wsl_viz.data.splits import spread
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.feature_store import StoredEncodings, decode
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.masks.foreground import foreground
from wsl_viz.masks.segmentation import Segmentation, segment
from wsl_viz.models.model import Model
from wsl_viz.progress import SILENT, Progress
from wsl_viz.training.postprocessing import refit_masks
from wsl_viz.training.supervision import marked_encodings

RANKED = 120  # images, spread over the classes
REFITTED = 48  # marked images at most, and as many others
KEPT = 16  # decoded images, with their features


class MaskGallery:
    """An image is its index in `samples`: those that the model learned from, with labels that index its classes."""

    def __init__(self, model: Model, dataset: Dataset, progress: Progress = SILENT) -> None:
        if reason := gallery_refusal(model):
            raise WslVizError(reason)
        self.model = model = model.encoding_with(rounded=True)
        self.samples = windowed(_learned(model, dataset), model.encoders[0].intensity)
        showing = sorted((i for i, one in enumerate(self.samples) if one.labels), key=lambda i: self.samples[i].labels)
        if not showing:
            raise WslVizError(f"No image of {dataset.name} that {model.name} learned from shows one of its classes.")
        marked = [image for image in showing if self.samples[image].digest in model.marks.images]
        self.shown = sorted({*spread(showing, RANKED), *spread(marked, RANKED)})
        self._context = spread(range(len(self.samples)), REFITTED)
        self._scales = [StoredEncodings(encoder, self.samples, progress) for encoder in model.encoders]
        model.backbone(progress)
        needed = sorted({*self.shown, *self._context})
        if failed := {needed[one] for encodings in self._scales for one in encodings.part(needed).fill()}:
            raise WslVizError(f"{self.samples[min(failed)].path}: the file can no longer be read.")
        self._inputs = lru_cache(KEPT)(self._read)

    def refitted(self, marks: MarkSet) -> Model:
        """A preview of a retrain: the masks follow these marks, and the scores stay as they are."""
        if marks == self.model.marks:
            return self.model
        marked = [image for image, sample in enumerate(self.samples) if sample.digest in marks.images]
        new = [i for i in marked if marks.images[d := self.samples[i].digest] != self.model.marks.images.get(d)]
        images = sorted({*self._context, *new, *spread(marked, REFITTED)})
        encodings = self._scales[self.model.config.default_scale].part(images)
        encodings = marked_encodings(encodings, marks, self.model.classes)
        return refit_masks(self.model, encodings, targets(encodings.samples, len(self.model.classes)))

    def ranked(self, model: Model, progress: Progress = SILENT) -> list[int]:
        """The images that show something, least certain first."""
        certainty = {}
        for done, image in enumerate(self.shown, 1):
            evidence = self.evidence(model, image)
            is_right = not set(self.samples[image].labels).isdisjoint(evidence.present)
            certainty[image] = is_right * expected_iou(foreground(evidence))
            progress.step("Ranking the masks", done, len(self.shown))
        return sorted(certainty, key=certainty.__getitem__)

    def mask(self, model: Model, image: int) -> Segmentation:
        return segment(self.evidence(model, image))

    def evidence(self, model: Model, image: int) -> Evidence:
        photo, encodings = self._inputs(image)
        return Evidence(model, photo, model.predict(encodings), model.config.maps)

    def _read(self, image: int) -> tuple[Photo, Sequence[Encoding]]:
        """Refits reuse these encodings, because each one caches its slow memory-bank search."""
        stored = [encodings[image] for encodings in self._scales]
        encodings = [one if one.grid.tile_regions else Encoding(one.features.float(), one.grid) for one in stored]
        return decode(self.samples[image], self.model.encoders[0].full_size), encodings


def gallery_refusal(model: Model) -> str:
    """Why a model has no masks to mark, or nothing."""
    try:
        check_single_images(model)
    except WslVizError as error:
        return str(error)
    if not model.heads[0].weight.any():  # all its scores come from a memory bank
        return f"{model.name} learned from normal images alone, so it has no masks to mark."
    return ""


def expected_iou(probabilities: np.ndarray) -> float:
    """The IoU that a mask can expect, given each region's probability of being foreground. An empty mask has 0."""
    inside = probabilities > 0.5
    return float(probabilities[inside].sum() / max(inside.sum() + probabilities[~inside].sum(), 1e-6))


def _learned(model: Model, dataset: Dataset) -> list[Sample]:
    known, samples = {folded(name): label for label, name in enumerate(model.classes)}, dict[str, Sample]()

    def in_model(labels: Sequence[int]) -> tuple[int, ...]:
        return tuple(known[name] for label in labels if (name := folded(dataset.classes[label])) in known)

    for sample in (sample for split in dataset.splits.values() for sample in split):
        if model.seen and model.seen.has_learned(sample):
            samples[sample.digest] = replace(sample, labels=in_model(sample.labels), ignored=in_model(sample.ignored))
    if not samples:
        raise WslVizError(f"{model.name} did not learn from any image of {dataset.name}: choose its training data.")
    return list(samples.values())
