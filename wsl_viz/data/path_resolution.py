"""Path resolution: the image file that a name in a table or an annotation refers to."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from wsl_viz.data.files import IMAGE_SUFFIXES, Tree, folded, path_parts, stored_data_folder
from wsl_viz.data.images import is_image
from wsl_viz.data.mask_folders import MaskFiles, find_masks
from wsl_viz.data.names import split_named
from wsl_viz.data.options import Reading
from wsl_viz.data.videos import SUFFIXES as VIDEO_SUFFIXES
from wsl_viz.errors import WslVizError

Tail = tuple[str, ...]  # the last parts of a path, folded

_FOREIGN = re.compile(r"[\\/]|[a-zA-Z]+:[\\/]")  # an absolute path, or an address
_NUMBER = re.compile(r"0*(\d+)(\.0+)?")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")  # Label Studio puts one before each file's name


class ImageTree(Tree):
    """A tree whose images are indexed by name, so that a look-up stays quick when many share a name."""

    case_titles: tuple[str, ...] = ()  # of columns that group a table's rows, and so hold no labels

    def __init__(self, root: Path, reading: Reading, within: Iterable[Path] = (), label_sets: bool = True) -> None:
        super().__init__(root, reading, within, label_sets)
        # An upload's annotations may name only the files that came with them.
        self.is_upload = root.is_relative_to(stored_data_folder())
        self._by_tail: dict[int, dict[Tail, list[Path]]] = {}
        self._by_folder: dict[Tail, dict[Path | str, set[Path]]] = {}
        self.inexact: dict[str, Path] = {}  # names that matched only when spelled another way

    @cached_property
    def videos(self) -> list[Path]:
        return self.with_suffix(VIDEO_SUFFIXES)

    @cached_property
    def takes_videos(self) -> bool:
        """Whether to read videos as bags. By default they must be most of the files, as photo folders have a few."""
        return bool(self.videos and (self.reading.bag_by or len(self.videos) > len(self.with_suffix(IMAGE_SUFFIXES))))

    @cached_property
    def images(self) -> list[Path]:
        return self.with_suffix((*IMAGE_SUFFIXES, *(VIDEO_SUFFIXES if self.takes_videos else ())))

    @cached_property
    def masks(self) -> MaskFiles:
        return find_masks(self)

    @cached_property
    def photos(self) -> list[Path]:
        """The images that are not masks."""
        return [path for path in self.images if path not in self.masks.files]

    def is_sample(self, path: Path) -> bool:
        """Whether a file in a class folder is one of the samples."""
        return is_image(path)

    def find_image(self, name: str, beside: Path, hint: str = "", split: str = "") -> Path | None:
        """The image that the file `beside` calls `name`: a path from any computer, with or without its suffix.

        Among several, the longest matching path wins, then a folder named as `hint` or `split`, then the nearest.
        """
        hints = folded(hint), split
        if found := self._at(name, beside) or self._find(name, beside, hints):
            return found
        for spelling in self._respelled(name):
            if found := self._find(spelling, beside, hints):
                self.inexact[name] = found
                return found
        return None

    def has_image(self, name: str, beside: Path | None = None) -> bool:
        """Whether any image has this file name, with or without its suffix."""
        if beside and self._at(name, beside):
            return True
        return self._is_named(name) or any(map(self._is_named, self._respelled(name)))

    def find_folders(self, name: str, beside: Path) -> list[Path]:
        """The folders of images that the file `beside` may mean by `name`. Those below its own folder come first."""
        *above, last = (*map(folded, path_parts(name)),) or ("",)
        found = [
            folder
            for folder in self._folders_by_name.get(_plain_number(last), ())
            if list(map(folded, folder.parts[-len(above) - 1 : -1])) == above
        ]
        found = [folder for folder in found if folder.is_relative_to(beside.parent)] or found
        return [folder for folder in found if folded(folder.name) == last] or found

    def images_below(self, name: str, beside: Path) -> list[Path]:
        """All the images in the folder that the file `beside` calls `name`, and in its subfolders."""
        if len(found := self.find_folders(name, beside)) > 1:
            choices = f"{self.short(found[0])} or {self.short(found[1])}"
            raise WslVizError(f"{self.short(beside)}: {name!r} may be {choices}; give its path.")
        return self._below[found[0]] if found else []

    def _at(self, name: str, beside: Path) -> Path | None:
        """The image at exactly this path, which takes no listing to find."""
        if self.is_upload or not name.lower().endswith(IMAGE_SUFFIXES):
            return None
        direct = beside.parent / name.replace("\\", "/")
        # Unlike pathlib, os.path takes any text without raising.
        return Path(os.path.normpath(direct)) if os.path.isfile(direct) else None  # noqa: PTH113

    def _is_named(self, name: str) -> bool:
        return tuple(map(folded, path_parts(name)[-1:])) in self._tails(1)

    def _respelled(self, name: str) -> list[str]:
        """Other spellings to try: with leading zeros, without a URL's escapes or query, and without the suffix."""
        stem = name.rpartition(".")[0] if name.lower().endswith(IMAGE_SUFFIXES) else name
        if number := _NUMBER.fullmatch(stem):
            spellings = self._numbered.get(number[1], [])
            return spellings if len(spellings) == 1 else []
        folder, slash, file = unquote(re.sub(r"\?(?!d=).*", "", name).replace("?d=", "")).rpartition("/")
        others = folder + slash + file, folder + slash + _UPLOAD_PREFIX.sub("", file), stem
        return [one for one in others if one != name]

    def _find(self, name: str, beside: Path, hints: tuple[str, ...]) -> Path | None:
        parts = tuple(map(folded, path_parts(name)))
        depth = 0
        while depth < len(parts) and parts[-depth - 1 :] in self._tails(depth + 1):
            depth += 1
        if not depth:
            return None
        tail = parts[-depth:]
        # Folders get renamed and moved, but a missing cat/1.jpg must not be taken to mean dog/1.jpg.
        is_elsewhere = depth == 1 < len(parts) and len(self._photo_folders) > 1
        if is_elsewhere and (not _FOREIGN.match(name) or parts[-2] in self._folder_names):
            return None
        namesakes = self._tails(depth)[tail]
        path = namesakes[0] if len(namesakes) == 1 else self._closest(tail, name, beside, hints)
        if len(parts) == 1 and beside.parent in self._photo_folders and not path.is_relative_to(beside.parent):
            return None  # val/labels.csv labels val's images only
        is_partial = depth < min(len(parts), len(path.parents))
        return (
            None
            if is_partial and folded(str(path.parents[depth] / parts[-depth - 1])) in self._folded_folders
            else path
        )

    def _closest(self, tail: Tail, name: str, beside: Path, hints: tuple[str, ...]) -> Path:
        if tail not in self._by_folder:
            groups = self._by_folder.setdefault(tail, defaultdict(set))
            for path in self._tails(len(tail))[tail]:
                for folder in path.parents[: len(self.parts(path))]:
                    names = () if folder == self.root else (folded(folder.name), split_named(folder.name))
                    for group in filter(None, (folder, *names)):
                        groups[group].add(path)
        groups = self._by_folder[tail]
        best = groups[self.root]
        own = [beside.parent] if beside.parent in self._photo_folders else []
        keys: list[Path | str] = [*own, *hints, *beside.parents]
        for key in keys:
            if len(best) > 1 and key != self.root:
                best = best & groups.get(key, set()) or best
        if len(best) > 1:
            best = {path for path in best if path.parent == beside.parent} or best
        first, *others = sorted(best)
        if others:
            raise WslVizError(
                f"{self.short(beside)}: {name!r} may be {self.short(first)} or {self.short(others[0])}; give its path."
            )
        return first

    def _tails(self, depth: int) -> dict[Tail, list[Path]]:
        if depth not in self._by_tail:
            tails = self._by_tail.setdefault(depth, defaultdict(list))
            for path in self.photos:
                *folders, name = map(folded, path.parts[-depth:])
                tails[*folders, name].append(path)
                tails[*folders, name.rpartition(".")[0]].append(path)
        return self._by_tail[depth]

    @cached_property
    def _numbered(self) -> dict[str, list[str]]:
        """The names that are numbers, by their digits without leading zeros."""
        numbered = defaultdict(list)
        for (name,) in self._tails(1):
            if name.isdigit():
                numbered[_plain_number(name)].append(name)
        return numbered

    @cached_property
    def _below(self) -> dict[Path, list[Path]]:
        below = defaultdict(list)
        for path in self.photos:
            for folder in path.parents[: len(self.parts(path)) - 1]:
                below[folder].append(path)
        return below

    @cached_property
    def _folders_by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for folder in self._below:
            found[_plain_number(folded(folder.name))].append(folder)
        return found

    @cached_property
    def _photo_folders(self) -> set[Path]:
        photos = set(self.photos)
        return {folder for folder, files in self.folders.items() if not photos.isdisjoint(files)}

    @cached_property
    def _folder_names(self) -> set[str]:
        return {folded(folder.name) for folder in self.folders}

    @cached_property
    def _folded_folders(self) -> set[str]:
        return {folded(str(folder)) for folder in self.folders}


def _plain_number(name: str) -> str:
    """A spreadsheet may have changed 007 to 7, and pandas to 7.0."""
    return number[1] if (number := _NUMBER.fullmatch(name)) else name
