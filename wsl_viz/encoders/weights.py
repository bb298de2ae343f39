"""Telling a backbone's sound weights from damaged or changed ones."""

import hashlib
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor, nn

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


def built_with(build: Callable[[], nn.Module], weights: Mapping[str, Tensor]) -> nn.Module:
    """The module that `build` makes, with these weights. No memory is taken until they are known to fit."""
    with torch.device("meta"):
        module = build()
    state = fitting_state(module, weights)
    if any(key not in state for key, _ in module.named_buffers()):
        module = build()  # tables that no file holds, which only a real build fills
    module.load_state_dict(state, assign=True)
    return module


def fitting_state(module: nn.Module, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Copies of the tensors that `module` needs. Every shape and type is checked before any tensor is read."""
    blanks = module.state_dict()
    # Checkpoints from before PyTorch 0.4.1 lack batch norm's counter.
    state = {key: torch.tensor(0) if key.endswith("num_batches_tracked") else weights[key] for key in blanks}
    for key, blank in blanks.items():
        if state[key].shape != blank.shape:
            raise ValueError(f"{key} does not have the shape that the config describes")
        if blank.is_floating_point():
            check_type(key, state[key])
    return {key: sound_copy(key, one) if blanks[key].is_floating_point() else one.clone() for key, one in state.items()}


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
