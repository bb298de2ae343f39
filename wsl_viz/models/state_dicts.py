"""Reading a checkpoint, and telling from its tensors' names and shapes which classifier it is."""

import io
import math
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load
from torch import Tensor

from wsl_viz.encoders.classifiers.folders import TORCHVISION, blank
from wsl_viz.encoders.timm_networks import RESNETS
from wsl_viz.errors import WslVizError
from wsl_viz.models.archive import MAX_MODEL_BYTES, check_packing

Weights = dict[str, Tensor]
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
_NOT_THE_NETWORKS = re.compile(r"num_batches_tracked$|^(criterion|loss)\w*\.")


def read_weights(content: bytes, source: str) -> Weights:
    """The state dict in a safetensors file, or in a PyTorch file under any key. Nothing in it is run."""
    if zipfile.is_zipfile(io.BytesIO(content)):
        check_packing(zipfile.ZipFile(io.BytesIO(content)), source)
    try:
        # A safetensors file is eight bytes of length, then JSON.
        found = load(content) if content[8:9] == b"{" else torch.load(io.BytesIO(content), "cpu", weights_only=True)
        named = [found[key] for key in ("state_dict", "model", "model_state_dict") if isinstance(found.get(key), dict)]
        weights = max(map(_tensors, named or [found, *found.values()]), key=len)
    except Exception as error:  # torch raises whatever its zip and pickle readers do
        raise WslVizError(
            f"{source}: not a model's zip, or a checkpoint that holds weights and nothing to run. For a network that "
            "was saved whole, save its state_dict() instead."
        ) from error
    if 4 * sum(tensor.numel() for tensor in weights.values()) > MAX_MODEL_BYTES:
        raise WslVizError(f"{source}: its weights are past the limit of {MAX_MODEL_BYTES >> 30} GB for a model.")
    return weights


def _tensors(entry: object) -> Weights:
    pairs = entry.items() if isinstance(entry, dict) else ()
    return {re.sub(r"^(module\.|_orig_mod\.)+", "", str(key)): one for key, one in pairs if isinstance(one, Tensor)}


def usual_architectures(weights: Weights) -> list[Config]:
    """Those that these weights might be of."""
    return [*_OF_TRANSFORMERS] + [
        {"architecture": library + name}
        for library, families in (("", _OF_TIMM), (TORCHVISION, _OF_TORCHVISION))
        for sign, names in families.items()
        if any(key.endswith(sign) for key in weights)
        for name in names
    ]


def recognise(weights: Weights, candidates: Iterable[Config]) -> tuple[Config, Weights] | None:
    """The first config that the weights fit, with its count of classes, and the weights under its names."""
    weights = {key: tensor for key, tensor in weights.items() if not _NOT_THE_NETWORKS.search(key)}
    fits = ((_fit_by_name if "architecture" in config else _fit_by_shape)(weights, config) for config in candidates)
    return next(filter(None, fits), None)


def _fit_by_name(weights: Weights, config: Config) -> tuple[Config, Weights] | None:
    """The network may lie inside a wrapper, and its last layer may have been replaced under any name."""
    with torch.device("meta"):
        needed = {
            key: one.shape for key, one in blank(config).state_dict().items() if not _NOT_THE_NETWORKS.search(key)
        }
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
    return config | {"num_classes": len(weight)}, {key: weights[prefix + key] for key in body} | own


def _fit_by_shape(weights: Weights, config: Config) -> tuple[Config, Weights] | None:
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
    with torch.device("meta"):
        needed = blank(config).state_dict()
    return (config, own) if _matrices(needed) == _matrices(own) else None


def _matrices(weights: Weights) -> list[int]:
    return sorted(math.prod(one.shape) for one in weights.values() if one.ndim > 1 and one.is_floating_point())


def weights_in(folder: Path) -> Weights:
    """From the one file of weights that a folder holds."""
    for name in ("model.safetensors", "pytorch_model.bin"):
        if (folder / name).is_file():
            return read_weights((folder / name).read_bytes(), str(folder / name))
    raise WslVizError(f"{folder}: the folder has no model.safetensors and no pytorch_model.bin.")
