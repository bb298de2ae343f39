"""Where things are kept, and how they are written so that a crash leaves nothing half-done."""

import errno
import hashlib
import json
import os
import shutil
import socket
import time
import uuid
import warnings
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import count
from pathlib import Path

import platformdirs
import psutil

PACKAGE = Path(__file__).parent
# The wheel carries app.py, pages/ and models/ inside the package; a checkout has them beside it.
APP_ROOT = PACKAGE / "_app" if (PACKAGE / "_app").is_dir() else PACKAGE.parent

MANIFEST = "wsl-viz-manifest.json"  # in a folder that `explain` or `label` wrote

_DRAFT_SECONDS = 24 * 3600  # another machine's draft of this age was left by a process that was killed
_HOST = f"{zlib.crc32(socket.gethostname().encode()):08x}"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def home() -> Path:
    """The folder that holds trained models, jobs and caches."""
    return Path(os.environ.get("WSL_VIZ_HOME") or platformdirs.user_data_dir("wsl-viz")).expanduser().absolute()


def write_file(path: Path, content: bytes | memoryview, *, sync: bool = True) -> None:
    """Write `path` atomically."""
    with replacing(path, sync=sync) as temporary:
        temporary.write_bytes(content)


@contextmanager
def replacing(path: Path, *, sync: bool = True) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it to `path` if the block succeeds.

    Without `sync`, a power cut may leave zeros under the new name. That suits only what is never read back.
    """
    temporary = _hidden(path.parent).with_suffix(path.suffix)
    _sweep_drafts_once(path.parent)
    with naming_a_full_disk(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            if sync:
                sync_file(temporary)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def replacing_folder(folder: Path, *, sync: bool = True, keep: bool = False) -> Iterator[Path]:
    """Yield a hidden, empty folder, which takes the place of `folder` if the block succeeds.

    With `keep`, a `folder` that another process has made meanwhile stays, since it may be reading it.
    """
    with _draft_folder(folder.parent) as draft:
        yield draft
        for file in filter(Path.is_file, draft.rglob("*")) if sync else ():
            sync_file(file)
        old = folder.rename(_hidden(folder.parent)) if folder.exists() and not keep else None
        try:
            draft.rename(folder)
        except OSError:
            if not (keep and folder.is_dir()):
                raise
        finally:
            if old and not folder.exists():
                old.rename(folder)
            elif old:
                shutil.rmtree(old, ignore_errors=True)


@contextmanager
def replacing_files(folder: Path, outdated: Iterable[str]) -> Iterator[Path]:
    """Yield a hidden, empty folder. If the block succeeds, the `outdated` files of `folder` go, and its files come."""
    with _draft_folder(folder) as draft:
        yield draft
        for name in outdated:
            (folder / name).unlink(missing_ok=True)
        for file in sorted(draft.iterdir()):
            file.replace(folder / file.name)


@contextmanager
def saving_files(folder: Path, family: Sequence[str] = ()) -> Iterator[Path]:
    """As `replacing_files`, but a file that no save wrote, or that was edited since, is moved to `earlier-N`.

    If the first name of `family` is there, the files of that earlier result all go, as they would contradict the new
    ones. The checksums are kept in `home`, so that the folder holds nothing but the results.
    """
    record, written = home() / "saved" / hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:32], {}
    outdated = family if family and (folder / family[0]).exists() else ()
    with replacing_files(folder, outdated) as draft:
        yield draft
        with suppress(OSError, ValueError):
            written = json.loads(record.read_bytes())
        new = {file.name: checksum_of(file) for file in draft.iterdir()}
        in_the_way = (folder / name for name in sorted({*new, *outdated}) if os.path.lexists(folder / name))
        kept = [
            one
            for one in in_the_way
            if not one.is_file() or checksum_of(one) not in (written.get(one.name), new.get(one.name))
        ]
        if kept:
            (earlier := next_earlier_folder(folder)).mkdir()
            for file in kept:
                file.rename(earlier / file.name)
    with suppress(OSError):  # without the record, the next save only keeps more
        write_file(record, json.dumps(written | new).encode(), sync=False)
    if kept:
        names = ", ".join(file.name for file in kept)
        warnings.warn(
            f"These files may be yours or hold your edits, so they were moved to {earlier}: {names}.", stacklevel=4
        )


def next_earlier_folder(root: Path) -> Path:
    """The first free `earlier-N`, for the files that are in the way of new results."""
    return next(folder for n in count(1) if not os.path.lexists(folder := root / f"earlier-{n}"))


def checksum_of(content: bytes | Path) -> str:
    """By which a result that was written is told from one that was edited."""
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()[:16]
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@contextmanager
def _draft_folder(parent: Path) -> Iterator[Path]:
    _sweep_drafts(parent)
    with naming_a_full_disk(parent):
        (draft := _hidden(parent)).mkdir(parents=True)
        try:
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def remove_folder(folder: Path) -> None:
    """Hide the folder first, so that it is never seen half deleted."""
    shutil.rmtree(folder.rename(_hidden(folder.parent)))


def _hidden(parent: Path) -> Path:
    """A new temporary name. It holds the host and the process id, so that an abandoned file can be recognised."""
    return parent / f".{_HOST}{os.getpid():08x}{uuid.uuid4().hex[:16]}"


def sync_file(file: Path) -> None:
    with file.open("r+b") as opened:  # Windows syncs only a file that is open for writing
        os.fsync(opened.fileno())


def _sweep_drafts(folder: Path) -> None:
    """Delete what killed processes left. Outside `home`, age proves nothing: the file may be another program's."""
    for draft in folder.glob("." + "[0-9a-f]" * 32 + "*"):
        with suppress(OSError):
            is_orphan = draft.name[1:9] == _HOST and not psutil.pid_exists(int(draft.name[9:17], 16))
            is_old = draft.is_relative_to(home()) and time.time() - draft.stat().st_mtime > _DRAFT_SECONDS
            if is_orphan or is_old:
                (shutil.rmtree if draft.is_dir() else os.remove)(draft)


_sweep_drafts_once = lru_cache(maxsize=1024)(_sweep_drafts)  # a cache's folder is too long to list for each file


@contextmanager
def naming_a_full_disk(folder: Path) -> Iterator[None]:
    """Name `folder` in a full-disk error. The system's own error names no file, or a temporary one."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM:
            raise OSError(error.errno, error.strerror, str(folder)) from error
        raise
