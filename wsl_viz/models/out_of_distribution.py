"""The out-of-distribution detector behind `Evidence.unfamiliar`: one score of a bag, against a threshold.

The score depends on what the model stores:

- A memory bank of normal regions: the pooled nearest-neighbour distance of the regions, as in PatchCore.
- Class centres: the cosine distance from the bag's mean embedding to the nearest centre. A model of numbers has a
  centre for each tercile of its labels. For a counter, an image far smaller than all its training images is at the
  greatest distance.
- `least_peak`, for a classifier whose training images are not at hand: the negated maximum logit.

A single-label model with no class centres must name some class for any input, so blank pictures and noise are also
screened out for it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image, ImageStat
from torch import Tensor

from wsl_viz.bag import Bag
from wsl_viz.models.config import ModelConfig
from wsl_viz.models.head import Head
from wsl_viz.models.postprocessing import ClassCentres, mean_embedding
from wsl_viz.models.terms import MemoryBank
from wsl_viz.pooling.functional import pool
from wsl_viz.pooling.settings import Pooling

# Near-duplicate training frames give a threshold that no new frame meets. So a distance must also pass a share of the
# bag's own spread, the mean cosine distance of its regions from their mean, which has the scale of any backbone.
CENTRE_FLOOR, REGION_FLOOR = 0.4, 0.9
SHRINK_SLACK = 0.25  # how far a mean embedding moves when an image is shown e times smaller than in training
PEAK = Pooling("2%", 0, 0.0)


@dataclass(frozen=True)
class OutOfDistributionDetector:
    """Computes with tensors only, so that it can be exported."""

    score: Callable[[Bag], Tensor]
    threshold: float
    floor: float = 0.0  # as a share of the spread, where the score is a cosine distance
    slack: float = 0.0
    unit: tuple[float, float] = (0.0, 1.0)  # the mean and the deviation that standardise a distance into the score
    novelty: Callable[[Bag], Tensor] | None = None  # of each region

    def __call__(self, bag: Bag) -> Tensor:
        return self.score(bag) > self.limit(bag)

    def excess(self, bag: Bag) -> Tensor | None:
        """Each region's novelty less the threshold, [N], if there is a map of that."""
        return self.novelty and self.novelty(bag) - self.limit(bag)

    def limit(self, bag: Bag) -> Tensor | float:
        if not self.floor:
            return self.threshold
        spread = 1 - mean_embedding(bag).norm()
        return ((self.floor * spread - self.unit[0]) / self.unit[1]).clamp(min=self.threshold) + self.slack


def build_detector(
    config: ModelConfig, head: Head, centres: ClassCentres | None, shrink: float
) -> OutOfDistributionDetector | None:
    """The detector of one scale, if the model stores one. Images are shown `shrink` times smaller than in training."""
    threshold, bank = config.anomaly.novelty_threshold, head.term(MemoryBank)
    if bank and threshold is not None:
        mean, deviation = bank.distance.tolist()
        novelty = bank.novelty if head.weight.any() else None  # without a linear layer, the class map is that already
        return OutOfDistributionDetector(
            partial(_novelty, head, bank), threshold, REGION_FLOOR, unit=(mean, deviation), novelty=novelty
        )
    if centres:
        slack = SHRINK_SLACK * max(0, math.log(shrink))
        score = partial(_centre_distance if head.task.whole_scene else _untiled_centre_distance, centres)
        return OutOfDistributionDetector(score, float(centres.reach), CENTRE_FLOOR, slack)
    if config.least_peak is not None:
        return OutOfDistributionDetector(partial(_negated_max_logit, head), -config.least_peak)
    return None


def is_blank_or_noise(image: Image.Image) -> bool:
    """Means of 4 x 4 independent pixels keep a sixteenth of their variance, and those of a photo keep most of it."""
    sample = image.reduce(max(1, max(image.size) // 448))
    fine, coarse = (np.mean(ImageStat.Stat(one).var) for one in (sample, sample.reduce(4)))
    return bool(fine < 1 or coarse < 0.12 * fine)


def _novelty(head: Head, bank: MemoryBank, bag: Bag) -> Tensor:
    return pool(bank.novelty(bag), head.pooling_over(bag.layout))


def _centre_distance(centres: ClassCentres, bag: Bag) -> Tensor:
    mean = mean_embedding(bag)
    distance = 1 - (centres.centres @ mean).max() / mean.norm()
    if centres.least_regions is None:
        return distance
    return distance.where(distance.new_full((), bag.layout.regions) >= centres.least_regions[0], 2)


def _untiled_centre_distance(centres: ClassCentres, bag: Bag) -> Tensor:
    """0 for a tiled scene, whose mean embedding says nothing about the classes of its objects."""
    distance, layout = _centre_distance(centres, bag), bag.layout
    beyond = distance.new_full((), 0 if layout.tile_regions is None else layout.regions - layout.tile_regions)
    return distance.where(beyond <= 0, 0)


def _negated_max_logit(head: Head, bag: Bag) -> Tensor:
    return -pool(head.maps(bag).flatten(1), PEAK).max()
