"""Telling a backbone's sound weights from damaged or changed ones."""

import hashlib
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor

_TYPES = torch.float32, torch.float16, torch.bfloat16, torch.float64


def stamp(path: Path) -> tuple[int, ...]:
    """Changes whenever the file does."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def file_digest(path: Path) -> str:
    """The file's SHA-256, as the hub shows it. It is read once a process, unless it changes."""
    return _digest(path, stamp(path))


@lru_cache(maxsize=64)
def _digest(path: Path, _stamp: tuple[int, ...]) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def check_type(key: str, tensor: Tensor) -> None:
    if tensor.dtype not in _TYPES:
        raise ValueError(f"{key} holds {tensor.dtype}, not floats of 16 bits or more")


def sound_copy(key: str, tensor: Tensor) -> Tensor:
    """In float32, and apart from the file. Weights with no recorded digest still show a crash or a bad copy."""
    copy = tensor.detach().to(torch.float32, copy=True)
    extremes = torch.stack(copy.aminmax()) if copy.numel() else torch.ones(1)
    if not extremes.isfinite().all():
        raise ValueError(f"{key} holds values that are not numbers")
    if copy.ndim > 1 and key.endswith(".weight") and not extremes.any():
        raise ValueError(f"{key} is all zeros, so the file is damaged")
    return copy
