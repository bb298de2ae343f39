"""The names of splits and classes, as people write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath

from wsl_viz.data.dataset import UNSPLIT
from wsl_viz.data.files import folded
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_CLASSES

SPLITS = ("train", "val", "trainval", "test")
_SPLIT_WORDS = {name: name for name in SPLITS} | {
    "training": "train",
    "valid": "val",
    "validation": "val",
    "dev": "val",
    "testing": "test",
}


def words(text: str) -> list[str]:
    """The lower-case words of "trainLabels", "File name" or "instances_val2017", without digits."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def split_named(text: str) -> str | None:
    """The split that a name such as "Validation", "training_set" or "instances_val2017" stands for."""
    found = {_SPLIT_WORDS[word] for word in words(text) if word in _SPLIT_WORDS}
    if found == {"train", "val"}:
        return "trainval"
    return found.pop() if len(found) == 1 else None


def split_of_file(relative: PurePath) -> str:
    """The split that a file's name stands for, else that of its nearest folder."""
    return next(filter(None, map(split_named, (relative.stem, *reversed(relative.parent.parts)))), UNSPLIT)


def check_class_count(count: int, source: object) -> None:
    if count > MAX_CLASSES:
        raise WslVizError(f"{source}: {count:,} classes is past the limit of {MAX_CLASSES:,}.")


class ClassNames:
    """Classes in alphabetical order. Names that differ only in letter case are one class, under the usual spelling."""

    def __init__(self, mentions: Iterable[str], source: object) -> None:
        spellings: dict[str, str] = {}
        for name, _ in Counter(mentions).most_common():
            spellings.setdefault(folded(name), unicodedata.normalize("NFC", name))
        check_class_count(len(spellings), source)
        self._indices = {key: index for index, key in enumerate(sorted(spellings))}
        self.names = tuple(spellings[key] for key in self._indices)

    def index(self, name: str) -> int:
        return self._indices[folded(name)]
