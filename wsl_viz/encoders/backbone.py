"""A frozen network on a device: photos in, region features out."""

import hashlib
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from wsl_viz.encoders.devices import pick_device, reduced_dtype
from wsl_viz.encoders.hub import backbone_folder
from wsl_viz.encoders.networks import load_network
from wsl_viz.errors import WslVizError
from wsl_viz.progress import SILENT, Progress

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

_loading = threading.Lock()


def to_input(image: Image.Image, size: int) -> Tensor:
    """An RGB image, resized whole, as uint8 [size, size, 3]."""
    return torch.from_numpy(np.array(image.resize((size, size), Image.Resampling.BICUBIC)))


def normalise(batch: Tensor) -> Tensor:
    """uint8 [B, S, S, 3] to the networks' float [B, 3, S, S], channels last in memory."""
    mean, std = (torch.tensor(values, device=batch.device) * 255 for values in (IMAGENET_MEAN, IMAGENET_STD))
    return ((batch - mean) / std).permute(0, 3, 1, 2)


class Backbone:
    """Immutable and shared between threads."""

    def __init__(self, folder: Path, device: torch.device, dtype: torch.dtype) -> None:
        self.folder, self.device, self.dtype = folder, device, dtype
        self.network = load_network(folder).to(device)
        self.network.freeze(dtype)
        self.batch_size = 1 if device.type == "cpu" else 16
        # An accelerator takes one batch at a time, which bounds its memory. MPS is not safe between threads.
        self._running = nullcontext() if device.type == "cpu" else threading.Lock()

    @cached_property
    def fingerprint(self) -> str:
        """Equal for backbones that give equal features."""
        with (self.folder / "model.safetensors").open("rb") as weights:
            return f"{hashlib.file_digest(weights, 'sha256').hexdigest()}-{self.dtype}"

    def features(self, inputs: Sequence[Tensor]) -> Tensor:
        """`to_input` images to float32 features [B, rows, columns, D], on the CPU."""
        batch = torch.stack(list(inputs))
        try:
            with self._running, torch.no_grad():
                batch = batch.pin_memory() if self.device.type == "cuda" else batch
                return self.network(normalise(batch.to(self.device, non_blocking=True))).float().cpu()
        except torch.OutOfMemoryError as error:
            if len(inputs) == 1:
                raise WslVizError(
                    f"The {self.device} device is out of memory: use a smaller size or the CPU."
                ) from error
        half = len(inputs) // 2
        return torch.cat([self.features(inputs[:half]), self.features(inputs[half:])])


def load_backbone(name: str, device: str | None = None, fast: bool = False, progress: Progress = SILENT) -> Backbone:
    """A backbone by short name, hub name or folder, loaded once a process. `fast` allows 16-bit arithmetic."""
    chosen = pick_device(device)
    with _loading:
        folder = backbone_folder(name, progress)
        written = (folder / "model.safetensors").stat().st_mtime_ns
        return _shared(folder, written, chosen, reduced_dtype(chosen) if fast else torch.float32)


@lru_cache(maxsize=4)
def _shared(folder: Path, written: int, device: torch.device, dtype: torch.dtype) -> Backbone:
    return Backbone(folder, device, dtype)
