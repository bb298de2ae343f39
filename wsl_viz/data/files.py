"""The files of a data set: walking, reading and naming them."""

import codecs
import json
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from wsl_viz.data.images import SUFFIXES, UNREAD_SUFFIXES
from wsl_viz.data.options import Reading
from wsl_viz.errors import WslVizError, reading_file
from wsl_viz.limits import MAX_FILES, MAX_TABLE_BYTES
from wsl_viz.storage import MANIFEST, home

IMAGE_SUFFIXES = (*SUFFIXES, *UNREAD_SUFFIXES)  # those that are not read are refused by name
ENCODING_ADVICE = "save it as UTF-8, or name its encoding (--encoding), such as cp1252, cp1251, gbk or cp932"
MANIFEST_FORMAT = 1
_SYSTEM_NAMES = frozenset(
    {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "@eadir", "$recycle.bin", "__pycache__"}
    | {"system volume information", "lost+found"}
)


def stored_data_folder() -> Path:
    """Where uploads, unpacked zips and the built-in data sets are kept."""
    return home() / "data"


def absolute(path: str | Path) -> Path:
    """A typed path with `~` and `..` resolved. Unlike pathlib, os.path keeps links and accepts any text."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_NAMES or name.endswith(":Zone.Identifier")


def folded(name: str) -> str:
    """A key under which names match, whatever their letter case or Unicode form."""
    return unicodedata.normalize("NFKC", name).casefold()


def path_parts(name: str) -> list[str]:
    """The parts of a path written on any system."""
    return [part for part in re.split(r"[\\/]", name) if part not in ("", ".")]


def some(names: Iterable[object], shown: int = 5) -> str:
    """The first few names, for a message: "a, b, c and 7 more"."""
    texts = [str(name) for name in names]
    return ", ".join(texts[:shown]) + (f" and {len(texts) - shown:,} more" if len(texts) > shown else "")


def note(what: str, names: Iterable[object]) -> list[str]:
    """The warning "`what`: a, b and 3 more.", or none if there are no names."""
    listed = some(names)
    return [f"{what}: {listed}."] if listed else []


def storable(text: str, encoding: str | None = None) -> str:
    """Text from the file system that can be printed and saved. A byte that does not decode is written as \\xe9."""
    if not re.search("[\udc80-\udcff]", text):
        return text
    return text.encode(errors="surrogateescape").decode(encoding or "utf-8", "backslashreplace")


def decode_text(data: bytes, name: object, encoding: str | None, advice: str = ENCODING_ADVICE) -> str:
    """UTF-8 unless another encoding is given. Excel's "Unicode Text" is UTF-16, and starts with its byte order mark."""
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else encoding or "UTF-8"
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise WslVizError(f"{name}: not {encoding} text; {advice}.") from error


def check_table_size(size: int, name: object) -> None:
    if size > MAX_TABLE_BYTES:
        raise WslVizError(f"{name}: {size / 2**20:,.0f} MB is past the limit of {MAX_TABLE_BYTES // 2**20} MB a table.")


def table_bytes(source: str | Path | bytes, name: object) -> bytes:
    """The content of a file of labels or features, if it is within the size limit."""
    with reading_file(name):
        check_table_size(len(source) if isinstance(source, bytes) else Path(source).stat().st_size, name)
        return source if isinstance(source, bytes) else Path(source).read_bytes()


def check_file_count(count: int, name: object) -> None:
    if count > MAX_FILES:
        raise WslVizError(f"{name}: more than the limit of {MAX_FILES:,} files.")


def walk(
    root: Path,
    unreadable: Callable[[OSError], None],
    enter: Callable[[Path], bool] = lambda _: True,
    label_sets: bool = False,
) -> Iterator[tuple[Path, list[str]]]:
    """Each visible folder, parents first and in sorted order, with the sorted names of its visible files.

    Links are followed unless they lead back up. `enter` chooses among the folders below `root`. The files that
    wsl-viz wrote are left out, except a model-labelled set at `root`, or with `label_sets` anywhere.
    """
    waiting, count, results = [root], 0, set[Path]()
    while waiting:
        folder = waiting.pop()
        files, children = [], []
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if is_hidden(entry.name):
                        continue
                    count += 1
                    check_file_count(count, root)
                    if entry.is_symlink():  # unlike the entry, os.path does not raise on a link to itself
                        is_folder, is_file = os.path.isdir(entry), os.path.isfile(entry) or not os.path.exists(entry)  # noqa: PTH110, PTH112, PTH113
                    else:
                        is_folder, is_file = entry.is_dir(), entry.is_file()
                    if is_folder:
                        children.append(folder / entry.name)
                    elif is_file:
                        files.append(entry.name)
        except OSError as error:
            unreadable(error)
            continue
        if MANIFEST in files:  # an output folder keeps replaced results in these, and they are not data
            children = [child for child in children if not re.fullmatch(r"earlier-\d+", child.name)]
            if not ((label_sets or folder == root) and is_label_set(folder)):
                results |= {folder / name for name in read_manifest(folder)["files"]}
        yield folder, sorted(name for name in files if not results or folder / name not in results)
        waiting += [child for child in sorted(children, reverse=True) if not _loops(child) and enter(child)]


def read_manifest(root: Path) -> dict[str, Any]:
    """Of an output folder. Without a readable manifest, every file is treated as the user's own."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        manifest = json.loads((root / MANIFEST).read_bytes())
        found = {"format": int(manifest["format"]), "files": dict(manifest["files"]), "state": dict(manifest["state"])}
        if found["format"] == MANIFEST_FORMAT:
            return found
    return {"files": {}, "state": {}}


def is_label_set(folder: Path) -> bool:
    """Whether `label` wrote in a folder."""
    return "label" in read_manifest(folder)["state"]


def _loops(folder: Path) -> bool:
    return folder.is_symlink() and any(parent.resolve().is_relative_to(folder.resolve()) for parent in folder.parents)


class Tree:
    """The visible files under `root`, or only under the folders `within` it. They are listed once, on first use."""

    def __init__(self, root: Path, reading: Reading, within: Iterable[Path] = (), label_sets: bool = True) -> None:
        self.root, self.reading, self._within = root, reading, list(within) or [root]
        self._label_sets = label_sets
        self.unreadable: list[str] = []

    @cached_property
    def folders(self) -> dict[Path, list[Path]]:
        """Each folder with its files, in sorted order."""
        listed = (
            found for top in self._within for found in walk(top, self._note_unreadable, label_sets=self._label_sets)
        )
        return {folder: [folder / name for name in names] for folder, names in listed}

    @cached_property
    def images(self) -> list[Path]:
        return self.with_suffix(IMAGE_SUFFIXES)

    def with_suffix(self, suffixes: Iterable[str]) -> list[Path]:
        wanted = tuple(suffixes)
        return [path for paths in self.folders.values() for path in paths if path.name.lower().endswith(wanted)]

    def parts(self, path: Path) -> tuple[str, ...]:
        """Of a path under the root, the parts below it."""
        return path.parts[len(self.root.parts) :]

    def short(self, path: Path) -> str:
        """A path as messages give it."""
        is_inside = path.parts[: len(self.root.parts)] == self.root.parts
        return storable(
            ("/".join(self.parts(path)) or ".") if is_inside else path.as_posix(), self.reading.name_encoding
        )

    def note(self, what: str, paths: Iterable[Path]) -> list[str]:
        """A warning that names these files, or none if there are no files."""
        return note(what, map(self.short, paths))

    def text(self, file: Path) -> str:
        return decode_text(table_bytes(file, self.short(file)), self.short(file), self.reading.encoding)

    def lines(self, file: Path) -> list[str]:
        """A text file's lines, stripped, without the empty ones."""
        return [line for line in map(str.strip, self.text(file).splitlines()) if line]

    def _note_unreadable(self, error: OSError) -> None:
        self.unreadable.append(f"Skipped the folder {self.short(Path(error.filename))}: {error.strerror}.")
