"""The trainable feature networks. Each maps images [B, 3, S, S] to region features [B, rows, columns, D]."""

import json
from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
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
    width: int

    def usable_size(self, size: int) -> int:
        """The input side nearest to `size` whose grid covers the whole image evenly."""
        return max(round(size / self.stride), -(-self.min_size // self.stride)) * self.stride

    def region_scale(self, size: int) -> float | None:
        """A region's side as a share of the image's, or None where regions tile the image."""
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
        """Drop the layers that `forward` does not use, and set `width`."""
        self.width = self.body.num_features

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "config.json").write_text(json.dumps({"architecture": self.architecture}), encoding="utf-8")
        save_file(
            {key: value.contiguous() for key, value in self.body.state_dict().items()}, folder / "model.safetensors"
        )


class ResNet(TimmNetwork):
    def forward(self, images: Tensor) -> Tensor:
        body = self.body
        early = body.layer1(body.maxpool(body.act1(body.bn1(body.conv1(images)))))
        with self.precision(images):
            return body.layer4(body.layer3(body.layer2(early))).permute(0, 2, 3, 1)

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
        self.width = self.body.pre_logits.fc1.out_channels
        del self.body.pre_logits.fc2

    def region_scale(self, size: int) -> float:
        return self.min_size / size

    def forward(self, images: Tensor) -> Tensor:
        with self.precision(images):
            return self.body.pre_logits.fc1(self.body.features(images)).relu().permute(0, 2, 3, 1)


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
        self.stride, self.width = config.patch_size, config.hidden_size

    def forward(self, images: Tensor) -> Tensor:
        side = images.shape[-1] // self.stride
        with self.precision(images):
            return self.body(images).last_hidden_state[:, 1:].unflatten(1, (side, side))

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
