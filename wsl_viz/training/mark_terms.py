"""A user's marks as labelled regions, and as a term of the objective."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from wsl_viz.data.marks import BACKGROUND, Mark
from wsl_viz.data.splits import spread
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.grid import Grid
from wsl_viz.training.objective import MarkRanking, Problem

MARKED_IMAGES, MARK_REGIONS = 200, 24  # the most that are learned from, and the most regions of one mark
POINTS_PER_AREA = 3  # a box or a mask weighs as much as so many points


class MarkedRegions(NamedTuple):
    """R regions of one image."""

    places: Tensor  # [R]: their numbers
    labels: Tensor  # [R]: a class, or BACKGROUND
    weights: Tensor  # [R]: 1 for a point

    @classmethod
    def of(cls, marks: Sequence[Mark], grid: Grid) -> Self:
        """A region that holds a thing is not background, even if a mark of the background reaches into it."""
        covered, random, rows = [mark.regions(grid) for mark in marks], np.random.default_rng(0), []
        things = [place for mark, own in zip(marks, covered, strict=True) if mark.label != BACKGROUND for place in own]
        for mark, own in zip(marks, covered, strict=True):
            places = random.permutation(np.setdiff1d(own, things) if mark.label == BACKGROUND else own)[:MARK_REGIONS]
            rows += [(place, mark.label, min(1, POINTS_PER_AREA / len(places))) for place in places.tolist()]
        table = torch.tensor(rows, dtype=torch.float64).view(-1, 3)
        return cls(table[:, 0].long(), table[:, 1].long(), table[:, 2].float())


def marked_images(encodings: StoredEncodings) -> Iterator[tuple[int, MarkedRegions]]:
    marked = [image for image, sample in enumerate(encodings.samples) if sample.marks]
    for image in spread(marked, MARKED_IMAGES):
        yield image, MarkedRegions.of(encodings.samples[image].marks, encodings[image].grid)


def with_mark_term(problem: Problem, encodings: StoredEncodings) -> Problem:
    """Where an image has no mark of the background, its mean region stands in for one."""
    parts = []
    for image, (places, labels, weights) in marked_images(encodings):
        features, things = encodings[image].features.flatten(0, 1), labels != BACKGROUND
        rows, mean = features[places].float(), features.mean(dim=0, dtype=torch.float32)
        if things.all():
            parts.append((rows - mean, labels, weights, torch.full_like(labels, image)))
        elif things.any():
            ground = weights[~things] @ rows[~things] / weights[~things].sum()
            parts.append(
                (rows[things] - ground, labels[things], weights[things], torch.full_like(labels[things], image))
            )
    if not parts:
        return problem
    return replace(problem, terms=(*problem.terms, MarkRanking(*map(torch.cat, zip(*parts, strict=True)))))
