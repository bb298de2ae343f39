"""Grouped, stratified cross-validation: near-duplicates, the folds, and a score's confidence interval."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from scipy.sparse import coo_array, csgraph
from scipy.special import betaincinv, stdtrit
from torch import Tensor
from torch.nn import functional

from wsl_viz.data.files import some, storable
from wsl_viz.data.groups import Groups, fills_a_class, group_by_name, main_classes
from wsl_viz.encoders.encoding import Encodings
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.metrics import shows_a_class
from wsl_viz.models.card import SCORE_TITLES
from wsl_viz.models.head import Head
from wsl_viz.training.calibration import Calibration

FOLDS = 4
NEAR_DUPLICATE = 0.9  # the cosine of two images' descriptors
NEIGHBOURS, CELLS, DESCRIPTOR_WIDTH = 16, 3, 96
RESAMPLES = 200
MARGIN = 2.0  # points by which another setting must beat the usual one, since held-out scores are noisy

Option = TypeVar("Option")


@dataclass(frozen=True, eq=False)
class Folds:
    """Grouped, stratified k-fold cross-validation of N images."""

    groups: Groups
    targets: np.ndarray  # [N, C]
    numbers: np.ndarray  # [N]: each image's fold
    scored: np.ndarray  # the images that the other folds can say something about

    @classmethod
    def of(cls, targets: np.ndarray, groups: Groups, by_presence: bool = False) -> "Folds":
        """With `by_presence`, an image is judged on whether it shows anything, even a class that no other fold has."""
        if targets.dtype.kind == "f":
            # Strata of the labels would put a run of relatives' low numbers in one fold and its high ones in another,
            # and each would then mislead the other's head. A run from each third of the listing suits a sorted one too.
            numbers = assign_folds(strata(np.arange(len(targets), dtype=float)[:, None]), groups.ids)
            return cls(groups, targets, numbers, np.flatnonzero(np.full(len(numbers), len(set(numbers)) > 1)))
        normal = ~targets.any(axis=1)
        if normal.sum() > 1 and len(set(groups.ids[normal])) == 1:  # thresholds need held-out normal images
            caution = "The images that show nothing are all in one group, so false alarms may be commoner elsewhere."
            ids = np.where(
                normal, len(targets) + np.arange(len(targets)), np.unique(groups.ids, return_inverse=True)[1]
            )
            groups = replace(groups, ids=ids, cautions=(*groups.cautions, caution))
        numbers, scored = assign_folds(targets, groups.ids), normal | shows_a_class(targets)
        for held in () if by_presence else (numbers == fold for fold in range(FOLDS)):
            unseen, rest = ~(targets[~held] > 0).any(axis=0), targets[~held]
            scored[held] &= ~(targets[held][:, unseen] > 0).any(axis=1) & (rest != rest[:1]).any()
        return cls(groups, targets, numbers, np.flatnonzero(scored))

    @cached_property
    def subsets(self) -> list[np.ndarray]:
        """What each head learns from: all the images, and then all but each fold that has any to score."""
        return [np.flatnonzero(self.numbers != fold) for fold in (-1, *np.unique(self.numbers[self.scored]))]

    @cached_property
    def scorers(self) -> np.ndarray:
        """For each scored image, the place in `subsets` of the head that never saw it."""
        return 1 + np.unique(self.numbers[self.scored], return_inverse=True)[1]

    @property
    def scored_on(self) -> str:
        """Such as "40 images in 12 groups, cross-validated"."""
        count = len(set(self.groups.ids[self.scored]))
        grouped = f" in {count:,} groups" * (count < len(self.scored))
        return f"{len(self.scored):,} images{grouped}, {'cross-validated' if len(self.subsets) > 2 else 'held out'}"

    def single(self) -> "Folds":
        """Only the fold with the most varied labels is scored, for a method that is too slow to fit once for each."""
        parts = [self.scored[self.numbers[self.scored] == fold] for fold in range(FOLDS)]
        return replace(self, scored=max(parts, key=lambda part: len(np.unique(self.targets[part], axis=0))))

    def part(self, indices: list[int]) -> "Folds":
        scored = np.flatnonzero(np.isin(indices, self.scored))
        return Folds(self.groups.part(indices), self.targets[indices], self.numbers[indices], scored)

    def cautions(self, classes: Sequence[str]) -> tuple[str, ...]:
        unscored = (self.targets > 0).any(axis=0) & ~(self.targets[self.scored] > 0).any(axis=0)
        names = some([classes[label] for label in np.flatnonzero(unscored).tolist()], 10)
        sentence = f"These classes have too few unrelated images to hold any out, so they cannot be scored: {names}."
        return self.groups.cautions + (sentence,) * bool(names)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A head, and what was predicted for each scored image while that image was held out."""

    head: Head
    targets: np.ndarray  # [n, C]
    scores: Tensor  # [n, C]
    maps: Sequence[Tensor] = ()  # [C, rows, columns] for each, if the task is about small things
    novelty: Sequence[Tensor] = ()  # [regions] for each, if the head has a memory bank

    @property
    def headline(self) -> dict[str, float]:
        """The task's main metric, or nothing if no image shows a class."""
        task = self.head.task
        return dict([task.headline(self.scores.numpy(), self.targets)] if task.labelled(self.targets) else [])

    def calibrated(self, calibration: Calibration) -> "HeldOut":
        offsets = calibration.offsets[:, None, None] / self.head.offset_gain
        maps = [calibration.gain * one + offsets for one in self.maps]
        return replace(self, head=calibration.fold(self.head), scores=calibration(self.scores), maps=maps)


def find_groups(encodings: StoredEncodings, group_by: str | None = None, root: Path | None = None) -> Groups:
    """As the user asks, or else by folder, file-name stem and features. Bags are not compared by features."""
    groups = group_by_name(encodings.samples, group_by, root)
    return groups if group_by or encodings.images is not encodings else with_near_duplicates(groups, encodings)


def with_near_duplicates(groups: Groups, encodings: Encodings) -> Groups:
    """Join the groups whose images have nearly the same features in the same places, such as frames of one video."""
    count, points = len(encodings), _descriptors(encodings)
    nearest = [(block @ points.T).topk(min(NEIGHBOURS, count)) for block in points.split(1024)]
    cosines, neighbours = (torch.cat(part).numpy() for part in zip(*nearest, strict=True))
    first, second = np.nonzero(cosines > NEAR_DUPLICATE)[0], neighbours[cosines > NEAR_DUPLICATE]
    names = np.unique(groups.ids, return_inverse=True)[1]
    links = coo_array((np.ones(len(first)), (names[first], names[second])), (count, count))
    joined, classes = csgraph.connected_components(links, directed=False)[1][names], main_classes(groups.samples)
    ids, cautions = names.copy(), groups.cautions
    for component in np.unique(joined[first[names[first] != names[second]]]):
        if not fills_a_class(members := np.flatnonzero(joined == component), classes):
            ids[members] = names[members[0]]
        elif not cautions:
            cautions = (
                f"Too many images are near-duplicates of {storable(groups.samples[members[0]].path.name)} to be held "
                "out together, so the score may be too high for other scenes.",
            )
    rules = groups.rules + ("near-duplicate features",) * bool((ids != names).any())
    return replace(groups, ids=ids, rules=rules, cautions=cautions)


def _descriptors(encodings: Encodings) -> Tensor:
    """[N, P] of unit length: a random projection of the mean features of 3 x 3 cells, less the mean image's."""
    width = encodings[0].features.shape[-1]
    projection = torch.randn(DESCRIPTOR_WIDTH, width, generator=torch.Generator().manual_seed(0))
    rows = []
    for encoding in encodings:
        step = max(1, min(encoding.grid.shape) // 12)
        cells = functional.adaptive_avg_pool2d(encoding.features[::step, ::step].float().permute(2, 0, 1), CELLS)
        rows.append((projection @ cells.flatten(1)).flatten())
    points = torch.stack(rows)
    return functional.normalize(points - points.mean(dim=0), dim=1)


def strata(targets: np.ndarray) -> np.ndarray:
    """Classes as they are. Numbers become three classes, by the terciles of the first target."""
    if targets.dtype.kind != "f":
        return targets
    terciles = 3 * np.argsort(np.argsort(targets[:, 0], kind="stable")) // len(targets)
    return (terciles[:, None] == np.arange(3)).astype(np.int8)


def assign_folds(targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each image's fold [N]. A group stays whole, and each class is spread evenly, the rarest first.

    A fold takes a run of neighbours from the listing, since unnoticed relatives tend to be named alike.
    """
    columns = np.column_stack([targets > 0, ~targets.any(axis=1)]).T
    _, groups = np.unique(groups, return_inverse=True)
    folds = np.full(groups.max() + 1, -1)
    for turn, column in enumerate(sorted(columns, key=np.count_nonzero)):
        sizes = np.bincount(groups, column)
        loads = np.bincount(folds[folds >= 0], sizes[folds >= 0], FOLDS)
        free = np.flatnonzero((folds < 0) & (sizes > 0))
        room = np.roll((sizes.sum() / FOLDS - loads).clip(0), -turn).cumsum() + 1e-9
        middles = (sizes[free].cumsum() - sizes[free] / 2) / sizes[free].sum()
        folds[free] = (turn + np.searchsorted(room / room[-1], middles)) % FOLDS
    for column in columns:  # a class in one fold alone could be neither learned there nor scored elsewhere
        if len(own := np.unique(groups[column])) > 1 and len(set(folds[own])) == 1:
            folds[own[-1]] = (folds[own[-1]] + 1) % FOLDS
    return np.asarray(folds[groups] % FOLDS)


def resamples(groups: np.ndarray) -> Iterator[np.ndarray]:
    """A cluster bootstrap: the images' indices in each draw of their groups [N], with replacement."""
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    for draw in np.random.default_rng(0).integers(len(members), size=(RESAMPLES, len(members))):
        yield np.concatenate([members[group] for group in draw])


def confidence_interval(metric: Callable[[np.ndarray], float], groups: np.ndarray) -> tuple[float, float]:
    """The 95% interval of `metric(indices of images)`, in per cent, with groups [N] as the independent units.

    Korn and Graubard's method: a cluster bootstrap gives the variance and so the effective sample size, and the
    interval is Clopper and Pearson's for that size. Unlike a percentile interval, it does not vanish at 100%.
    """
    values, units = np.array(list(map(metric, resamples(groups)))) / 100, len(set(groups))
    share, variance = min(1, metric(np.arange(len(groups))) / 100), np.nanvar(values)
    size = min(len(groups), share * (1 - share) / variance) if variance > 1e-12 and 0 < share < 1 else units
    size *= (stdtrit(max(1, len(groups) - 1), 0.975) / stdtrit(max(1, units - 1), 0.975)) ** 2
    low = betaincinv(share * size, (1 - share) * size + 1, 0.025) if share > 0 else 0
    high = betaincinv(share * size + 1, (1 - share) * size, 0.975) if share < 1 else 1
    return round(100 * float(low), 2), round(100 * float(high), 2)


def best_option(headlines: Mapping[Option, dict[str, float]], margin: float = MARGIN) -> Option:
    """The first option, unless another's `HeldOut.headline` beats it by the margin."""
    scores = {option: sum(headline.values()) for option, headline in headlines.items()}
    first, best = next(iter(scores)), max(scores, key=scores.__getitem__)
    return best if scores[best] > scores[first] + margin else first


def comparison(headlines: Mapping[Option, dict[str, float]], describe: Callable[[Option], str], chosen: Option) -> str:
    """How far each option was from the best. The scores are left out, as the model has one score."""
    scores = {describe(option): sum(headline.values()) for option, headline in headlines.items()}
    best, metric = max(scores, key=scores.__getitem__), next(iter(next(iter(headlines.values()))), "accuracy")
    title = SCORE_TITLES[metric].replace("Acc", "acc").replace("Quad", "quad")
    if len(scores) == 1:
        return f"held-out {title} left little to gain"
    if len(set(scores.values())) == 1:
        return f"held-out {title} was the same at {' and at '.join(scores)}"
    lower = {option: round(scores[best] - score, 1) for option, score in scores.items() if option != best}
    gaps = ", ".join(f"{f'{gap:.1f} lower' if gap else 'as good'} at {option}" for option, gap in lower.items())
    tie = ". So small a difference may be chance" * (scores[describe(chosen)] < scores[best])
    return f"held-out {title} was best at {best}, and {gaps}{tie}"
