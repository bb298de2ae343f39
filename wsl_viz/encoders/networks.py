"""The trainable feature networks. Each maps uint8 images [B, H, W, 3] to region features [B, rows, columns, D]."""

import json
from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from wsl_viz.encoders.fused import FusedBlock, can_fuse
from wsl_viz.errors import WslVizError

RESNETS = ("resnet18", "resnet34", "resnet50", "resnet101", "resnet152")
# A config can also name code to fetch, so only these plain values are read from it.
DINOV2_FIELDS = (
    "hidden_size",
    "num_hidden_layers",
    "num_attention_heads",
    "mlp_ratio",
    "patch_size",
    "image_size",
    "layer_norm_eps",
    "qkv_bias",
    "use_swiglu_ffn",
)


class Network(nn.Module):
    stride = 32
    min_size = 64
    dtype = torch.float32
    mean, deviation = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    widths: list[int]  # of each block or stage

    def forward(self, images: Tensor, layers: tuple[int, ...] = ()) -> Tensor:
        """The final features, or those of `layers`, counted from 1, each normalised and joined on the finest grid."""
        self.width(layers)
        mean, deviation = (torch.tensor(values, device=images.device) * 255 for values in (self.mean, self.deviation))
        maps = self.layer_maps(((images - mean) / deviation).permute(0, 3, 1, 2), layers)
        if len(maps) == 1:
            return maps[0]
        finest = max(one.shape[1:3] for one in maps)
        return torch.cat([_resized(one, finest) for one in maps], dim=-1)

    def layer_maps(self, pixels: Tensor, layers: tuple[int, ...]) -> list[Tensor]:
        """Normalised images [B, 3, H, W] to each layer's [B, rows, columns, D], or to the final features alone."""
        raise NotImplementedError

    def width(self, layers: tuple[int, ...] = ()) -> int:
        """D, the length of a region's features."""
        for layer in layers:
            if not 1 <= layer <= len(self.widths):
                raise WslVizError(f"The backbone has no layer {layer}: its layers are 1 to {len(self.widths)}.")
        return sum(self.widths[layer - 1] for layer in layers) or self.widths[-1]

    def usable_size(self, side: int) -> int:
        """The input side nearest to `side` whose grid covers the whole image evenly."""
        return max(round(side / self.stride), -(-self.min_size // self.stride)) * self.stride

    def window(self, width: int, height: int) -> tuple[float, float] | None:
        """A region's width and height as shares of an input's, or None where regions tile it."""
        return None

    def freeze(self, dtype: torch.dtype) -> None:
        """Rewrite the network, in place, for quick inference in `dtype`. It cannot be moved, trained or saved after."""
        self.eval().requires_grad_(False)
        self.dtype = dtype

    def precision(self, images: Tensor) -> AbstractContextManager[Any]:
        return nullcontext() if self.dtype == torch.float32 else torch.autocast(images.device.type, self.dtype)

    def save(self, folder: Path) -> None:
        """Write the files that `load_network` reads."""
        raise NotImplementedError


def _resized(maps: Tensor, shape: torch.Size) -> Tensor:
    if maps.shape[1:3] == shape:
        return maps
    return functional.interpolate(maps.permute(0, 3, 1, 2), shape, mode="bilinear").permute(0, 2, 3, 1)


class TimmNetwork(Network):
    def __init__(self, architecture: str, weights: dict[str, Tensor]) -> None:
        import timm

        super().__init__()
        self.architecture = architecture
        with torch.device("meta"):
            self.body = timm.create_model(architecture, num_classes=0)
        self.trim()
        state = {}
        for key, blank in self.body.state_dict().items():
            # Checkpoints from before PyTorch 0.4.1 lack batch norm's counter.
            counter = key.endswith("num_batches_tracked")
            state[key] = torch.tensor(0) if counter else weights[key].to(blank.dtype, copy=True)
        self.body.load_state_dict(state, assign=True)

    def trim(self) -> None:
        """Drop the layers that `forward` does not use, and set `widths`."""
        self.widths = [stage["num_chs"] for stage in self.body.feature_info[1:]]

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "config.json").write_text(json.dumps({"architecture": self.architecture}), encoding="utf-8")
        save_file(
            {key: value.contiguous() for key, value in self.body.state_dict().items()}, folder / "model.safetensors"
        )


class ResNet(TimmNetwork):
    def layer_maps(self, pixels: Tensor, layers: tuple[int, ...]) -> list[Tensor]:
        body, found = self.body, {}
        maps = body.maxpool(body.act1(body.bn1(body.conv1(pixels))))
        for layer in range(1, max(layers, default=4) + 1):
            with self.precision(pixels) if layer > 1 else nullcontext():
                maps = getattr(body, f"layer{layer}")(maps)
            if layer in layers:
                found[layer] = functional.layer_norm(maps.permute(0, 2, 3, 1).float(), maps.shape[1:2])
        return [found[layer] for layer in layers] or [maps.permute(0, 2, 3, 1)]

    def freeze(self, dtype: torch.dtype) -> None:
        super().freeze(dtype)
        for parent in list(self.body.modules()):
            for (name, layer), (norm_name, norm) in pairwise(list(parent.named_children())):
                if isinstance(layer, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    setattr(parent, name, fuse_conv_bn_eval(layer, norm))
                    setattr(parent, norm_name, nn.Identity())
        self.body.to(memory_format=torch.channels_last)
        # The first stage stays in float32: in bfloat16 it alone moves the features by 9%, the rest by 2.5%.
        stages = self.body.layer1, self.body.layer2, self.body.layer3, self.body.layer4
        for stage, precision in zip(stages, (torch.float32, dtype, dtype, dtype), strict=True):
            stage.to(precision)
            if precision == torch.float32 and can_fuse(self.body.conv1.weight.device):
                for index, block in enumerate(stage):
                    stage[index] = FusedBlock(block)


class Vgg16(TimmNetwork):
    """WELDON's network: fc6 is a 7 x 7 convolution, so each region is a 224 px window (section 5.3.1)."""

    min_size = 224

    def trim(self) -> None:
        self.widths = [self.body.pre_logits.fc1.out_channels]
        del self.body.pre_logits.fc2

    def window(self, width: int, height: int) -> tuple[float, float]:
        return self.min_size / width, self.min_size / height

    def layer_maps(self, pixels: Tensor, layers: tuple[int, ...]) -> list[Tensor]:
        with self.precision(pixels):
            maps = self.body.pre_logits.fc1(self.body.features(pixels)).relu().permute(0, 2, 3, 1)
        return [functional.layer_norm(maps.float(), maps.shape[-1:]) for _ in layers] or [maps]


class DinoV2(Network):
    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        from transformers import Dinov2Config, Dinov2Model
        from transformers.utils import logging

        super().__init__()
        logging.disable_progress_bar()
        logging.set_verbosity_error()
        config = Dinov2Config(**{field: settings[field] for field in DINOV2_FIELDS if field in settings})
        if (
            config.num_hidden_layers > 40
            or config.hidden_size > 1536
            or config.mlp_ratio > 4
            or config.image_size > 1024
        ):
            raise ValueError("it is larger than any DINOv2")
        self.body, report = Dinov2Model.from_pretrained(
            folder, config=config, use_safetensors=True, dtype=torch.float32, output_loading_info=True
        )
        if report["missing_keys"]:
            raise KeyError(min(report["missing_keys"]))
        self.body.embeddings.mask_token.requires_grad_(False)  # never used, and DDP waits for every gradient
        self.stride, self.widths = config.patch_size, [config.hidden_size] * config.num_hidden_layers

    def layer_maps(self, pixels: Tensor, layers: tuple[int, ...]) -> list[Tensor]:
        layers, found = layers or (len(self.widths),), {}
        with self.precision(pixels):
            tokens = self.body.embeddings(pixels)
            for layer, block in enumerate(self.body.encoder.layer[: max(layers)], start=1):
                tokens = block(tokens)
                if layer in layers:
                    found[layer] = self.body.layernorm(tokens[:, 1:])
        return [found[layer].unflatten(1, (pixels.shape[2] // self.stride, -1)) for layer in layers]

    def freeze(self, dtype: torch.dtype) -> None:
        super().freeze(dtype)
        for layer in self.body.modules():
            if isinstance(layer, nn.Linear):
                layer.to(dtype)

    def save(self, folder: Path) -> None:
        self.body.save_pretrained(folder)


def load_network(folder: Path) -> Network:
    """Build the network that a folder's config.json names, with the weights of its model.safetensors."""
    try:
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        kind = config.get("architecture") or config.get("model_type")
        if kind == "dinov2":
            return DinoV2(folder, config)
        if kind in (*RESNETS, "vgg16"):
            return (Vgg16 if kind == "vgg16" else ResNet)(kind, load_file(folder / "model.safetensors"))
        raise ValueError(f"{kind!r} is not timm's ResNet or VGG16, or DINOv2")
    except KeyError as error:
        raise WslVizError(f"{folder}: the backbone's weights lack {error}.") from error
    except (OSError, ValueError, TypeError, AttributeError, RuntimeError, SafetensorError) as error:
        raise WslVizError(f"{folder}: the backbone cannot be loaded ({str(error).splitlines()[0]}).") from error
