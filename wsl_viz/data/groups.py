"""Groups of related images, such as the slices of one patient, which must stay on one side of any split."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from wsl_viz.data.dataset import Sample
from wsl_viz.data.files import folded, some, storable
from wsl_viz.data.label_cells import cell_name
from wsl_viz.data.tables import to_number
from wsl_viz.errors import WslVizError

MAX_SHARE_OF_SET, MAX_SHARE_OF_CLASS = 0.4, 0.75  # anything larger is a source or a class, and not a group
MOST_STEPS = 10  # of a scale such as 0 to 3, or 0, 0.5 and 1
_SEPARATOR = re.compile(r"[\s_.()-]+")
_GENERIC = re.compile(
    r"(im(g|age)?|dsc[a-z]?|pxl|pic(ture)?|photo|frame|scan|screenshot|train|val|test|(19|20)\d\d|_)*"
)


@dataclass(frozen=True, eq=False)
class Groups:
    samples: tuple[Sample, ...]
    ids: np.ndarray  # [N]: related images have the same number
    rules: tuple[str, ...] = ()  # what relates them, such as "folder (day1, day2)"
    cautions: tuple[str, ...] = ()

    @classmethod
    def of(cls, samples: Sequence[Sample], keys: Iterable[Hashable], *rules: str) -> Self:
        """Images with equal keys are related, unless the key is None."""
        first: dict[Hashable, int] = {}
        ids = [image if key is None else first.setdefault(key, image) for image, key in enumerate(keys)]
        return cls(tuple(samples), np.array(ids, int), rules)

    def part(self, indices: Sequence[int]) -> Self:
        return replace(self, samples=tuple(self.samples[index] for index in indices), ids=self.ids[list(indices)])

    def __str__(self) -> str:
        if (count := len(set(self.ids))) == len(self.ids):
            cause = "No images could be held out together" if self.cautions else "No related images were found"
            return f"{cause}, so each image is a group of its own."
        groups = f"{count:,} group{'s' * (count > 1)}"
        return storable(f"Related images are held out together: {groups}, by {' and '.join(self.rules)}.")


def group_by_name(samples: Sequence[Sample], group_by: str | None = None, root: Path | None = None) -> Groups:
    """Group by a table's column or a regular expression. With neither, by folder and then by file-name stem."""
    if group_by:
        keys, rule = _asked_keys(samples, group_by, root)
        return Groups.of(samples, keys, f"{rule} ({some([key for key in dict.fromkeys(keys) if key], 3)})")
    classes, added = main_classes(samples), np.array([sample.added for sample in samples], bool)
    sources = np.flatnonzero(~added), np.flatnonzero(added)

    def is_group(members: list[int]) -> bool:
        """Added images are judged apart. Otherwise their pool, and each class's folder, would pass for a group."""
        if len(members) < 2:
            return False
        is_added = bool(added[members].all())
        peers = sources[is_added]
        own = np.searchsorted(peers, [one for one in members if added[one] == is_added])
        return len(own) <= MAX_SHARE_OF_SET * len(peers) and not fills_a_class(own, classes[peers])

    by_folder = _partition(range(len(samples)), [sample.path.parent.name for sample in samples])
    folders = {name: members for name, members in by_folder.items() if is_group(members)}
    words = [_SEPARATOR.split(folded(sample.path.stem)) for sample in samples]

    def stems(images: Iterable[int], length: int) -> Iterator[tuple[str, list[int]]]:
        """Each file name's shortest prefix of words that identifies a group."""
        for stem, members in _partition(images, ["_".join(one[:length]) for one in words]).items():
            if longer := [image for image in members if len(words[image]) > length]:
                if is_group(members) and not _GENERIC.fullmatch(stem):
                    yield stem, members
                elif len(longer) > 1:
                    yield from stems(longer, length + 1)

    loose = (index for index, sample in enumerate(samples) if sample.path.parent.name not in folders)
    found = {"folder": folders, "file-name stem": dict(stems(loose, 1))}
    key_of = {image: (rule, name) for rule in found for name, members in found[rule].items() for image in members}
    rules = (f"{rule} ({some(list(groups), 3)})" for rule, groups in found.items() if groups)
    return Groups.of(samples, map(key_of.get, range(len(samples))), *rules)


def column_titles(samples: Iterable[Sample]) -> dict[str, str]:
    """The titles of the samples' table, by their folded form."""
    return {folded(title): title for title in dict.fromkeys(title for sample in samples for title in sample.cells)}


def column_values(samples: Iterable[Sample], title: str) -> list[str]:
    """Each sample's name in a column, or "" for none. Names that differ in letter case take the first spelling."""
    spellings: dict[str, str] = {}
    names = (cell_name(sample.cells.get(title, "")) for sample in samples)
    return [spellings.setdefault(folded(name), name) for name in names]


def main_classes(samples: Sequence[Sample]) -> np.ndarray:
    """[N]: the commonest of each image's classes, or -1 if it has none. The levels of a short scale are classes too."""
    for column in np.array([sample.values for sample in samples]).T:
        levels, ranks = np.unique(column, return_inverse=True)
        steps = np.diff(levels[~np.isnan(levels)])
        is_short = len(steps) and round(steps.sum() / steps.min()) <= MOST_STEPS
        if is_short or all(to_number(one.path.parent.name) == one.values[0] for one in samples):
            return ranks
    counts = Counter(label for sample in samples for label in sample.labels)
    return np.array([max(sample.labels, key=counts.__getitem__, default=-1) for sample in samples], int)


def fills_a_class(members: Sequence[int] | np.ndarray, classes: np.ndarray) -> bool:
    """Whether most of these images are of classes that have few images elsewhere. `classes` are `main_classes`."""
    inside = np.bincount(classes[members] + 1, minlength=classes.max() + 2)
    return bool(2 * inside[inside > MAX_SHARE_OF_CLASS * np.bincount(classes + 1)].sum() > len(members))


def _partition(images: Iterable[int], keys: Sequence[str]) -> dict[str, list[int]]:
    parts = defaultdict(list)
    for image in images:
        parts[keys[image]].append(image)
    return parts


def _asked_keys(samples: Sequence[Sample], group_by: str, root: Path | None) -> tuple[list[str | None], str]:
    """Each image's key, and the rule in words. An empty cell, or a name that does not match, gives None."""
    titles = column_titles(samples)
    if title := titles.get(folded(group_by.strip())):
        return [name or None for name in column_values(samples, title)], f"the column {title!r}"
    try:
        pattern = re.compile(group_by)
    except re.error as error:
        raise WslVizError(f"Cannot group by {group_by!r}: it is neither a column nor a pattern ({error}).") from error

    def key(path: Path) -> str | None:
        relative = path.relative_to(root) if root and path.is_relative_to(root) else path
        match = pattern.search(path.name) or pattern.search(relative.as_posix())
        return match and match[min(1, pattern.groups)]

    if not any(keys := [key(sample.path) for sample in samples]):
        columns = f"the columns are {some(list(titles.values()), 10)}" if titles else "the data has no columns"
        raise WslVizError(
            f"Cannot group by {group_by!r}: {columns}, and as a pattern it matches no file, such as "
            f"{samples[0].path.name}."
        )
    return keys, f"the pattern {group_by}"
