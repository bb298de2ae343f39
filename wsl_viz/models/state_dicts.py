"""Telling from a state dict's names and shapes which classifier it is."""

import math
import re
from collections.abc import Iterable
from typing import Any

import torch

from wsl_viz.encoders.classifiers.folders import TORCHVISION, build_classifier
from wsl_viz.encoders.timm_networks import RESNETS
from wsl_viz.errors import WslVizError
from wsl_viz.models.checkpoints import Weights

Config = dict[str, Any]

_DENSENETS = "densenet121", "densenet161", "densenet169", "densenet201"
_EFFICIENTNETS = tuple(f"efficientnet_b{size}" for size in range(5))
_MOBILENETS = "mobilenet_v3_small", "mobilenet_v3_large", "mobilenet_v2"
_VGGS = tuple(f"vgg{depth}{norm}" for depth in (16, 19, 11, 13) for norm in ("", "_bn"))
SHARED = *RESNETS, "resnext50_32x4d", "wide_resnet50_2", *_DENSENETS  # timm and torchvision name their layers alike
# The usual architectures, by a weight that they have, since trying one takes a tenth of a second.
_OF_TIMM = {
    "layer1.0.conv1.weight": (*RESNETS, "resnext50_32x4d", "wide_resnet50_2", "resnet50d"),
    "features.conv0.weight": _DENSENETS,
    "conv_stem.weight": (*_EFFICIENTNETS, "mobilenetv2_100", "mobilenetv3_small_100", "mobilenetv3_large_100"),
    "stages.0.blocks.0.conv_dw.weight": tuple(f"convnext_{size}" for size in ("tiny", "small", "base", "nano", "atto")),
    "blocks.0.attn.qkv.weight": tuple(f"vit_{size}_patch16_224" for size in ("base", "small", "tiny", "large")),
    "patch_embed.norm.weight": tuple(f"swin_{size}_patch4_window7_224" for size in ("tiny", "small", "base")),
    "pre_logits.fc1.weight": _VGGS,
}
_OF_TORCHVISION = {
    "features.0.0.weight": (*_MOBILENETS, *_EFFICIENTNETS, "efficientnet_v2_s", "convnext_tiny", "swin_t"),
    "features.0.weight": (*_VGGS, "alexnet", "squeezenet1_0", "squeezenet1_1"),
    "conv_proj.weight": ("vit_b_16", "vit_b_32"),
    "stage2.0.branch1.0.weight": ("shufflenet_v2_x1_0",),
}
_BASIC = {"model_type": "resnet", "layer_type": "basic", "hidden_sizes": [64, 128, 256, 512]}
_OF_TRANSFORMERS: tuple[Config, ...] = (
    *(
        {"model_type": "vit", "hidden_size": 64 * heads, "num_attention_heads": heads, "intermediate_size": 256 * heads}
        for heads in (12, 6, 3)
    ),
    *({"model_type": "resnet", "depths": [3, 4, blocks, 3]} for blocks in (6, 23)),
    *(_BASIC | {"depths": depths} for depths in ([2, 2, 2, 2], [3, 4, 6, 3])),
    *({"model_type": kind} for kind in ("convnext", "swin")),
)
_LUMA = 0.299, 0.587, 0.114  # ITU-R BT.601, as in Pillow's and torchvision's conversion to grey
_NOT_THE_NETWORKS = re.compile(r"num_batches_tracked$|^(criterion|loss)\w*\.")


def as_rgb(weights: Weights, needed: Weights) -> tuple[Weights, bool]:
    """The weights for an RGB input, and whether they were for a grey one.

    A first convolution of one channel is spread over three by the luma weights, so it still sees the grey image.
    """
    stem = next((key for key, one in needed.items() if one.ndim == 4 and one.shape[1] == 3), "")
    key = min((key for key in weights if f".{key}".endswith(f".{stem}")), key=len, default=None)
    if key is None or weights[key].ndim != 4 or weights[key].shape[1] != 1:
        return weights, False
    return weights | {key: weights[key].float() * torch.tensor(_LUMA).view(1, 3, 1, 1)}, True


def blank_state(config: Config) -> Weights:
    """The names and shapes that a config describes, with no memory behind them."""
    with torch.device("meta"):
        return {
            key: one for key, one in build_classifier(config).state_dict().items() if not _NOT_THE_NETWORKS.search(key)
        }


def usual_architectures(weights: Weights) -> list[Config]:
    """The configs of the common architectures that these weights might belong to."""
    return [*_OF_TRANSFORMERS] + [
        {"architecture": library + name}
        for library, families in (("", _OF_TIMM), (TORCHVISION, _OF_TORCHVISION))
        for sign, names in families.items()
        if any(key.endswith(sign) for key in weights)
        for name in names
    ]


def recognise(weights: Weights, candidates: Iterable[Config]) -> tuple[Config, Weights, bool] | None:
    """The first config that the weights fit, the weights under its names, and whether the network is a grey one."""
    weights = {key: tensor for key, tensor in weights.items() if not _NOT_THE_NETWORKS.search(key)}
    fits = ((_fit_by_name if "architecture" in config else _fit_by_shape)(weights, config) for config in candidates)
    return next(filter(None, fits), None)


def _fit_by_name(weights: Weights, config: Config) -> tuple[Config, Weights, bool] | None:
    """The network may lie inside a wrapper, and its last layer may have been replaced under any name."""
    weights, grey = as_rgb(weights, state := blank_state(config))
    needed = {key: one.shape for key, one in state.items()}
    head = [key for key, shape in needed.items() if len(shape) > 1][-1].removesuffix("weight")
    body = {key: shape for key, shape in needed.items() if key not in (f"{head}weight", f"{head}bias")}
    first = next(iter(body))
    prefix = min((key for key in weights if f".{key}".endswith(f".{first}")), key=len, default="").removesuffix(first)
    if any(prefix + key not in weights or weights[prefix + key].shape != shape for key, shape in body.items()):
        return None
    rest = [one for key, one in weights.items() if not (key.startswith(prefix) and key.removeprefix(prefix) in body)]
    matrices = [one for one in rest if one.ndim > 1]
    if not matrices or any(one.shape[2:].numel() > 1 or one.ndim > len(needed[f"{head}weight"]) for one in matrices):
        return None  # no head at all, or more blocks: a deeper network of the same family
    weight, biases = matrices[0], [one for one in rest if one.ndim <= 1]
    if len(matrices) > 1 or len(biases) > 1 or weight.shape[1:] != needed[f"{head}weight"][1:]:
        if len(matrices) > 4:
            return None
        raise WslVizError(
            f"it is a {config['architecture']} with layers of its own, and weights do not say what runs between them. "
            "Build the network in Python, and call wsl_viz.explain(image, network)."
        )
    own = {f"{head}weight": weight, f"{head}bias": biases[0] if biases else torch.zeros(len(weight))}
    return config | {"num_classes": len(weight)}, {key: weights[prefix + key] for key in body} | own, grey


def _fit_by_shape(weights: Weights, config: Config) -> tuple[Config, Weights, bool] | None:
    """transformers renames layers between its releases, and converts the names itself as it loads."""
    starts = (re.match(rf"(.*?)\b{re.escape(config['model_type'])}\.", key) for key in weights)
    if not (start := next(filter(None, starts), None)):
        return None
    own = {key.removeprefix(start[1]): tensor for key, tensor in weights.items()}
    heads = [tensor for key, tensor in own.items() if key.startswith("classifier.") and tensor.ndim == 2]
    if len(heads) != 1:
        return None
    if len(config.get("id2label", ())) != len(heads[0]):
        config = {key: value for key, value in config.items() if key not in ("id2label", "label2id")}
        config["num_labels"] = len(heads[0])
    own, grey = as_rgb(own, needed := blank_state(config))
    return (config, own, grey) if _matrices(needed) == _matrices(own) else None


def _matrices(weights: Weights) -> list[int]:
    return sorted(math.prod(one.shape) for one in weights.values() if one.ndim > 1 and one.is_floating_point())
