"""Which processor runs the backbone, and in what precision."""

import logging
import os
import threading
from contextlib import AbstractContextManager, nullcontext
from functools import cache

import torch

from wsl_viz.errors import WslVizError

_accelerator = threading.RLock()


def pick_device(wanted: str | None = None) -> torch.device:
    """`wanted`, else WSL_VIZ_DEVICE, else the first that works of CUDA, Apple's MPS and the CPU."""
    wanted = named_device(wanted)
    if wanted == "cpu":
        return torch.device("cpu")
    if wanted is None:
        return torch.device(next((kind for kind in _accelerators() if _works(kind)), "cpu"))
    kind, _, index = wanted.partition(":")
    count, present = torch.cuda.device_count() if kind == "cuda" else 1, [*_accelerators(), "cpu"]
    if kind not in present or (index and not (index.isdecimal() and int(index) < count)):
        raise WslVizError(f"The device {wanted!r} is not available; this machine has: {', '.join(present)}.")
    if fault := _fault(wanted):
        raise WslVizError(f"The device {wanted!r} does not work ({fault}): use the CPU, or a PyTorch built for it.")
    return torch.device(wanted)


def named_device(wanted: str | None) -> str | None:
    """The device that the user asked for, if they did."""
    name = (wanted or os.environ.get("WSL_VIZ_DEVICE") or "auto").lower()
    return None if name == "auto" else name


def _accelerators() -> list[str]:
    return [kind for kind, backend in (("cuda", torch.cuda), ("mps", torch.backends.mps)) if backend.is_available()]


@cache
def _works(kind: str) -> bool:
    if fault := _fault(kind):
        logging.getLogger(__name__).warning("wsl-viz: %s does not work here (%s), so it is not used.", kind, fault)
    return not fault


@cache
def _fault(name: str) -> str | None:
    """Why a device cannot run a kernel, or None. PyTorch calls a card available even if it has no kernels for it."""
    try:
        with using(torch.device(name)):
            torch.ones(2, device=name).add(1).cpu()
    except Exception as error:  # a driver's faults come in several types
        return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
    return None


def using(device: torch.device) -> AbstractContextManager[object]:
    """A lock for all work on an accelerator. Two threads on MPS crash the process, and the lock also bounds memory."""
    return nullcontext() if device.type == "cpu" else _accelerator


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return f"CUDA ({torch.cuda.get_device_name(device)})"
    if device.type == "mps":
        return "Apple MPS"
    passed_over = named_device(None) is None and any(_fault(kind) for kind in _accelerators())
    return "CPU (this PyTorch cannot use the graphics card)" if passed_over else "CPU"


def reduced_dtype(device: torch.device) -> torch.dtype:
    """The 16-bit type that `device` computes natively, or float32 where 16 bits would be slower."""
    if device.type == "cuda":
        return torch.float16
    return torch.bfloat16 if device.type == "cpu" and _has_bfloat16() else torch.float32


@cache
def _has_bfloat16() -> bool:
    """These calls are private to torch, so either may be gone."""
    checks = (getattr(torch.cpu, name, None) for name in ("_is_avx512_bf16_supported", "_is_amx_tile_supported"))
    return any(check() for check in checks if check)
