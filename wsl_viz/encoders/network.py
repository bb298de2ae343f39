"""The base of every feature network: uint8 images [B, H, W, 3] in, region features [B, rows, columns, D] out."""

import json
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import Field, FiniteFloat
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn import functional

from wsl_viz.encoders.fused import use_onednn
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MIN_SIZE

CONFIG, PREPROCESSOR, WEIGHTS = "config.json", "preprocessor_config.json", "model.safetensors"
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # mean and deviation

Mean = Annotated[tuple[FiniteFloat, ...], Field(min_length=3, max_length=3)]
Deviation = Annotated[tuple[Annotated[FiniteFloat, Field(gt=0)], ...], Field(min_length=3, max_length=3)]


class Network(nn.Module):
    """Built from a config alone, without memory for its weights, which `load` then gives it."""

    stride = 32
    min_size = MIN_SIZE
    fixed_shape: tuple[int, int] | None = None  # the only (height, width) that it takes; others are stretched to it
    dtype = torch.float32
    mean: tuple[float, ...] = IMAGENET[0]
    deviation: tuple[float, ...] = IMAGENET[1]
    body: Any  # timm's or transformers' module
    widths: list[int]  # of each block or stage

    def load(self, weights: Mapping[str, Tensor]) -> None:
        """Copy the tensors that it uses, and read no others. Shapes and types are checked before any is read."""
        raise NotImplementedError

    def forward(self, images: Tensor, layers: tuple[int, ...] = ()) -> Tensor:
        """The final features, or those of `layers`, counted from 1, each normalised and joined on the finest grid."""
        self.width(layers)
        pixels = self.normalise(images)
        if self.fixed_shape and pixels.shape[2:] != self.fixed_shape:
            pixels = functional.interpolate(pixels, self.fixed_shape, mode="bicubic", antialias=True)
        maps = self.layer_maps(pixels, layers)
        if len(maps) == 1:
            return maps[0]
        finest = max(one.shape[1:3] for one in maps)
        return torch.cat([_resized(one, finest) for one in maps], dim=-1)

    def normalise(self, images: Tensor) -> Tensor:
        """To float [B, 3, H, W], channels last in memory. Whole rows go several times faster than three channels."""
        mean, deviation = (
            (torch.tensor(values, device=images.device) * 255).repeat(images.shape[2])
            for values in (self.mean, self.deviation)
        )
        return (images.flatten(2) - mean).div_(deviation).view(images.shape).permute(0, 3, 1, 2)

    def layer_maps(self, pixels: Tensor, layers: tuple[int, ...]) -> list[Tensor]:
        """Normalised images to each layer's [B, rows, columns, D], or to the final features alone."""
        raise NotImplementedError

    def width(self, layers: tuple[int, ...] = ()) -> int:
        """D, the length of a region's features."""
        for layer in layers:
            if not 1 <= layer <= len(self.widths):
                raise WslVizError(f"The backbone has no layer {layer}: its layers are 1 to {len(self.widths)}.")
        return sum(self.widths[layer - 1] for layer in layers) or self.widths[-1]

    def usable_size(self, side: int) -> int:
        """The input side nearest to `side` whose grid covers the whole image evenly."""
        if self.fixed_shape:
            return max(self.fixed_shape)
        return max(round(side / self.stride), -(-self.min_size // self.stride)) * self.stride

    def window(self, width: int, height: int) -> tuple[float, float] | None:
        """A region's width and height as shares of an input's, or None where regions tile it."""
        return None

    def freeze(self, dtype: torch.dtype) -> None:
        """Rewrite the network, in place, for quick inference in `dtype`. It cannot be moved, trained or saved after."""
        self.eval().requires_grad_(False)
        self.dtype = dtype

    def linear_layers_to(self, dtype: torch.dtype) -> None:
        """Convert them once, where autocast would on every pass, and send those in float32 to oneDNN."""
        for layer in self.body.modules():
            if isinstance(layer, nn.Linear):
                layer.to(dtype)
        use_onednn(self.body)

    def precision(self, images: Tensor) -> AbstractContextManager[Any]:
        return nullcontext() if self.dtype == torch.float32 else torch.autocast(images.device.type, self.dtype)

    def save(self, folder: Path) -> None:
        """Write the files that `load_network` reads."""
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self.write(folder)
        except (OSError, SafetensorError) as error:
            cause = getattr(error, "strerror", None) or str(error).rpartition("error: ")[2]
            raise WslVizError(f"{folder.parent}: the backbone could not be saved there ({cause}).") from error

    def write(self, folder: Path) -> None:
        raise NotImplementedError


def write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=1), encoding="utf-8")


def _resized(maps: Tensor, shape: torch.Size) -> Tensor:
    if maps.shape[1:3] == shape:
        return maps
    return functional.interpolate(maps.permute(0, 3, 1, 2), shape, mode="bilinear").permute(0, 2, 3, 1)
