"""One pass over a set: a model's answers, and which concepts they rest on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wsl_viz.auditing.answers import Answers, Look, model_targets
from wsl_viz.auditing.concepts import ASIDE, Concepts, Place
from wsl_viz.auditing.images import AuditImages
from wsl_viz.data.splits import spread
from wsl_viz.encoders.encoding import Encoding, Encodings
from wsl_viz.encoders.lanes import in_lanes
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.progress import Progress

PLUS, MINUS = 0, 1
EXAMPLES = 6  # of a concept, as evidence for or against a class
EXAMPLE_IMAGES = 40  # of each class, and of the others, that they are taken from
_COUNTED = 1e-6  # what a region adds even if its sign is wrong, so that a class with no evidence still has shares


@dataclass(frozen=True, eq=False)
class Survey(Answers):
    """With C classes and K concepts. Column 0 stands for the regions that are set aside."""

    plus: np.ndarray = field(repr=False)  # [C, 1 + K]: shares of h+, over the images that have the class
    minus: np.ndarray = field(repr=False)  # [C, 1 + K]: shares of h-, over those that do not
    scores_without: np.ndarray = field(repr=False)  # [examined, 1 + K, C]: with a concept set aside, and no refit
    examples: dict[tuple[int, int, int], list[Place]] = field(repr=False)  # by class, PLUS or MINUS, and concept
    summaries: np.ndarray = field(repr=False)  # [N, 3, D]: an image's mean features, extremes, and best regions

    @property
    def shown_classes(self) -> list[int]:
        """Those that an examined image has."""
        return np.flatnonzero(self.plus.any(axis=1)).tolist()

    @staticmethod
    def leading(shares: np.ndarray) -> list[tuple[int, float]]:
        """A row of `plus` or `minus` as (concept, share), largest first, without those that would round to nothing."""
        order = np.argsort(-shares, kind="stable").tolist()
        return [(concept, float(shares[concept])) for concept in order if concept != ASIDE and shares[concept] >= 0.005]

    @cached_property
    def without(self) -> list[float | None]:
        """[1 + K]: the figure on the examined images if a concept were set aside."""
        return [self.figure_on(self.images.examined, scores) for scores in self.scores_without.swapaxes(0, 1)]

    def probability_without(self, label: int, side: int = PLUS) -> np.ndarray:
        """[1 + K]: a class's mean probability if a concept were set aside, over the images that a side is taken on."""
        chosen = _sides(self.images, self.targets[:, [label]])[side, self.images.examined, 0]
        return self._probabilities_without[chosen, :, label].mean(axis=0)

    @cached_property
    def _probabilities_without(self) -> np.ndarray:
        return self.model.probabilities(torch.from_numpy(self.scores_without)).numpy()


class _Found(NamedTuple):
    look: Look
    summary: np.ndarray
    evidence: np.ndarray | None = None  # [2, C, 1 + K]
    without: np.ndarray | None = None
    examples: Sequence[tuple[tuple[int, int, int], float, int]] = ()


def survey(
    model: Model, images: AuditImages, scales: Sequence[Encodings], concepts: Concepts, progress: Progress
) -> Survey:
    scale, targets, width = model.config.default_scale, model_targets(model, images), len(concepts.ids) + 1
    head = model.heads[scale]
    sides = _sides(images, targets)
    illustrating = np.zeros_like(sides)
    for side, label in zip(*np.nonzero(sides.any(axis=1)), strict=True):
        illustrating[side, spread(np.flatnonzero(sides[side, :, label]).tolist(), EXAMPLE_IMAGES), label] = True

    def examine(image: int) -> _Found:
        encodings = [Encoding(one[image].features.float(), one[image].grid) for one in scales]
        regions = encodings[scale].regions
        maps = head.region_scores(regions)
        look = Look.of(model, encodings, maps, np.flatnonzero(targets[image] > 0).tolist())
        k_plus, k_minus = head.pooling.counts(len(regions))
        if head.muting is not None:
            regions = head.muting.blank.where(torch.from_numpy(look.aside)[:, None], regions)
        summary = _summary(regions, maps, k_plus)
        if not images.items[image].examined:
            return _Found(look, summary)
        ids = np.where(look.aside, ASIDE, concepts.members[image].ravel())
        evidence, examples = np.zeros((2, len(maps), width)), []
        for side, (sign, k) in enumerate([(1, k_plus), (-1, k_minus if head.pooling.alpha else 0)]):
            labels = np.flatnonzero(sides[side, image])
            values, chosen = (part.numpy() for part in (sign * maps[labels]).topk(k, sorted=False))
            np.add.at(evidence[side], (labels[:, None], ids[chosen]), (values.clip(min=0) + _COUNTED) / max(k, 1))
            for label, places in zip(labels.tolist(), chosen, strict=True):
                if illustrating[side, image, label]:
                    examples += _most_typical((label, side), places, ids, concepts.likeness[image])
        return _Found(look, summary, evidence, _without(model, encodings, maps, ids, concepts), examples)

    looks, summaries, withouts, candidates = list[Look](), [], [], defaultdict(list)
    totals = np.zeros((2, len(model.classes), width))
    for batch in in_lanes(lambda batch: list(map(examine, batch)), range(len(images)), 32):
        for found in batch:
            for key, likeness, region in found.examples:
                candidates[key].append((-likeness, len(looks), region))
            looks.append(found.look)
            summaries.append(found.summary)
            if found.evidence is not None and found.without is not None:
                totals += found.evidence
                withouts.append(found.without)
        progress.step("Weighing concepts", len(looks), len(images))
    plus, minus = totals / totals.sum(axis=-1, keepdims=True).clip(min=1e-30)
    examples = {key: [found[1:] for found in sorted(one)[:EXAMPLES]] for key, one in candidates.items()}
    return Survey(model, images, looks, plus, minus, np.stack(withouts), examples, np.stack(summaries))


def _sides(images: AuditImages, targets: np.ndarray) -> np.ndarray:
    """bool [2, N, C]: the images over which each class's h+ is taken, which are its own, and h-, which are the rest."""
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
    """Of some regions of an image, the most typical one of each concept."""
    regions = regions[np.argsort(-likeness[regions], kind="stable")]
    best = regions[np.unique(ids[regions], return_index=True)[1]]
    return [((*key, int(ids[region])), float(likeness[region]), int(region)) for region in best]


def _without(model: Model, encodings: list[Encoding], maps: Tensor, ids: np.ndarray, concepts: Concepts) -> np.ndarray:
    """[1 + K, C]: an image's scores with each concept set aside in turn. `maps` and `ids` are of the default scale."""
    scores, grouping = [], concepts.grouping
    for scale, (head, encoding) in enumerate(zip(model.heads, encodings, strict=True)):
        if head.pool_first or head.pooling.beta is not None:
            muted = [head, *(grouping.muting(head, [concept]) for concept in concepts.ids)]
            scores.append(torch.stack([one.scores(encoding) for one in muted]))
        elif scale == model.config.default_scale:
            scores.append(_repooled(head, maps, ids, concepts))
        else:
            regions = encoding.regions
            scores.append(_repooled(head, head.region_scores(regions), grouping.assign(regions)[0].numpy(), concepts))
    return (model.fusion(torch.cat(scores, dim=1)) if model.fusion else scores[0]).numpy().copy()


def _repooled(head: Head, maps: Tensor, ids: np.ndarray, concepts: Concepts) -> Tensor:
    """What `Head.scores` would give for each concept muted. NumPy's sort is several times quicker than `topk`."""
    blank = (head.weight @ (head.muting or concepts.grouping).blank + head.bias).mean(dim=1, keepdim=True).numpy()
    values, (k_plus, k_minus) = maps.numpy(), head.pooling.counts(len(ids))

    def pooled(ordered: np.ndarray) -> np.ndarray:
        top, low = ordered[:, -k_plus:].mean(axis=1), ordered[:, :k_minus].sum(axis=1) / max(k_minus, 1)
        return top + head.pooling.alpha * low

    ordered = np.sort(values)
    high, low = ordered[:, [-k_plus]], ordered[:, [k_minus - 1]] if k_minus else -np.inf
    # A score moves only if the concept is in its h+ or h-, or if a blank would be.
    labels, regions = np.nonzero(((values >= high) | (values <= low) | (blank > high) | (blank < low)) & (ids != ASIDE))
    moved = np.zeros((len(concepts.ids) + 1, len(values)), dtype=bool)
    moved[ids[regions], labels] = True
    muted, labels = np.nonzero(moved)
    scores = np.tile(pooled(ordered), (len(moved), 1))
    scores[moved] = pooled(np.sort(np.where(ids == muted[:, None], blank[labels], values[labels])))
    return torch.from_numpy(scores)
