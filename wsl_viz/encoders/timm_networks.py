"""Any of timm's models, and the two that have a path of their own: the plain ResNets and VGG16."""

import re
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
from pydantic import BaseModel, Field
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from wsl_viz.encoders.fused import FusedBlock, can_fuse, use_onednn
from wsl_viz.encoders.network import CONFIG, WEIGHTS, Deviation, Mean, Network, write_json
from wsl_viz.encoders.weights import build_with_weights
from wsl_viz.limits import MAX_SIZE

RESNETS = ("resnet18", "resnet34", "resnet50", "resnet101", "resnet152")
SMALLEST_SIDES = (64, 96, 128, 192)  # tried in turn, to find the least that a network takes

Side = Annotated[int, Field(ge=32, le=MAX_SIZE)]


class _Input(BaseModel):
    input_size: tuple[Literal[3], Side, Side] | None = None
    mean: Mean | None = None
    std: Deviation | None = None


class TimmArguments(BaseModel, extra="forbid"):
    """The `model_args` that a config may have. Any other is refused, since it could name a file to load."""

    act_layer: Annotated[str, Field(pattern=r"^\w+$")] | None = None
    class_token: bool | None = None
    fc_norm: bool | None = None
    global_pool: Annotated[str, Field(pattern=r"^\w*$")] | None = None
    img_size: Side | tuple[Side, Side] | None = None
    in_chans: Literal[3] | None = None
    init_values: float | None = None
    output_stride: Literal[8, 16, 32] | None = None
    reg_tokens: Annotated[int, Field(ge=0, le=64)] | None = None
    # These leave a backbone's features as they are.
    drop_path_rate: Any = Field(default=None, exclude=True)
    drop_rate: Any = Field(default=None, exclude=True)
    dynamic_img_size: Any = Field(default=None, exclude=True)
    num_classes: Any = Field(default=None, exclude=True)


class _Config(BaseModel, protected_namespaces=()):
    architecture: str
    pretrained_cfg: _Input = _Input()
    model_args: TimmArguments = TimmArguments()


def is_timm_model(name: object) -> bool:
    """Whether it is a plain architecture name. timm would take a name with a colon as a source to load from."""
    import timm

    return isinstance(name, str) and bool(re.fullmatch(r"\w+", name)) and timm.is_model(name)


def timm_network(config: dict[str, Any]) -> "TimmNetwork":
    # Early configs are flat.
    settings = _Config.model_validate({"pretrained_cfg": config} | config).model_dump(exclude_none=True)
    own_paths = {} if settings["model_args"] else dict.fromkeys(RESNETS, ResNet) | {"vgg16": Vgg16}
    return own_paths.get(settings["architecture"], TimmNetwork)(settings)


class TimmNetwork(Network):
    """Its layers are those of timm's `forward_intermediates`, without a CNN's stem."""

    def __init__(self, settings: dict[str, Any]) -> None:
        from timm.data import resolve_data_config

        super().__init__()
        self.settings, self._options = settings, dict(settings["model_args"])
        with torch.device("meta"):
            self.body = self._create()
            if hasattr(self.body, "dynamic_img_size"):
                self._options["dynamic_img_size"] = True
                self.body = self._create()
        if not hasattr(self.body, "forward_intermediates"):
            raise ValueError(f"timm gives no feature maps for {settings['architecture']}")
        size = self._options.get("img_size")
        sized = {"input_size": (3, *(size if isinstance(size, tuple) else (size, size)))} if size else {}
        data = resolve_data_config(sized, model=self.body)
        self.mean, self.deviation, self._own_shape = tuple(data["mean"]), tuple(data["std"]), data["input_size"][1:]

    def _create(self) -> Any:
        import timm

        name, overlay = self.settings["architecture"], self.settings["pretrained_cfg"]
        return timm.create_model(name, num_classes=0, pretrained_cfg_overlay=overlay, **self._options).eval()

    def load(self, weights: Mapping[str, Tensor]) -> None:
        self.body = build_with_weights(self._create, weights)
        self.measure()

    @torch.no_grad()
    def measure(self) -> None:
        """Set the stride, the sizes and the widths, by trying blank images."""
        maps = []
        if "dynamic_img_size" in self._options or not self.body.pretrained_cfg.get("fixed_input_size"):
            self.stride = self.body.feature_info[-1]["reduction"]
            for side in map(self.usable_size, SMALLEST_SIDES):
                with suppress(RuntimeError, AssertionError, ValueError):
                    maps, self.min_size = self._intermediates(torch.zeros(1, 3, side, side + self.stride)), side
                    break
        if not maps:
            self.fixed_shape = self._own_shape
            side, maps = self._own_shape[0], self._intermediates(torch.zeros(1, 3, *self._own_shape))
            self.stride = side // maps[-1].shape[2]
        self._stem = sum(3 * one.shape[2] > side for one in maps)
        self.widths = [one.shape[1] for one in maps[self._stem :]]

    def _intermediates(self, pixels: Tensor, indices: list[int] | None = None) -> list[Tensor]:
        return self.body.forward_intermediates(pixels, indices, norm=True, stop_early=True, intermediates_only=True)

    def layer_maps(self, pixels: Tensor, layers: tuple[int, ...]) -> list[Tensor]:
        """Always in float32, since some CNNs' features move far in 16 bits."""
        wanted = sorted(set(layers or [len(self.widths)]))
        maps = self._intermediates(pixels.contiguous(), [self._stem + layer - 1 for layer in wanted])
        return [_standardised(maps[wanted.index(layer)]) for layer in layers] or [maps[0].permute(0, 2, 3, 1)]

    def freeze(self, dtype: torch.dtype) -> None:
        super().freeze(dtype)
        use_onednn(self.body)

    def write(self, folder: Path) -> None:
        stated = {"input_size": (3, *self._own_shape), "mean": self.mean, "std": self.deviation}
        write_json(folder / CONFIG, self.settings | {"pretrained_cfg": stated})
        # Cloned, since safetensors refuses layers that share their weights.
        state = self.body.state_dict()
        save_file(
            {key: one.clone(memory_format=torch.contiguous_format) for key, one in state.items()}, folder / WEIGHTS
        )


class ResNet(TimmNetwork):
    def measure(self) -> None:
        self.widths = [stage["num_chs"] for stage in self.body.feature_info[1:]]

    def layer_maps(self, pixels: Tensor, layers: tuple[int, ...]) -> list[Tensor]:
        body, found = self.body, {}
        # The ReLU and the pooling commute, and in this order the ReLU has a quarter of the work.
        maps = body.act1(body.maxpool(body.bn1(body.conv1(pixels))))
        for layer in range(1, max(layers, default=4) + 1):
            with self.precision(pixels) if layer > 1 else nullcontext():
                maps = getattr(body, f"layer{layer}")(maps)
            if layer in layers:
                found[layer] = _standardised(maps)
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

    def _create(self) -> Any:
        body = super()._create()
        del body.pre_logits.fc2
        return body

    def measure(self) -> None:
        self.widths = [self.body.pre_logits.fc1.out_channels]

    def window(self, width: int, height: int) -> tuple[float, float]:
        return self.min_size / width, self.min_size / height

    def layer_maps(self, pixels: Tensor, layers: tuple[int, ...]) -> list[Tensor]:
        with self.precision(pixels):
            maps = self.body.pre_logits.fc1(self.body.features(pixels)).relu()
        return [_standardised(maps) for _ in layers] or [maps.permute(0, 2, 3, 1)]


def _standardised(maps: Tensor) -> Tensor:
    """[B, D, rows, columns] to [B, rows, columns, D], each region with a mean of 0 and a deviation of 1."""
    return functional.layer_norm(maps.permute(0, 2, 3, 1).float(), maps.shape[1:2])
