"""A frozen network on a device: photos in, region features out."""

import hashlib
import threading
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from wsl_viz.encoders.devices import is_out_of_memory, pick_device, reduced_dtype, using
from wsl_viz.encoders.hub import backbone_folder
from wsl_viz.encoders.networks import load_network
from wsl_viz.errors import WslVizError
from wsl_viz.progress import SILENT, Progress

_loading = threading.Lock()


def to_input(image: Image.Image, size: tuple[int, int]) -> Tensor:
    """An RGB image, resized whole to (width, height), as uint8 [height, width, 3]."""
    return torch.from_numpy(np.array(image.resize(size, Image.Resampling.BICUBIC)))


class Backbone:
    """Immutable and shared between threads."""

    def __init__(self, folder: Path, device: torch.device, dtype: torch.dtype) -> None:
        self.folder, self.device, self.dtype = folder, device, dtype
        self.network = load_network(folder)
        with using(device):
            self.network.to(device).freeze(dtype)
        self.batch_size = 1 if device.type == "cpu" else 16

    @cached_property
    def weights_digest(self) -> str:
        with (self.folder / "model.safetensors").open("rb") as weights:
            return hashlib.file_digest(weights, "sha256").hexdigest()

    @cached_property
    def fingerprint(self) -> str:
        """Equal for backbones that give equal features."""
        return f"{self.weights_digest}-{self.dtype}"

    def features(self, inputs: Sequence[Tensor], layers: tuple[int, ...] = ()) -> Tensor:
        """`to_input` images of one shape to float32 features [B, rows, columns, D], on the CPU."""
        batch = torch.stack(list(inputs))
        try:
            with using(self.device), torch.no_grad():
                return self.network(batch.to(self.device), layers).float().cpu()
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            if len(inputs) == 1:
                advice = "use a smaller size" + ("" if self.device.type == "cpu" else " or the CPU")
                raise WslVizError(f"The {self.device} device is out of memory: {advice}.") from error
        half = len(inputs) // 2
        return torch.cat([self.features(inputs[:half], layers), self.features(inputs[half:], layers)])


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
