"""A folder of results that changes in transactions, and that never loses a file which a person wrote or edited.

Files are staged in a hidden folder. A commit writes a journal, takes away every file that it replaces, and only then
moves the new ones in, so old and new files never lie side by side. The next run completes the journal of one that was
killed. The manifest holds the checksum of each file as it was written; any other file goes to `earlier-N`.
"""

import errno
import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import Any

from filelock import FileLock, Timeout

from wsl_viz.data.files import MANIFEST_FORMAT, read_manifest
from wsl_viz.errors import WslVizError
from wsl_viz.progress import Progress
from wsl_viz.storage import MANIFEST, checksum_of, naming_a_full_disk, next_earlier_folder, sync_file, write_file

_LOCK, _WORK = ".wsl-viz.lock", ".wsl-viz-work"


class OutputFolder:
    """Names are POSIX paths below `root`. `state` is the caller's own JSON, which is committed with the files."""

    def __init__(self, root: Path, inputs: Collection[Path], sync: bool) -> None:
        self.root, self.work, self._sync = root, root / _WORK, sync
        self.inputs = {path.resolve() for path in inputs}
        self._new, self._journal = self.work / "new", self.work / "journal.json"
        self.replay()
        self.earlier = next_earlier_folder(root)
        manifest = read_manifest(root)
        self.checksums: dict[str, str] = manifest["files"]
        self.state: dict[str, Any] = manifest["state"]
        self._staged: dict[str, str] = {}
        self._outgoing: dict[str, str | None] = {}  # each is deleted if it has this checksum, and else set aside

    def current(self, name: str) -> Path | None:
        """The file that will have this name after a commit."""
        if name in self._staged:
            return self._new / name
        return self.root / name if name not in self._outgoing and os.path.lexists(self.root / name) else None

    def stage(self, files: Mapping[str, bytes | Path]) -> None:
        """Stage all of these files or none. A Path is moved. Unchanged content keeps the file and its edits."""
        changed = {}
        for name, content in files.items():
            checksum = checksum_of(content)
            if checksum == self.checksums.get(name) and self.current(name):
                continue
            _check_writable(self.root / name)
            (draft := self._new / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                content.replace(draft)
            else:
                draft.write_bytes(content)
            if self._sync:
                sync_file(draft)
            changed[name] = checksum
        self.remove(changed)
        self._staged |= changed
        self.checksums |= changed

    def remove(self, names: Iterable[str]) -> None:
        """Delete these files, or set them aside if they are not as they were written."""
        for name in names:
            self._outgoing.setdefault(name, self.checksums.pop(name, None))
            self._staged.pop(name, None)

    def set_aside(self, names: Iterable[str]) -> None:
        """Move these files and folders to `earlier`, but for the images that this run reads."""
        for path in (self.root / name for name in list(names)):
            is_folder = path.is_dir() and not path.is_symlink()
            for file in (one for one in path.rglob("*") if not one.is_dir()) if is_folder else [path]:
                if file.resolve() not in self.inputs:
                    self.remove([name := file.relative_to(self.root).as_posix()])
                    self._outgoing[name] = None

    def discard_earlier(self, checksums: Mapping[str, str]) -> None:
        """Delete the files that were set aside and have these checksums."""
        same = [name for name, one in checksums.items() if _has_checksum(self.earlier / name, one)]
        for name in same:
            (self.earlier / name).unlink()
        _prune(self.earlier / name for name in same)

    def commit(self) -> None:
        """Tables and indexes, which lie at the top, are the first to go and the last to come."""
        manifest = {"format": MANIFEST_FORMAT, "files": self.checksums, "state": self.state}
        write_file(self._new / MANIFEST, json.dumps(manifest).encode())
        journal = {
            "earlier": self.earlier.name,
            "outgoing": dict(sorted(self._outgoing.items(), key=lambda item: "/" in item[0])),
            "incoming": [*sorted(self._staged, key=lambda name: "/" not in name), MANIFEST],
        }
        _check_names(self._outgoing, self.root / MANIFEST)
        write_file(self._journal, json.dumps(journal).encode())
        self._staged, self._outgoing = {}, {}
        self.replay()

    def replay(self) -> None:
        """Carry out the journal, or what is left of it, and drop whatever was not committed."""
        if self._journal.exists():
            journal = json.loads(self._journal.read_bytes())
            outgoing, incoming = journal["outgoing"], journal["incoming"]
            _check_names([journal["earlier"], *outgoing, *incoming], self._journal)
            if (self._new / incoming[0]).exists():
                for name, checksum in outgoing.items():
                    if _has_checksum(self.root / name, checksum):
                        (self.root / name).unlink()
                    else:
                        _move(self.root / name, _free_place(self.root / journal["earlier"] / name))
            for name in incoming:
                _move(self._new / name, self.root / name)
            _prune(self.root / name for name in outgoing.keys() - incoming)
            self._journal.unlink()
        shutil.rmtree(self.work, ignore_errors=True)


@contextmanager
def open_output(root: Path, inputs: Collection[Path], sync: bool, progress: Progress) -> Iterator[OutputFolder]:
    """Lock the folder for one run. Other runs wait."""
    with naming_a_full_disk(root):
        root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(root / _LOCK)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            progress.warn(f"Another run is writing to {root}. This one goes on when that ends.")
            lock.acquire()
        try:
            folder = OutputFolder(root, inputs, sync)
            try:
                yield folder
            finally:
                folder.replay()
                if folder.earlier.exists():
                    progress.warn(f"Files of other runs, or edited ones, were moved to {folder.earlier}.")
        finally:
            with suppress(OSError):  # Windows deletes no open file. A waiter sees that it is gone, and makes another
                (root / _LOCK).unlink()
            lock.release()


@contextmanager
def saving_in(root: Path, section: str, progress: Progress) -> Iterator[Path]:
    """Yield an empty folder. If the block succeeds, its files replace those that `section` last saved in `root`."""
    with open_output(root, (), False, progress) as folder:
        (draft := folder.work / section).mkdir(parents=True)
        yield draft
        files, before = {file.name: file for file in sorted(draft.iterdir())}, set(folder.state.get(section, ()))
        folder.set_aside(files.keys() - before)
        folder.remove(before - files.keys())
        folder.stage(files)
        folder.state[section] = list(files)
        folder.commit()


def without_results(names: Mapping[Path, Path], root: Path) -> dict[Path, Path]:
    """Drop the files that an earlier run wrote among the images, so that they are not taken for input."""
    written, resolved = read_manifest(root)["files"], root.resolve()
    own = {
        source for source, name in names.items() if name.as_posix() in written and source.resolve() == resolved / name
    }
    return {source: name for source, name in names.items() if source not in own}


def _check_names(names: Iterable[str], source: Path) -> None:
    if any(PurePath(name).anchor or ".." in PurePath(name).parts for name in names):
        raise WslVizError(f"{source}: it names a file outside its folder; delete it.")


def _check_writable(path: Path) -> None:
    """Fail early on an unwritable path, instead of in the middle of a commit."""
    folder = next(parent for parent in path.parents if os.path.lexists(parent))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        code = errno.EACCES if folder.is_dir() else errno.ENOTDIR
        raise OSError(code, os.strerror(code), str(folder))


def _free_place(path: Path) -> Path:
    while os.path.lexists(path):
        path = path.with_stem(f"{path.stem}+")
    return path


def _has_checksum(path: Path, checksum: str | None) -> bool:
    return checksum is not None and path.is_file() and checksum_of(path) == checksum


def _move(source: Path, target: Path) -> None:
    if os.path.lexists(source):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, target)  # a sub-folder may be a link to another disk


def _prune(removed: Iterable[Path]) -> None:
    """Remove the folders that these files left empty. The lock file keeps the root."""
    for folder in {path.parent for path in removed}:
        with suppress(OSError):
            os.removedirs(folder)
