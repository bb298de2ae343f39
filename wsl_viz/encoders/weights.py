"""Digests of a backbone's files, and loading of weights that refuses damaged ones."""

import hashlib
import json
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

import torch
from cachetools import LRUCache, cached
from torch import Tensor, nn

_TYPES = torch.float32, torch.float16, torch.bfloat16, torch.float64


def stamp(path: Path) -> tuple[int, ...]:
    """A cache key that changes whenever the file does."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@cached(LRUCache(64), key=lambda path: (path, stamp(path)), lock=threading.Lock())
def file_digest(path: Path) -> str:
    """The file's SHA-256, as the hub shows it. It is read once per process, unless it changes."""
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def json_digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def build_with_weights(build: Callable[[], nn.Module], weights: Mapping[str, Tensor]) -> nn.Module:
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
    return {
        key: checked_copy(key, one) if blanks[key].is_floating_point() else one.clone() for key, one in state.items()
    }


def check_type(key: str, tensor: Tensor) -> None:
    if tensor.dtype not in _TYPES:
        raise ValueError(f"{key} holds {tensor.dtype}, not floats of 16 bits or more")


def checked_copy(key: str, tensor: Tensor) -> Tensor:
    """A float32 copy that does not map the file. NaN or a layer of zeros reveals damage where no digest is recorded."""
    copy = tensor.detach().to(torch.float32, copy=True)
    extremes = torch.stack(copy.aminmax()) if copy.numel() else torch.ones(1)
    if not extremes.isfinite().all():
        raise ValueError(f"{key} holds values that are not numbers")
    if copy.ndim > 1 and key.endswith(".weight") and not extremes.any():
        raise ValueError(f"{key} is all zeros, so the file is damaged")
    return copy
