"""The one cache of encodings: the latest few in memory, and those of labelled sets on disk, a float16 file each."""

import mmap
import os
import shutil
import struct
import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from cachetools import LRUCache
from xxhash import xxh3_64, xxh3_64_digest

from wsl_viz.encoders.encoding import Encoding
from wsl_viz.errors import WslVizError
from wsl_viz.grid import Grid
from wsl_viz.storage import home, replacing

FORMAT = 2
DEFAULT_LIMIT_GB = 20
MEMORY_BYTES, MEMORY_ENTRIES = 96 << 20, 32

_CHECKSUM_BYTES = 8  # at the end of the file, of all that comes before
# Rows, columns, D, the image's width and height, the window or zeros, and whether `Grid.valid` follows the features.
_HEADER = struct.Struct("<5q2d?7x")

_recent: LRUCache[str, Encoding] = LRUCache(
    MEMORY_BYTES, lambda encoding: max(encoding.features.nbytes, MEMORY_BYTES // MEMORY_ENTRIES)
)
_remembering = threading.Lock()


class CacheTooSmallError(WslVizError):
    """The images' features alone are past the cache's limit."""


class DamagedEntryError(Exception):
    """A file of the cache is not what was written."""


def cache_folder() -> Path:
    return home() / "cache" / f"features-{FORMAT}"


def cache_limit() -> int:
    text = os.environ.get("WSL_VIZ_CACHE_GB") or DEFAULT_LIMIT_GB
    try:
        return int(float(text) * 2**30)
    except (ValueError, OverflowError) as error:
        raise WslVizError(f"WSL_VIZ_CACHE_GB is {text!r}, which is not a number of gigabytes.") from error


def cache_bytes() -> int:
    return sum(status.st_size for status in _stored().values())


def clear_cache() -> None:
    for folder in _folders():
        shutil.rmtree(folder, ignore_errors=True)
    forget_recent()


def forget_recent() -> None:
    with _remembering:
        _recent.clear()


def recall(key: str) -> Encoding | None:
    with _remembering:
        return _recent.get(key)


def remember(key: str, encoding: Encoding) -> None:
    with _remembering, suppress(ValueError):  # larger than all of the memory
        _recent[key] = encoding


def touch(entry: Path) -> bool:
    """Mark an entry as just used, if it is there."""
    try:
        os.utime(entry)
    except FileNotFoundError:
        return False
    return True


def verified(content: bytes | mmap.mmap) -> memoryview:
    """What `write_checksummed` was given. Raises DamagedEntryError."""
    body = memoryview(content)[:-_CHECKSUM_BYTES]
    if xxh3_64_digest(body) != content[-_CHECKSUM_BYTES:]:
        raise DamagedEntryError
    return body


def write_checksummed(entry: Path, *parts: bytes | memoryview, sync: bool = True) -> None:
    """The parts are written one by one, since joining them would copy a slide's features."""
    checksum = xxh3_64()
    with replacing(entry, sync=sync) as temporary, temporary.open("wb") as file:
        for part in parts:
            file.write(part)
            checksum.update(part)
        file.write(checksum.digest())


def read_entry(entry: Path, verify: bool = True) -> Encoding:
    """The file mapped into memory. Raises FileNotFoundError or DamagedEntryError."""
    try:
        with entry.open("rb") as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        if verify:
            verified(content)
        rows, columns, depth, width, height, across, down, has_valid = _HEADER.unpack_from(content)
        features = torch.frombuffer(content, dtype=torch.float16, count=rows * columns * depth, offset=_HEADER.size)
        after = _HEADER.size + features.nbytes
        valid = np.frombuffer(content, bool, rows * columns, after).copy() if has_valid else None
    except (ValueError, struct.error) as error:
        raise DamagedEntryError from error
    grid = Grid(rows, columns, width, height, (across, down) if across else None, valid=valid)
    return Encoding(features.view(rows, columns, depth), grid)


def write_entry(entry: Path, encoding: Encoding) -> None:
    grid, features = encoding.grid, encoding.features.half()
    header = _HEADER.pack(*features.shape, grid.width, grid.height, *grid.window or (0, 0), grid.valid is not None)
    valid = b"" if grid.valid is None else grid.valid.tobytes()
    write_checksummed(entry, header, features.contiguous().numpy().data, valid)


def make_room(ours: Collection[Path], needed: int) -> None:
    """Drop the least recently used of the other entries, so that `ours` can take `needed` bytes in all."""
    spare = cache_limit() - needed
    if spare < 0:
        raise CacheTooSmallError(
            f"These images need {needed / 2**30:.2g} GB of feature cache, past the limit of "
            f"{cache_limit() / 2**30:.2g} GB: raise WSL_VIZ_CACHE_GB or use a smaller size."
        )
    others = [(entry, status) for entry, status in _stored().items() if entry not in ours]
    for entry, status in sorted(others, key=lambda other: -other[1].st_mtime_ns):
        spare -= status.st_size
        if spare < 0:
            with suppress(OSError):  # gone already or, on Windows, in use
                entry.unlink()


def _folders() -> list[Path]:
    """Earlier formats are never read, and age out like any other entry."""
    return list(cache_folder().parent.glob("features-*"))


def _stored() -> dict[Path, os.stat_result]:
    found = {}
    for folder in _folders():
        for entry in folder.glob("[!.]*"):
            with suppress(FileNotFoundError):  # another process may be making room
                found[entry] = entry.stat()
    return found
