"""One pass over a set: a model's predictions, and each concept's share of their evidence."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wsl_viz.audits.concepts import ASIDE, ConceptClusters, Concepts, RegionRef
from wsl_viz.audits.images import AuditImages, each_image
from wsl_viz.audits.predictions import ImagePrediction, Predictions, model_targets
from wsl_viz.bag import Bag
from wsl_viz.data.splits import spread
from wsl_viz.encoders.encoding import Encodings
from wsl_viz.models.model import Model
from wsl_viz.models.prediction import Prediction
from wsl_viz.models.terms import Competition
from wsl_viz.progress import Progress

PLUS, MINUS = 0, 1
EXAMPLES = 6  # of a concept, as evidence for or against a class
EXAMPLE_IMAGES = 40  # of each class, and of the others, that they are taken from
_COUNTED = 1e-6  # what a region adds even if its sign is wrong, so that a class with no evidence still has shares


@dataclass(frozen=True, eq=False)
class Survey(Predictions):
    """Predictions, and the evidence of K concepts for C classes. Column 0 is for regions that are already muted."""

    plus: np.ndarray = field(repr=False)  # [C, 1 + K]: shares of h+, over the images that have the class
    minus: np.ndarray = field(repr=False)  # [C, 1 + K]: shares of h-, over those that do not
    scores_without: np.ndarray = field(repr=False)  # [examined, 1 + K, C]: with a concept muted, and no refit
    examples: dict[tuple[int, int, int], list[RegionRef]] = field(repr=False)  # by class, PLUS or MINUS, and concept
    summaries: np.ndarray = field(repr=False)  # [N, 3, D]: an image's mean features, extremes, and best regions

    @property
    def shown_classes(self) -> list[int]:
        """The classes that occur in the examined images."""
        return np.flatnonzero(self.plus.any(axis=1)).tolist()

    @staticmethod
    def leading(shares: np.ndarray) -> list[tuple[int, float]]:
        """A row of `plus` or `minus` as (concept, share), largest first, without those that would round to nothing."""
        order = np.argsort(-shares, kind="stable").tolist()
        return [(concept, float(shares[concept])) for concept in order if concept != ASIDE and shares[concept] >= 0.005]

    @cached_property
    def without(self) -> list[float | None]:
        """[1 + K]: the metric on the examined images if each concept were muted."""
        return [self.figure_on(self.images.examined, scores) for scores in self.scores_without.swapaxes(0, 1)]

    def probability_without(self, label: int, side: int = PLUS) -> np.ndarray:
        """[1 + K]: a class's mean probability if each concept were muted, over the images of that `side`."""
        chosen = _sides(self.images, self.targets[:, [label]])[side, self.images.examined, 0]
        return self._probabilities_without[chosen, :, label].mean(axis=0)

    @cached_property
    def _probabilities_without(self) -> np.ndarray:
        return self.model.task.probabilities(torch.from_numpy(self.scores_without)).numpy()


class _ImageSurvey(NamedTuple):
    prediction: ImagePrediction
    summary: np.ndarray
    evidence: np.ndarray | None = None  # [2, C, 1 + K]
    without: np.ndarray | None = None
    examples: Sequence[tuple[tuple[int, int, int], float, int]] = ()


def survey(
    model: Model, images: AuditImages, scales: Sequence[Encodings], concepts: Concepts, progress: Progress
) -> Survey:
    targets, width = model_targets(model, images), len(concepts.ids) + 1
    ablation = _ConceptAblation(model, concepts.clusters)
    sides = _sides(images, targets)
    illustrating = np.zeros_like(sides)
    for side, label in zip(*np.nonzero(sides.any(axis=1)), strict=True):
        illustrating[side, spread(np.flatnonzero(sides[side, :, label]).tolist(), EXAMPLE_IMAGES), label] = True

    def examine(image: int) -> _ImageSurvey:
        bags = [replace(bag, features=bag.features.float()) for bag in (one[image] for one in scales)]
        found = model.predict(bags)
        prediction, maps = ImagePrediction.of(model, found, targets[image]), found.maps.flatten(1)
        k_plus, k_minus = found.pooling.counts(maps.shape[1])
        summary = _summary(model.heads[found.scale].shown(found.bag.regions), maps, k_plus)
        if not images.items[image].examined:
            return _ImageSurvey(prediction, summary)
        ids = np.where(prediction.aside, ASIDE, concepts.members[image].ravel())
        evidence, examples = np.zeros((2, len(maps), width)), []
        for side, (sign, k) in enumerate([(1, k_plus), (-1, k_minus if found.pooling.alpha else 0)]):
            labels = np.flatnonzero(sides[side, image])
            values, chosen = (part.numpy() for part in (sign * maps[labels]).topk(k, sorted=False))
            np.add.at(evidence[side], (labels[:, None], ids[chosen]), (values.clip(min=0) + _COUNTED) / max(k, 1))
            for label, places in zip(labels.tolist(), chosen, strict=True):
                if illustrating[side, image, label]:
                    examples += _most_typical((label, side), places, ids, concepts.likeness[image])
        return _ImageSurvey(prediction, summary, evidence, ablation(bags, found, ids), examples)

    predictions, summaries, withouts, candidates = list[ImagePrediction](), [], [], defaultdict(list)
    totals = np.zeros((2, len(model.classes), width))
    for image, one in enumerate(each_image(examine, range(len(images)), "Weighing concepts", progress)):
        for key, likeness, region in one.examples:
            candidates[key].append((-likeness, image, region))
        predictions.append(one.prediction)
        summaries.append(one.summary)
        if one.evidence is not None and one.without is not None:
            totals += one.evidence
            withouts.append(one.without)
    plus, minus = totals / totals.sum(axis=-1, keepdims=True).clip(min=1e-30)
    examples = {key: [found[1:] for found in sorted(one)[:EXAMPLES]] for key, one in candidates.items()}
    return Survey(model, images, predictions, plus, minus, np.stack(withouts), examples, np.stack(summaries))


def _sides(images: AuditImages, targets: np.ndarray) -> np.ndarray:
    """bool [2, N, C]: which images count for each class. h+ uses the class's own images, and h- uses the rest."""
    counted = np.array([item.examined and not item.excluded for item in images.items])[:, None]
    own, others = counted & (targets > 0), counted & (targets < 1)
    return np.stack([own, np.where(others.any(axis=0), others, own) & own.any(axis=0)])


def _summary(regions: Tensor, maps: Tensor, k_plus: int) -> np.ndarray:
    telling = maps.amax(dim=0).topk(k_plus, sorted=False).indices
    extremes = regions.amax(dim=0) + regions.amin(dim=0)
    return torch.stack([regions.mean(dim=0), extremes, regions[telling].mean(dim=0)]).numpy().copy()


def _most_typical(
    key: tuple[int, int], regions: np.ndarray, ids: np.ndarray, likeness: np.ndarray
) -> list[tuple[tuple[int, int, int], float, int]]:
    """For each concept among some of an image's regions, its most typical region."""
    regions = regions[np.argsort(-likeness[regions], kind="stable")]
    best = regions[np.unique(ids[regions], return_index=True)[1]]
    return [((*key, int(ids[region])), float(likeness[region]), int(region)) for region in best]


class _ConceptAblation:
    """Gives an image's scores with each concept muted in turn, [1 + K, C]. Row 0 mutes nothing."""

    def __init__(self, model: Model, clusters: ConceptClusters) -> None:
        def muted(ids: Collection[int]) -> Model:
            return replace(model, heads=tuple(clusters.muting(head, ids) for head in model.heads))

        head = muted(clusters.ids).heads[model.config.default_scale]
        self.blank, self.rows = head.region_scores(clusters.mean[None]), 1 + len(clusters.ids)
        # Where one map is pooled and each region is scored alone, pooling again is much quicker than predicting.
        quick = not (model.fusion or head.pool_first or head.term(Competition))
        self.models = [] if quick else [muted([concept]) for concept in clusters.ids]

    def __call__(self, bags: Sequence[Bag], found: Prediction, ids: np.ndarray) -> np.ndarray:
        if self.models:
            return torch.stack([found.scores, *(model.predict(bags).scores for model in self.models)]).numpy().copy()
        scores = np.tile(found.scores.numpy(), (self.rows, 1))
        for concept in np.unique(ids[ids != ASIDE]):
            maps = self.blank.where(torch.from_numpy(ids == concept), found.maps.flatten(1))
            scores[concept] = replace(found, maps=maps).scores.numpy()
        return scores
