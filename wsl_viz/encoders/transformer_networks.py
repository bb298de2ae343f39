"""The hub's DINOv2, ViT and SigLIP, run by transformers. Their position embeddings are resized to any grid."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel
from torch import Tensor, nn

from wsl_viz.encoders.network import IMAGENET, PREPROCESSOR, Deviation, Mean, Network, write_json
from wsl_viz.encoders.weights import check_type, checked_copy

# A config can also name code to fetch, so only these plain values are read from it.
FIELDS = (
    "hidden_act",
    "hidden_size",
    "image_size",
    "intermediate_size",
    "layer_norm_eps",
    "mlp_ratio",
    "num_attention_heads",
    "num_hidden_layers",
    "num_register_tokens",
    "patch_size",
    "qkv_bias",
    "use_mask_token",
    "use_swiglu_ffn",
)
MAX_BLOCKS, MAX_PARAMETERS, MIN_PATCH = 64, 2 * 10**9, 4
_HALVES = (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)
_RESIZING = {"interpolate_pos_encoding": True}


@dataclass(frozen=True)
class Family:
    model: str  # the class in transformers
    normalisation: tuple[Mean, Deviation]  # where a folder has no preprocessor_config.json
    norm: str = "layernorm"
    # Keywords for the config, the model, its embeddings and each block.
    config: dict[str, Any] = field(default_factory=dict)
    building: dict[str, Any] = field(default_factory=dict)
    embedding: dict[str, Any] = field(default_factory=dict)
    block: dict[str, Any] = field(default_factory=dict)


_SIGLIP = Family(
    "SiglipVisionModel",
    _HALVES,
    "post_layernorm",
    config={"vision_use_head": False},
    embedding=_RESIZING,
    block={"attention_mask": None},
)
FAMILIES = {
    "dinov2": Family("Dinov2Model", IMAGENET),
    "dinov2_with_registers": Family("Dinov2WithRegistersModel", IMAGENET),
    "vit": Family("ViTModel", _HALVES, building={"add_pooling_layer": False}, embedding=_RESIZING),
    "siglip": _SIGLIP,  # also SigLIP 2 at a fixed size
    "siglip_vision_model": _SIGLIP,
}


class _Preprocessor(BaseModel):
    do_normalize: bool = True
    image_mean: Mean | None = None
    image_std: Deviation | None = None


def stated_normalisation(preprocessor: dict[str, Any], usual: tuple[Mean, Deviation]) -> tuple[Mean, Deviation]:
    stated = _Preprocessor(**preprocessor)
    if not stated.do_normalize:
        return (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)
    return stated.image_mean or usual[0], stated.image_std or usual[1]


def from_state(blank: Any, weights: Mapping[str, Tensor], **options: Any) -> Any:
    """A model of transformers like `blank`, with these weights, under the names of any of its releases."""
    import transformers

    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    state = {key: tensor for key, tensor in weights.items() if key.endswith("_index") or tensor.dtype != torch.int64}
    for key, tensor in state.items():
        if not key.endswith("_index"):
            check_type(key, tensor)
    if sum(tensor.numel() for tensor in state.values()) < blank.num_parameters():
        raise ValueError("it has fewer weights than its config describes")
    model, report = type(blank).from_pretrained(
        None, config=blank.config, state_dict=state, dtype=torch.float32, output_loading_info=True, **options
    )
    if missing := [key for key in report["missing_keys"] if not key.endswith("num_batches_tracked")]:
        raise KeyError(min(missing))
    for key, parameter in model.named_parameters():
        parameter.data = checked_copy(key, parameter)
    return model


class TransformerNetwork(Network):
    def __init__(self, config: dict[str, Any], preprocessor: dict[str, Any]) -> None:
        import transformers

        super().__init__()
        self.family, vision = FAMILIES[config["model_type"]], config.get("vision_config", config)
        if vision.get("num_channels", 3) != 3:
            raise ValueError("it does not take RGB images")
        if vision.get("num_hidden_layers", 0) > MAX_BLOCKS:
            raise ValueError(f"it has more than {MAX_BLOCKS} blocks")
        model = getattr(transformers, self.family.model)
        own = model.config_class(**{key: vision[key] for key in FIELDS if key in vision}, **self.family.config)
        if own.patch_size < MIN_PATCH:
            raise ValueError(f"its patches are under {MIN_PATCH} px")
        with torch.device("meta"):
            self.body = model(own, **self.family.building)
        if self.body.num_parameters() > MAX_PARAMETERS:
            raise ValueError(f"it is larger than any that can be used, at over {MAX_PARAMETERS:,} parameters")
        self.stride, self.widths = own.patch_size, [own.hidden_size] * own.num_hidden_layers
        self.mean, self.deviation = stated_normalisation(preprocessor, self.family.normalisation)

    def load(self, weights: Mapping[str, Tensor]) -> None:
        prefix = f"{self.body.base_model_prefix}."  # leaves out a classifier, or a text side
        keys = [key for key in weights if key.startswith(prefix)] or list(weights)
        self.body = from_state(self.body, {key: weights[key] for key in keys}, **self.family.building)
        for key, parameter in self.body.named_parameters():
            parameter.requires_grad_("mask_token" not in key)  # never used, and DDP waits for every gradient

    def layer_maps(self, pixels: Tensor, layers: tuple[int, ...]) -> list[Tensor]:
        tower = getattr(self.body, "vision_model", self.body)
        blocks = next(part for part in tower.modules() if isinstance(part, nn.ModuleList))
        rows, columns = (side // self.stride for side in pixels.shape[2:])
        layers, found = layers or (len(blocks),), {}
        with self.precision(pixels):
            tokens = tower.embeddings(pixels, **self.family.embedding)
            for layer in range(1, max(layers) + 1):
                tokens = blocks[layer - 1](tokens, **self.family.block)
                if layer in layers:  # class tokens and registers come first
                    found[layer] = getattr(tower, self.family.norm)(tokens[:, -rows * columns :])
        return [found[layer].unflatten(1, (rows, columns)) for layer in layers]

    def freeze(self, dtype: torch.dtype) -> None:
        super().freeze(dtype)
        self.linear_layers_to(dtype)

    def write(self, folder: Path) -> None:
        self.body.save_pretrained(folder)
        write_json(folder / PREPROCESSOR, {"image_mean": self.mean, "image_std": self.deviation})
