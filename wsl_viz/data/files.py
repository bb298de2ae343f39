"""The files of a data set: listing them, and finding the image that an annotation names."""

import operator
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from wsl_viz.data.images import SUFFIXES
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_FILES
from wsl_viz.storage import home

_SYSTEM_NAMES = frozenset(
    {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "@eadir", "$recycle.bin", "__pycache__"}
    | {"system volume information", "lost+found"}
)


def stored_data_folder() -> Path:
    """Where uploads, unpacked zips and the embedded set are kept."""
    return home() / "data"


def absolute(path: str | Path) -> Path:
    """A typed path with `~` and `..` worked out. Unlike pathlib, os.path keeps links and takes any text."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_NAMES or name.endswith(":Zone.Identifier")


def folded(name: str) -> str:
    """A key under which names match whatever their letter case, and however macOS composed their accents."""
    return unicodedata.normalize("NFC", name).casefold()


def path_parts(name: str) -> list[str]:
    """The parts of a path written on any system."""
    return [part for part in re.split(r"[\\/]", name) if part not in ("", ".")]


def some(names: Iterable[object], shown: int = 5) -> str:
    """The first few names, for a message: "a, b, c and 7 more"."""
    texts = [str(name) for name in names]
    return ", ".join(texts[:shown]) + (f" and {len(texts) - shown:,} more" if len(texts) > shown else "")


def check_file_count(count: int, name: object) -> None:
    if count > MAX_FILES:
        raise WslVizError(f"{name}: more than the limit of {MAX_FILES:,} files.")


class Tree:
    """The visible files under `root`. They are listed once, on first use."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.unreadable: list[str] = []
        # An upload's annotations may name only the files that came with them.
        self._confined = root.is_relative_to(stored_data_folder())

    @cached_property
    def folders(self) -> dict[Path, list[str]]:
        """Each folder, with the names of its files, in sorted order."""
        folders: dict[Path, list[str]] = {}
        count = 0
        for name, children, files in os.walk(self.root, followlinks=True, onerror=self._note_unreadable):
            folder = Path(name)
            children[:] = sorted(child for child in children if not is_hidden(child) and not _loops(folder / child))
            folders[folder] = sorted(file for file in files if not is_hidden(file))
            count += len(folders[folder]) + len(children)
            check_file_count(count, self.root)
        return folders

    @cached_property
    def files(self) -> list[Path]:
        return [folder / name for folder, names in self.folders.items() for name in names]

    def with_suffix(self, suffixes: Iterable[str]) -> list[Path]:
        wanted = frozenset(suffixes)
        return [path for path in self.files if path.suffix.lower() in wanted]

    def short(self, path: Path) -> str:
        """A path as messages give it."""
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def find_image(self, name: str, beside: Path, hint: str = "") -> Path | None:
        """The image that the file `beside` calls `name`: a path from any computer, with or without its suffix.

        Among namesakes, the longest matching path wins, then a folder named as in `hint`, then the nearest.
        """
        parts = [folded(part) for part in path_parts(name)]
        if not parts:
            return None
        direct = beside.parent / name.replace("\\", "/")
        if not self._confined and direct.suffix.lower() in SUFFIXES and os.path.isfile(direct):  # noqa: PTH113
            return Path(os.path.normpath(direct))  # unlike pathlib, os.path takes any text without raising
        namesakes = [path for path in self._images_by_name.get(parts[-1], []) if self._may_lie_in(path, parts[:-1])]
        if len(parts) == 1 and beside.parent in self._image_folders:  # val/labels.csv speaks of val's images only
            namesakes = [path for path in namesakes if path.is_relative_to(beside.parent)]
        if len(namesakes) < 2:
            return namesakes[0] if namesakes else None

        def closeness(path: Path) -> tuple[int, bool, int, bool]:
            folders = [folded(part) for part in reversed(path.parent.parts)]
            hinted = bool(hint) and folded(hint) in map(folded, path.parent.relative_to(self.root).parts)
            near = _shared(path.parent.parts, beside.parent.parts)
            return _shared(folders, parts[-2::-1]), hinted, near, path.parent == beside.parent

        first, second = sorted(namesakes, key=closeness, reverse=True)[:2]
        if closeness(first) == closeness(second):
            raise WslVizError(
                f"{self.short(beside)}: {name!r} may be {self.short(first)} or {self.short(second)}; give its path."
            )
        return first

    def has_image(self, name: str) -> bool:
        """Whether any image has this file name, with or without its suffix."""
        return any(folded(part) in self._images_by_name for part in path_parts(name)[-1:])

    def _may_lie_in(self, path: Path, named: list[str]) -> bool:
        """Folders get renamed and moved, but a missing cat/1.jpg must not be taken to mean dog/1.jpg."""
        for folder, name in zip(path.parents, reversed(named), strict=False):
            if folded(folder.name) != name:
                if folder == path.parent and len(self._image_folders) > 1:
                    return False
                return folded(str(folder.parent / name)) not in self._folded_folders
        return True

    @cached_property
    def _folded_folders(self) -> set[str]:
        return {folded(str(folder)) for folder in self.folders}

    @cached_property
    def _image_folders(self) -> set[Path]:
        return {path.parent for paths in self._images_by_name.values() for path in paths}

    @cached_property
    def _images_by_name(self) -> dict[str, list[Path]]:
        images = defaultdict(list)
        for path in self.with_suffix(SUFFIXES):
            if not path.parent.name.lower().startswith("segmentation"):  # VOC's masks share their images' names
                images[folded(path.name)].append(path)
                images[folded(path.stem)].append(path)
        return images

    def _note_unreadable(self, error: OSError) -> None:
        self.unreadable.append(f"Skipped the folder {self.short(Path(error.filename))}: {error.strerror}.")


def _loops(folder: Path) -> bool:
    return folder.is_symlink() and any(parent.resolve().is_relative_to(folder.resolve()) for parent in folder.parents)


def _shared(first: Sequence[str], second: Sequence[str]) -> int:
    """How many leading items two sequences have in common."""
    return sum(takewhile(bool, map(operator.eq, first, second)))
