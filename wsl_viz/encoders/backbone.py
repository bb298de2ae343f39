"""A frozen network on a device: photos in, region features out."""

import threading
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import torch
from cachetools.func import lru_cache
from PIL import Image
from torch import Tensor

from wsl_viz.encoders.devices import pick_device, reduced_dtype, using
from wsl_viz.encoders.hub import FILES, KNOWN_BACKBONES, backbone_folder, canonical_name
from wsl_viz.encoders.network import CONFIG, IMAGENET, PREPROCESSOR, WEIGHTS, Network
from wsl_viz.encoders.networks import load_network, read_json
from wsl_viz.encoders.transformer_networks import FIELDS
from wsl_viz.encoders.weights import file_digest, json_digest, stamp
from wsl_viz.errors import WslVizError, is_out_of_memory
from wsl_viz.progress import SILENT, Progress

_STATED = frozenset((*FIELDS, "architecture", "model_args"))  # a config's keys that change the features


def to_input(image: Image.Image, size: tuple[int, int], box: tuple[float, float, float, float] | None = None) -> Tensor:
    """An RGB image, or its part `box`, resized to (width, height), as uint8 [height, width, 3]."""
    return torch.from_numpy(np.array(image.resize(size, Image.Resampling.BICUBIC, box)))


class Backbone:
    """Immutable and shared between threads. The network is loaded on first use."""

    def __init__(self, folder: Path, device: torch.device, dtype: torch.dtype, imagenet_colours: bool = False) -> None:
        self.folder, self.device, self.dtype, self._imagenet_colours = folder, device, dtype, imagenet_colours
        self.batch_size = 1 if device.type == "cpu" else 16
        self._loading, self._network = threading.Lock(), cache(self._load)

    @cached_property
    def weights_digest(self) -> str:
        return file_digest(self.folder / WEIGHTS)

    @cached_property
    def digest(self) -> str:
        """What a model records: a SHA-256 of the weights, the architecture and the preprocessing in effect."""
        config, network = read_json(self.folder / CONFIG), self.network
        architecture = {key: value for key, value in config.get("vision_config", config).items() if key in _STATED}
        return json_digest(self.weights_digest, architecture, network.mean, network.deviation, network.fixed_shape)

    def matches(self, digest: str) -> bool:
        """Whether a model that recorded `digest` was trained on this. Older ones have the weights' alone, or none."""
        return digest in ("", self.weights_digest) or digest == self.digest

    @cached_property
    def fingerprint(self) -> str:
        """The cache's key: backbones with the same one give equal features. It needs only the files."""
        configs = [read_json(self.folder / file) for file in (CONFIG, PREPROCESSOR)]
        return json_digest(self.weights_digest, configs, self._imagenet_colours, str(self.dtype))

    @cached_property
    def network(self) -> Network:
        with self._loading:
            return self._network()

    def unfrozen(self) -> Network:
        """A new, trainable copy of the network, on the CPU in float32."""
        network = load_network(self.folder)
        if self._imagenet_colours:
            network.mean, network.deviation = IMAGENET
        return network

    def _load(self) -> Network:
        network = self.unfrozen()
        try:
            with using(self.device):
                network.to(self.device).freeze(self.dtype)
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise WslVizError(f"The {self.device} device is out of memory: the backbone does not fit.") from error
            raise
        return network

    def features(self, inputs: Sequence[Tensor], layers: tuple[int, ...] = ()) -> Tensor:
        """`to_input` images of one shape to float32 features [B, rows, columns, D], on the CPU."""
        network, batch = self.network, torch.stack(list(inputs))
        try:
            with using(self.device), torch.no_grad():
                return network(batch.to(self.device), layers).float().cpu().contiguous()
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            if len(inputs) == 1:
                advice = "use a smaller size" + ("" if self.device.type == "cpu" else " or the CPU")
                raise WslVizError(f"The {self.device} device is out of memory: {advice}.") from error
        half = len(inputs) // 2
        return torch.cat([self.features(inputs[:half], layers), self.features(inputs[half:], layers)])


def load_backbone(
    name: str,
    device: str | None = None,
    fast: bool = False,
    progress: Progress = SILENT,
    *,
    imagenet_colours: bool = False,
) -> Backbone:
    """A backbone by short name, hub name or folder, loaded once per process. `fast` allows 16-bit arithmetic.

    `imagenet_colours` is for models of format 1, which learned with ImageNet's mean and deviation on any backbone.
    """
    chosen, folder = pick_device(device), backbone_folder(name, progress)
    stamps = tuple(stamp(folder / file) for file in (*FILES, PREPROCESSOR) if (folder / file).exists())
    dtype = reduced_dtype(chosen) if fast else torch.float32
    imagenet_colours &= canonical_name(name) not in KNOWN_BACKBONES.values()  # no second copy of these is needed
    return _shared(folder, stamps, chosen, dtype, imagenet_colours)


@lru_cache(maxsize=4)
def _shared(
    folder: Path, _stamps: object, device: torch.device, dtype: torch.dtype, imagenet_colours: bool
) -> Backbone:
    return Backbone(folder, device, dtype, imagenet_colours)
