"""Zips and uploaded folders, stored under their content's hash so that each is written once."""

import hashlib
import io
import lzma
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO

from pathvalidate import sanitize_filename

from wsl_viz.data.files import check_file_count, is_hidden, path_parts, storable, stored_data_folder
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_DEPTH, MAX_UNPACKED_BYTES
from wsl_viz.progress import SILENT, Progress
from wsl_viz.storage import replacing_folder

Member = tuple[str, int, Callable[[], IO[bytes]]]  # a relative name, a size, and a way to open it


def store_upload(files: Iterable[tuple[str, bytes]], progress: Progress = SILENT) -> Path:
    """Store a folder's files, or one zip, given as (relative name, bytes). Returns the path for `read_dataset`."""
    files = sorted(files)
    if len(files) == 1 and files[0][0].lower().endswith(".zip"):
        # A zip whose names need an encoding is stored whole, so that one after another can be tried.
        with suppress(_UnknownEncodingError):
            return unpack_zip(io.BytesIO(files[0][1]), files[0][0], progress)
    digest = hashlib.sha256()
    for name, data in files:
        digest.update(ascii((name, len(data))).encode() + data)
    members: list[Member] = [(name, len(data), partial(io.BytesIO, data)) for name, data in files]
    folder = _store(members, "upload", digest.hexdigest(), progress)
    first, *others = folder.iterdir()
    return first if (first.is_dir() or first.suffix.lower() == ".zip") and not others else folder


def unpack_zip(
    file: io.BytesIO | io.BufferedReader, name: str, progress: Progress = SILENT, encoding: str | None = None
) -> Path:
    """The folder that holds the zip's files, unpacked now unless that was done before."""
    try:
        with _open_zip(file, name, encoding) as archive:
            entries = archive.infolist()
            if any(entry.flag_bits & 1 for entry in entries):
                raise WslVizError(f"{name}: the zip has a password; unpack it yourself and give the folder.")
            members: list[Member] = [(one.filename, one.file_size, partial(archive.open, one)) for one in entries]
            _check_size(members, name)
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256")
            digest.update((encoding or "").encode())
            return _store(members, name, digest.hexdigest(), progress)
    except NotImplementedError as error:
        raise WslVizError(f"{name}: {error}; unpack the zip yourself and give the folder.") from error
    except WslVizError:
        raise
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError) as error:
        raise WslVizError(f"{name}: the zip is damaged or cut short ({error}).") from error


class _UnknownEncodingError(WslVizError):
    """A zip's names do not decode."""


def _open_zip(file: IO[bytes], name: str, encoding: str | None) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file, metadata_encoding=encoding or "utf-8")  # macOS does not mark its UTF-8 names
    except UnicodeError as error:
        raise _UnknownEncodingError(
            f"{name}: the names in the zip are not {encoding or 'UTF-8'}; give their encoding (--name-encoding), "
            "such as cp850 (Western), cp866 (Russian), gbk (Chinese) or cp932 (Japanese)."
        ) from error


def _check_size(members: Sequence[Member], name: str) -> None:
    check_file_count(len(members), name)
    size = sum(size for _, size, _ in members)  # zipfile never yields more than a member's stated size
    if size > MAX_UNPACKED_BYTES:
        raise WslVizError(
            f"{name}: {size / 2**30:,.0f} GB unpacked is past the limit of {MAX_UNPACKED_BYTES >> 30} GB."
        )


def _store(members: Sequence[Member], name: str, digest: str, progress: Progress) -> Path:
    _check_size(members, name)
    kept = [(member, target, read) for member, _, read in members if (target := _target(member, name))]
    folders = [target for member, target, _ in kept if member.endswith(("/", "\\"))]  # an empty class gets a warning
    wanted = [(target, read) for member, target, read in kept if not member.endswith(("/", "\\"))]
    if not wanted:
        raise WslVizError(f"{name}: there are no files in it.")
    folder = stored_data_folder() / digest[:24] / _safe(PureWindowsPath(storable(name)).stem.lstrip("."))
    if folder.is_dir():
        return folder
    try:
        with replacing_folder(folder, sync=False, keep=True) as draft:
            for target in folders:
                (draft / target).mkdir(parents=True, exist_ok=True)
            for done, (target, open_member) in enumerate(wanted, 1):
                (draft / target).parent.mkdir(parents=True, exist_ok=True)
                with open_member() as source, (draft / target).open("xb") as copy:
                    shutil.copyfileobj(source, copy)
                progress.step("Unpacking", done, len(wanted))
    except FileExistsError as error:
        raise WslVizError(f"{name}: it holds two files named {Path(error.filename).name}.") from error
    except OSError as error:
        raise WslVizError(f"{name}: cannot be stored in {folder.parents[1]} ({error.strerror or error}).") from error
    return folder


def _target(member: str, name: str) -> Path | None:
    """Where a member goes inside the folder, or None if it is hidden."""
    parts = path_parts(member.removeprefix(PureWindowsPath(member).drive))
    if ".." in parts:
        raise WslVizError(f"{name}: {member!r} points outside its folder.")
    if len(parts) > MAX_DEPTH:
        raise WslVizError(f"{name}: its folders are nested past the limit of {MAX_DEPTH}.")
    return Path(*map(_safe, parts)) if parts and not any(map(is_hidden, parts)) else None


def _safe(part: str) -> str:
    safe = sanitize_filename(part, replacement_text="_", platform="auto")
    return safe if safe.strip(". ") else "_"
