"""The names of splits and classes, as people write them."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import PurePath

from wsl_viz.data.dataset import UNSPLIT
from wsl_viz.data.files import folded, note
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_CLASSES

SPLITS = ("train", "val", "trainval", "test")
_SPLIT_SPELLINGS = {
    "train": "training trainset entrainement entraînement apprentissage entrenamiento treino 训练 训练集",
    "val": "valid validation valset dev eval evaluation validierung validacion validación 验证 验证集",
    "trainval": "",
    "test": "testing testset holdout heldout teste prueba 测试 测试集",
}
_SPLIT_WORDS = {word: split for split, others in _SPLIT_SPELLINGS.items() for word in (split, *others.split())}
NEGATIONS = frozenset({"no", "non", "not", "without", "sans", "pas", "kein", "keine", "ohne", "sin", "sem", "без"})
_CONTAINERS = frozenset({"images", "image", "imgs", "img", "jpegimages", "data", "dataset"})
_NORMAL = frozenset(
    {"good", "ok", "normal", "healthy", "empty", "none", "defectfree", "nodefect", "nodefects", "normaltissue"}
)
_UNLABELLED = re.compile(
    r"((un|not|tobe)(labell?ed|sorted|classified|annotated)|(no|needs?)labels?|to(label|sort|predict|do)|tbd|inbox"
    r"|(seg|single)?pred(ict(ions?)?)?|inference)(set|data|images?|photos)?"
)
_YEAR = re.compile(r"(19|20)\d\d")
_PORTION = re.compile(r"(fold|split|shard)[ _-]?\d+")
_CATCH_ALL = re.compile(
    r"unknown|unsure|uncertain|misc|all|batch|(new|untitled)folder|thumbnails|augmented|outputs?|results"
)
_COPY_MARK = re.compile(r"\W+copy( \d+)?$|\s*\(\d+\)$")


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
    """Whether a name gives a split and nothing else: "test_images" does, and "test tube" does not."""
    return bool(split_named(text)) and set(words(text)) <= {*_SPLIT_WORDS, *_CONTAINERS, "set", "split"}


def is_surely_split(text: str) -> bool:
    """As `is_only_split`, but with no number other than a year: "DEV1" and "test0" may be bags."""
    return is_only_split(text) and not re.search(r"\d", _YEAR.sub("", text))


def are_splits(names: Iterable[str]) -> bool:
    """Whether these names are all splits. "test1" is one beside "train1", but may be a bag beside "test2"."""
    splits = {name: split_named(name) for name in names}
    return all(splits.values()) and (
        not {"train", "trainval"}.isdisjoint(splits.values()) or all(map(is_surely_split, splits))
    )


def is_container(text: str) -> bool:
    """Whether a folder's name, such as "images" or "fold 2", says nothing of what it holds."""
    return text.lower() in _CONTAINERS or bool(_PORTION.fullmatch(text.lower()))


def is_normal(text: str) -> bool:
    """Whether a class's name, such as "good", means that there is nothing to find."""
    return "".join(words(text)).removesuffix("dir") in _NORMAL  # anomalib has normal_dir


def is_unlabelled(text: str) -> bool:
    return bool(_UNLABELLED.fullmatch("".join(words(text))))


def split_folder(parts: Sequence[str]) -> str:
    """The innermost folder whose name gives a split, or "". In train/DEV1, the plain name decides."""
    return max(filter(split_named, reversed(parts)), key=is_surely_split, default="")


def split_of_folder(parts: Sequence[str]) -> str:
    return split_named(split_folder(parts)) or UNSPLIT


def split_of_file(relative: PurePath) -> str:
    """The split that a file's name stands for, else that of its nearest folder."""
    return split_named(relative.stem) or split_of_folder(relative.parent.parts)


def class_name_warnings(classes: Sequence[str]) -> list[str]:
    """Warnings of names such as "unknown", which may mean no label, and of names that are spelled nearly alike."""
    is_numbered = len(classes) > 2 and all(name.removeprefix("-").isdecimal() for name in classes)
    catch_alls = [
        name for name in classes if _CATCH_ALL.fullmatch("".join(words(name))) or (is_numbered and name == "-1")
    ]
    alike = defaultdict(list)
    for name in classes:
        bare = re.sub(r"[\s_.?()]|(?<=\w)-(?=\w)|(?<=[a-z]{3})s$", "", _COPY_MARK.sub("", folded(name)))
        alike[bare if re.search(r"[^\W\d]", name) and not re.search(r"\d.\d", name) else name.lstrip("0")].append(name)
    near_duplicates = (" and ".join(names) for names in alike.values() if len(names) > 1)
    return note("Read as a class, though its name may mean no label", catch_alls) + note(
        "Kept these as separate classes, although their names are similar", near_duplicates
    )


class ClassNames:
    """Classes in alphabetical order, or with `in_order` in the order of their first mention.

    Names that differ only in letter case are one class, under the commonest spelling.
    """

    def __init__(self, mentions: Iterable[str], source: object, in_order: bool = False) -> None:
        counts = Counter(mentions)
        spellings: dict[str, str] = {}
        for name, _ in counts.most_common():
            spellings.setdefault(folded(name), unicodedata.normalize("NFC", name))
        if len(spellings) > MAX_CLASSES:
            raise WslVizError(f"{source}: {len(spellings):,} classes is past the limit of {MAX_CLASSES:,}.")
        order = dict.fromkeys(map(folded, counts)) if in_order else sorted(spellings)
        self._indices = {key: index for index, key in enumerate(order)}
        self.names = tuple(spellings[key] for key in self._indices)

    def index(self, name: str) -> int:
        return self._indices[folded(name)]
