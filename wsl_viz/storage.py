"""Where things are kept, and how they are written so that a crash leaves nothing half-done."""

import errno
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).parent
# The wheel carries app.py, pages/ and models/ inside the package; a checkout has them beside it.
APP_ROOT = PACKAGE / "_app" if (PACKAGE / "_app").is_dir() else PACKAGE.parent

_DRAFT_SECONDS = 24 * 3600  # a draft this old was left by a process that was killed
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def home() -> Path:
    """The folder that holds trained models, jobs and caches."""
    return Path(os.environ.get("WSL_VIZ_HOME") or platformdirs.user_data_dir("wsl-viz")).expanduser().absolute()


def write_file(path: Path, content: bytes | memoryview, *, sync: bool = True) -> None:
    """Write `path` whole or not at all."""
    with replacing(path, sync=sync) as temporary:
        temporary.write_bytes(content)


@contextmanager
def replacing(path: Path, *, sync: bool = True) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it to `path` if the block succeeds.

    Without `sync`, a power cut may leave zeros under the new name. That suits only what is never read back.
    """
    temporary = _hidden(path).with_suffix(path.suffix)
    with _naming_a_full_disk(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            if sync:
                _sync(temporary)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def replacing_folder(folder: Path, *, sync: bool = True, keep: bool = False) -> Iterator[Path]:
    """Yield a hidden, empty folder, which takes the place of `folder` if the block succeeds.

    With `keep`, a `folder` that another process has made meanwhile stays, since it may be reading it.
    """
    draft = _hidden(folder)
    _sweep_drafts(folder.parent)
    with _naming_a_full_disk(folder.parent):
        draft.mkdir(parents=True)
        try:
            yield draft
            for file in draft.rglob("*") if sync else ():
                if file.is_file():
                    _sync(file)
            old = folder.rename(_hidden(folder)) if folder.exists() and not keep else None
            try:
                draft.rename(folder)
            except OSError:
                if not (keep and folder.is_dir()):
                    raise
            if old:
                shutil.rmtree(old, ignore_errors=True)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def remove_folder(folder: Path) -> None:
    """Hide the folder first, so that it is never seen half deleted."""
    shutil.rmtree(folder.rename(_hidden(folder)))


def _hidden(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}")


def _sync(file: Path) -> None:
    with file.open("r+b") as opened:  # Windows syncs only a file that is open for writing
        os.fsync(opened.fileno())


def _sweep_drafts(root: Path) -> None:
    for draft in root.glob("." + "[0-9a-f]" * 32):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _DRAFT_SECONDS:
                shutil.rmtree(draft)


@contextmanager
def _naming_a_full_disk(folder: Path) -> Iterator[None]:
    """The system's own error names no file, or a temporary one."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise OSError(error.errno, error.strerror, str(folder)) from error
        raise
