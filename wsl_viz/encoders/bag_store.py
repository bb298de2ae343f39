"""The encodings of bags of images. The cache holds each image apart, and a bag is stacked when it is asked for."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from wsl_viz.bag import Bag
from wsl_viz.data.dataset import Sample
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.progress import SILENT, Progress


class StoredBags(StoredEncodings):
    """`bags[i]` has every region of every image of `samples[i]`, under a Stack."""

    def __init__(self, encoder: Encoder, samples: Sequence[Sample], progress: Progress = SILENT) -> None:
        self.encoder, self.samples, self.progress = encoder, list(samples), progress
        self._images = StoredEncodings(encoder, [image for bag in samples for image in bag.members], progress)
        self._starts = _starts(samples)

    @property
    def images(self) -> StoredEncodings:
        return self._images

    @property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self)), np.diff(self._starts))

    def __getitem__(self, index: int) -> Encoding:
        return Bag.stack([self._images[image] for image in range(*self._starts[index : index + 2])])  # type: ignore[return-value]

    def fill_if_it_fits(self) -> set[int]:
        return set(self.owners[list(self._images.fill_if_it_fits())].tolist())

    def part(self, indices: Sequence[int]) -> Self:
        part, starts = copy(self), self._starts
        part.samples = [self.samples[index] for index in indices]
        part._starts = _starts(part.samples)
        part._images = self._images.part([image for index in indices for image in range(*starts[index : index + 2])])
        return part

    def fill(self, rank: int = 0, processes: int = 1) -> set[int]:
        """Returns the bags in which an image failed."""
        failed = set(self.owners[list(self._images.fill(rank, processes))].tolist())
        for bag in sorted(failed):
            self.progress.warn(f"Skipped the bag {self.samples[bag].path}, since not all of it can be read.")
        return failed


def _starts(bags: Sequence[Sample]) -> np.ndarray:
    return np.cumsum([0, *(len(bag.members) for bag in bags)])


def stored_encodings(encoder: Encoder, samples: Sequence[Sample], progress: Progress = SILENT) -> StoredEncodings:
    """Of images, or of bags of them."""
    return (StoredBags if samples and samples[0].members else StoredEncodings)(encoder, samples, progress)
