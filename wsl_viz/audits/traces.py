"""Counterfactual pasting: how a small mark changes the features of an image's other regions.

Attention leaks a mark into every region. Where mark and label agree, no fit can tell that trace from the class. So the
mark is pasted into images without it, which are encoded again.
"""

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from torch import Tensor

from wsl_viz.audits.concepts import ConceptClusters
from wsl_viz.data.splits import spread
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.training.images import try_decode

SEARCHED_IMAGES, PASTED = 60, 4
SMALL = 0.08  # of an image. A larger concept would cover what the image shows
CLEAR = 0.7  # an image is clear of it if its best member is this much less typical than a donor's
CLEAR_SHARE = 0.2  # of the images, at least, must be clear of it


def trace_of(concept: int, clusters: ConceptClusters, encodings: StoredEncodings) -> Tensor:
    """[P, D]: the mean change of the other regions, in each of P images. P is 0 for a concept that is no mark."""
    changes, encodings = [clusters.sample[:0]], encodings.images
    for source_image, target_image, blob in _paste_pairs(concept, clusters, encodings):
        source, target = (try_decode(encodings.samples[image]) for image in (source_image, target_image))
        if source and target:
            size, before = target.pixels.size, encodings[target_image]
            stencil = Image.fromarray(blob).resize(size).convert("L")
            pasted = target.with_pixels(Image.composite(source.pixels.resize(size), target.pixels, stencil))
            untouched = torch.from_numpy(before.grid.downsample(np.asarray(stencil))).flatten() == 0
            after = encodings.encoder.encode(pasted).regions
            if (others := untouched & (clusters.assign(after)[0] != concept)).any():
                changes.append((after - before.regions)[others].mean(dim=0, keepdim=True))
    return torch.cat(changes)


def _paste_pairs(
    concept: int, clusters: ConceptClusters, encodings: StoredEncodings
) -> list[tuple[int, int, np.ndarray]]:
    """Triples of a source image that shows the concept, a target that does not, and the concept's mask."""
    if encodings.encoder.classifier or encodings[0].grid.tile_regions or encodings[0].grid.window:
        return []
    searched = spread(range(len(encodings)), SEARCHED_IMAGES)
    likeness, blobs = zip(*(_blob(concept, clusters, encodings[image]) for image in searched), strict=True)
    sources = np.argsort(likeness, kind="stable")[-PASTED:].tolist()
    targets = [image for image, value in zip(searched, likeness, strict=True) if value < CLEAR * likeness[sources[0]]]
    if len(targets) < CLEAR_SHARE * len(searched) or np.median([blobs[one].mean() for one in sources]) > SMALL:
        return []
    return [(searched[one], target, blobs[one]) for one, target in zip(sources, spread(targets, PASTED), strict=False)]


def _blob(concept: int, clusters: ConceptClusters, encoding: Encoding) -> tuple[float, np.ndarray]:
    """How typical an image's most typical member of the concept is, and the members that touch it, [rows, columns]."""
    ids, likeness = (part.view(encoding.grid.shape).numpy() for part in clusters.assign(encoding.regions))
    likeness, parts = np.where(ids == concept, likeness, 0), ndimage.label(ids == concept, np.ones((3, 3)))[0]
    return float(likeness.max()), parts == parts.flat[likeness.argmax()]
