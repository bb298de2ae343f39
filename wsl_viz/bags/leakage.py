"""Detecting label leakage: features that are identifiers, or copies of the label."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from wsl_viz.bags.bagset import BagSet, Column, group_rows
from wsl_viz.data.files import some

_IDENTIFYING_TITLE = re.compile(
    r"(.* )?(id|uid|idx|index|serial|barcode)|(patch|tile|row|sample|case|patient|slide)(id| no| number)"
    r"|accession( no| number)?|timestamp|k?fold|split|is (train|val|valid|test)"
)
_LABELLING_TITLE = re.compile(r"(.* )?(\w*label|class|target|truth|gt|annotation)s?( id)?")
_FEWEST = 8  # bags or rows, below which any pattern may be chance
_CHANCE = 0.05  # that any of a file's features would match the labels by luck


def screen(data: BagSet, columns: Sequence[Column], kept: Collection[int]) -> BagSet:
    """The bags without those features, unless their positions are `kept`. `columns` are the features' own.

    A measurement that separates the classes may be an honest one, so it stays, with a warning.
    """
    screener = _LeakageDetector(data)
    reasons, strong = {}, []
    for position in screener.candidates:
        values = screener.values(position)
        if position not in kept and (reason := screener.reason(values, columns[position].title)):
            reasons[position] = reason
        elif screener.separates(values):
            strong.append(columns[position])
    if len(reasons) == data.n_features:
        warning = f"Every feature looks like an identifier or a copy of the label, so all are used: {some(columns)}."
        return replace(data, warnings=(*data.warnings, warning))
    warnings = [
        f"Left out {some(columns[at] for at in reasons if reasons[at] == reason)}: {reason}."
        for reason in dict.fromkeys(reasons.values())
    ]
    if strong:
        warnings.append(
            f"Used {some(strong)}: {'each' if strong[1:] else 'it'} separates the classes alone, so ignore it if it "
            "was computed from the label."
        )
    left_out = (*data.left_out, *(columns[at] for at in reasons))
    return replace(without(data, reasons), left_out=left_out, warnings=(*data.warnings, *warnings))


def without(data: BagSet, positions: Collection[int]) -> BagSet:
    if not positions:
        return data
    rest = np.delete(np.arange(data.n_features), list(positions))
    features = tuple(data.features[at] for at in rest) if data.features else ()
    return replace(data, bags=[bag[:, rest] for bag in data.bags], features=features)


class _LeakageDetector:
    def __init__(self, data: BagSet) -> None:
        self.data, self.sizes = data, np.array([bag.shape[0] for bag in data.bags])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.places = np.arange(self.sizes.sum()) - np.repeat(self.starts, self.sizes)  # of instances in their bags
        self.has_instances = np.mean(self.sizes > 1) > 0.5 and len(self.sizes) >= _FEWEST
        counts = np.bincount(data.targets)
        luck = np.exp(counts @ np.log(counts / max(1, counts.sum())))
        self.can_tell = len(counts) > 1 and 2 * luck * data.n_features < _CHANCE
        self.candidates: Sequence[int] = range(data.n_features)
        if sparse.issparse(data.bags[0]):
            self.instances = sparse.vstack(data.bags, format="csc")
            enough = counts.min() if len(counts) else len(self.sizes) - 1  # a rarer feature cannot mark a class
            self.candidates = np.flatnonzero(np.diff(self.instances.indptr) >= enough).tolist()
        else:
            self.instances = np.concatenate(data.bags)

    def values(self, position: int) -> np.ndarray:
        column = self.instances[:, position : position + 1]
        return np.ravel(column.toarray() if sparse.issparse(column) else column)

    def reason(self, values: np.ndarray, title: str) -> str | None:
        """Why a feature must be left out, if it must."""
        words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title))).casefold()
        lowest, highest = self._extremes(values)
        of_the_bag = self.has_instances and (lowest == highest).all()
        if (values == values.round()).all():
            if len(np.unique(values)) <= max(2, len(self.data.classes)) + 1:
                if _LABELLING_TITLE.fullmatch(words):
                    return "its title marks it as a label"
                if self._decides(lowest) or self._decides(highest):
                    return "it alone gives the label away"
            numbers_bags = of_the_bag and len(np.unique(lowest)) == len(lowest)
            if numbers_bags or self._counts(values) or _IDENTIFYING_TITLE.fullmatch(words):
                return "it only numbers the bags or the instances"
        elif _IDENTIFYING_TITLE.fullmatch(words) and (np.diff(values) > 0).all():
            return "it only numbers the bags or the instances"
        is_given = of_the_bag or self._is_set_in_a_class(lowest, highest)
        return "it alone gives the label away" if is_given and self.separates(values) else None

    def _is_set_in_a_class(self, lowest: np.ndarray, highest: np.ndarray) -> bool:
        """Whether all of some class's instances have one value, as a share of tumour is 0 in every healthy slide."""
        members = (self.data.targets == label for label in range(len(self.data.classes)))
        return bool(self.has_instances) and any(lowest[bags].min() == highest[bags].max() for bags in members)

    def separates(self, values: np.ndarray) -> bool:
        """Whether the classes' ranges do not overlap, in the bags' lowest values or in their highest."""
        return self.can_tell and any(map(self._in_runs, self._extremes(values)))

    def _extremes(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.minimum.reduceat(values, self.starts), np.maximum.reduceat(values, self.starts)

    def _in_runs(self, by_bag: np.ndarray) -> bool:
        order = by_bag.argsort()
        changes = np.flatnonzero(np.diff(self.data.targets[order]))
        return len(changes) == len(self.data.classes) - 1 and bool(np.diff(by_bag[order])[changes].all())

    def _decides(self, by_bag: np.ndarray) -> bool:
        """Whether bags that share a value share their label."""
        return self.can_tell and all(np.ptp(self.data.targets[bags]) == 0 for bags in group_rows(by_bag.tolist()))

    def _counts(self, values: np.ndarray) -> bool:
        """Whether whole numbers run through the rows, in any order, or rise through the file or within each bag."""
        if len(values) < 2 * _FEWEST:
            return False
        if np.ptp(values) + 1 == len(values) == len(np.unique(values)) or (np.diff(values) > 0).all():
            return True
        return bool(self.has_instances and (np.diff(values)[self.places[1:] > 0] == 1).all())
