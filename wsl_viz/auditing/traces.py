"""What a small mark does to the features of the rest of an image, measured by pasting it into images without it.

Attention spreads a mark over every region. Where mark and label agree, no fit can tell that trace from the class.
"""

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from torch import Tensor

from wsl_viz.auditing.concepts import Grouping
from wsl_viz.data.splits import spread
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.stored import StoredEncodings
from wsl_viz.training.images import photo_if_sound

SEARCHED_IMAGES, PASTED = 60, 4
SMALL = 0.08  # of an image. A larger concept would cover what the image shows
CLEAR = 0.7  # an image is clear of it if its best member is this much less typical than a donor's
CLEAR_SHARE = 0.2  # of the images, at least, must be clear of it


def trace_of(concept: int, grouping: Grouping, encodings: StoredEncodings) -> Tensor:
    """[P, D]: the mean change of the other regions, in each of P images. P is 0 for a concept that is no mark."""
    changes = [grouping.sample[:0]]
    for donor, host, blob in _transplants(concept, grouping, encodings):
        source, target = (photo_if_sound(encodings.samples[image]) for image in (donor, host))
        if source and target:
            size, before = target.pixels.size, encodings[host]
            stencil = Image.fromarray(blob).resize(size).convert("L")
            pasted = target.with_pixels(Image.composite(source.pixels.resize(size), target.pixels, stencil))
            untouched = torch.from_numpy(before.grid.downsample(np.asarray(stencil))).flatten() == 0
            after = encodings.encoder.encode(pasted).regions
            if (others := untouched & (grouping.assign(after)[0] != concept)).any():
                changes.append((after - before.regions)[others].mean(dim=0, keepdim=True))
    return torch.cat(changes)


def _transplants(concept: int, grouping: Grouping, encodings: StoredEncodings) -> list[tuple[int, int, np.ndarray]]:
    """An image that shows the concept well, one that is clear of it, and where it is in the first."""
    if encodings.encoder.full_size or encodings[0].grid.window:
        return []
    searched = spread(range(len(encodings)), SEARCHED_IMAGES)
    likeness, blobs = zip(*(_blob(concept, grouping, encodings[image]) for image in searched), strict=True)
    donors = np.argsort(likeness, kind="stable")[-PASTED:].tolist()
    hosts = [image for image, value in zip(searched, likeness, strict=True) if value < CLEAR * likeness[donors[0]]]
    if len(hosts) < CLEAR_SHARE * len(searched) or np.median([blobs[donor].mean() for donor in donors]) > SMALL:
        return []
    return [(searched[donor], host, blobs[donor]) for donor, host in zip(donors, spread(hosts, PASTED), strict=False)]


def _blob(concept: int, grouping: Grouping, encoding: Encoding) -> tuple[float, np.ndarray]:
    """How typical an image's most typical member of the concept is, and the members that touch it, [rows, columns]."""
    ids, likeness = (part.view(encoding.grid.shape).numpy() for part in grouping.assign(encoding.regions))
    likeness, parts = np.where(ids == concept, likeness, 0), ndimage.label(ids == concept, np.ones((3, 3)))[0]
    return float(likeness.max()), parts == parts.flat[likeness.argmax()]
