"""The names of splits and classes, as people write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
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
    "trainset": "train",
    "valset": "val",
    "testset": "test",
}
NEGATIONS = frozenset({"no", "non", "not", "without", "sans", "pas", "kein", "keine", "ohne", "sin", "sem", "без"})
_CONTAINERS = frozenset({"images", "image", "imgs", "img", "jpegimages", "data", "dataset"})
_NORMAL = frozenset({"good", "ok", "normal", "healthy", "none", "defectfree", "nodefect", "nodefects"})
_UNLABELLED = re.compile(
    r"(un(labell?ed|sorted|classified|annotated)|nolabels?|to(label|sort|predict)|(seg|single)?pred(ict(ions?)?)?"
    r"|inference)(set|data|images?|photos)?"
)


def words(text: str) -> list[str]:
    """The lower-case words of "trainLabels", "File name" or "instances_val2017", without digits."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


@lru_cache(4096)
def split_named(text: str) -> str | None:
    """The split that a name such as "Validation", "training_set" or "instances_val2017" stands for."""
    found = {_SPLIT_WORDS[word] for word in words(text) if word in _SPLIT_WORDS}
    if found == {"train", "val"}:
        return "trainval"
    return found.pop() if len(found) == 1 else None


def is_only_split(text: str) -> bool:
    """Whether a name says a split and nothing else: "test_images" does, and "test tube" does not."""
    return bool(split_named(text)) and set(words(text)) <= {*_SPLIT_WORDS, *_CONTAINERS, "set", "split"}


def is_container(text: str) -> bool:
    """Whether a folder's name, such as "images", says nothing of what it holds."""
    return text.lower() in _CONTAINERS


def is_normal(text: str) -> bool:
    """Whether a class's name, such as "good", means that there is nothing to find."""
    return "".join(words(text)) in _NORMAL


def is_unlabelled(text: str) -> bool:
    return bool(_UNLABELLED.fullmatch("".join(words(text))))


def split_of_folder(parts: Sequence[str]) -> str:
    """The split that the last of these folders to name one stands for."""
    return next(filter(None, map(split_named, reversed(parts))), UNSPLIT)


def split_of_file(relative: PurePath) -> str:
    """The split that a file's name stands for, else that of its nearest folder."""
    return split_of_folder((*relative.parent.parts, relative.stem))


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
