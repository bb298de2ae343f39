"""Which processor runs the backbone, and in what precision."""

import os
import threading
from contextlib import AbstractContextManager, nullcontext

import torch

from wsl_viz.errors import WslVizError

_accelerator = threading.RLock()


def pick_device(wanted: str | None = None) -> torch.device:
    """`wanted`, else WSL_VIZ_DEVICE, else CUDA, else Apple's MPS, else the CPU."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    wanted = (wanted or os.environ.get("WSL_VIZ_DEVICE") or "auto").lower()
    if wanted == "auto":
        return torch.device(next(kind for kind, present in available.items() if present))
    kind, _, index = wanted.partition(":")
    count = torch.cuda.device_count() if kind == "cuda" else 1
    if not available.get(kind) or (index and not (index.isdecimal() and int(index) < count)):
        choices = ", ".join(kind for kind, present in available.items() if present)
        raise WslVizError(f"The device {wanted!r} is not available; this machine has: {choices}.")
    return torch.device(wanted)


def using(device: torch.device) -> AbstractContextManager[object]:
    """Hold this around all work on a device. Two threads on MPS kill the process, and one at a time bounds memory."""
    return nullcontext() if device.type == "cpu" else _accelerator


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA's allocator has a type for it. MPS, cuBLAS and the CPU raise a plain RuntimeError."""
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return True
    signs = "out of memory", "invalid buffer size", "alloc_failed", "can't allocate memory", "not enough memory"
    return isinstance(error, RuntimeError) and any(sign in str(error).lower() for sign in signs)


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return f"CUDA ({torch.cuda.get_device_name(device)})"
    return "Apple MPS" if device.type == "mps" else "CPU"


def reduced_dtype(device: torch.device) -> torch.dtype:
    """The 16-bit type that `device` computes natively, or float32 where 16 bits would be slower."""
    if device.type == "cuda":
        return torch.float16
    if device.type == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()):
        return torch.bfloat16
    return torch.float32
