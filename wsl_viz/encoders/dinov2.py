"""DINOv2, reimplemented: importing transformers takes longer than all the rest of a first result.

Modules are named as in the hub's files, so transformers reads what is saved here. A test checks that the two agree.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import BaseModel, Field
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

from wsl_viz.encoders import fused
from wsl_viz.encoders.network import CONFIG, IMAGENET, PREPROCESSOR, WEIGHTS, Network, write_json
from wsl_viz.encoders.transformer_networks import MAX_BLOCKS, MIN_PATCH, stated_normalisation
from wsl_viz.encoders.weights import fitting_state

MAX_SCORES = 2**18  # attention scores computed at once, so that they stay in the processor's cache
# MKL uses AVX-512 only on Intel's processors, and SSE4a marks AMD's. Older releases of torch cannot tell.
_MKL_IS_SLOW = torch.backends.cpu.get_cpu_capability() == "AVX512" and bool(
    getattr(torch.cpu, "get_capabilities", dict[str, bool])().get("sse4a")
)
_DEFAULTS = {"dinov2": {}, "dinov2_with_registers": {"patch_size": 16, "num_register_tokens": 4}}


class _Config(BaseModel):
    """With transformers' defaults."""

    model_type: str
    hidden_size: int = 768
    num_hidden_layers: Annotated[int, Field(ge=1, le=MAX_BLOCKS)] = 12
    num_attention_heads: Annotated[int, Field(ge=1)] = 12
    mlp_ratio: int | float = 4
    layer_norm_eps: float = 1e-6
    image_size: int = 224
    patch_size: Annotated[int, Field(ge=MIN_PATCH)] = 14
    qkv_bias: bool = True
    num_register_tokens: Annotated[int, Field(ge=0)] = 0


def is_plain_dinov2(config: dict[str, Any]) -> bool:
    usual = {"hidden_act": "gelu", "use_swiglu_ffn": False, "num_channels": 3}
    return config.get("model_type") in _DEFAULTS and all(config.get(key, one) == one for key, one in usual.items())


class Dinov2(Network):
    def __init__(self, config: dict[str, Any], preprocessor: dict[str, Any]) -> None:
        super().__init__()
        self.config = own = _Config.model_validate(_DEFAULTS[config["model_type"]] | config)
        self.stride, self.widths = own.patch_size, [own.hidden_size] * own.num_hidden_layers
        self.mean, self.deviation = stated_normalisation(preprocessor, IMAGENET)
        with torch.device("meta"):
            blocks = nn.ModuleList(_Block(own) for _ in self.widths)
            norm = nn.LayerNorm(own.hidden_size, own.layer_norm_eps)
            self.body = _named(embeddings=_Embeddings(own), encoder=_named(layer=blocks), layernorm=norm)

    def load(self, weights: Mapping[str, Tensor]) -> None:
        own = {key.removeprefix(f"{self.config.model_type}."): tensor for key, tensor in weights.items()}
        self.body.load_state_dict(fitting_state(self.body, own), assign=True)

    def layer_maps(self, pixels: Tensor, layers: tuple[int, ...]) -> list[Tensor]:
        layers, found = layers or (len(self.widths),), {}
        with self.precision(pixels):
            tokens = self.body.embeddings(pixels)
            for layer, block in enumerate(self.body.encoder.layer[: max(layers)], 1):
                tokens = block(tokens)
                if layer in layers:
                    found[layer] = self.body.layernorm(tokens[:, 1 + self.config.num_register_tokens :])
        return [found[layer].unflatten(1, [side // self.stride for side in pixels.shape[2:]]) for layer in layers]

    def freeze(self, dtype: torch.dtype) -> None:
        super().freeze(dtype)
        if dtype == torch.float32 and fused.can_fuse(self.body.layernorm.weight.device):
            self.body.encoder.layer = nn.ModuleList(map(_FusedBlock, self.body.encoder.layer))
        self.linear_layers_to(dtype)

    def write(self, folder: Path) -> None:
        write_json(folder / CONFIG, {"use_mask_token": False, **self.config.model_dump()})
        write_json(folder / PREPROCESSOR, {"image_mean": self.mean, "image_std": self.deviation})
        save_file({key: one.contiguous() for key, one in self.body.state_dict().items()}, folder / WEIGHTS)


def _named(**parts: nn.Module) -> Any:
    return nn.ModuleDict(parts)


class _Embeddings(nn.Module):
    def __init__(self, config: _Config) -> None:
        super().__init__()
        width, self.side = config.hidden_size, config.image_size // config.patch_size
        self.cls_token = nn.Parameter(torch.empty(1, 1, width))
        self.position_embeddings = nn.Parameter(torch.empty(1, 1 + self.side**2, width))
        registers = config.num_register_tokens
        self.register_tokens = nn.Parameter(torch.empty(1, registers, width)) if registers else None
        self.antialias = config.model_type != "dinov2"
        self.patch_embeddings = _named(projection=nn.Conv2d(3, width, config.patch_size, config.patch_size))

    def forward(self, pixels: Tensor) -> Tensor:
        patches = self.patch_embeddings.projection(pixels)
        places = self.position_embeddings[:, 1:].unflatten(1, (self.side, self.side)).permute(0, 3, 1, 2)
        patches = patches + functional.interpolate(places, patches.shape[2:], mode="bicubic", antialias=self.antialias)
        first = self.cls_token + self.position_embeddings[:, :1]
        first = first if self.register_tokens is None else torch.cat([first, self.register_tokens], dim=1)
        return torch.cat([first.expand(len(pixels), -1, -1), patches.flatten(2).transpose(1, 2)], dim=1)


class _Block(nn.Module):
    def __init__(self, config: _Config) -> None:
        super().__init__()
        width, inner = config.hidden_size, int(config.hidden_size * config.mlp_ratio)
        self.heads = config.num_attention_heads
        self.norm1, self.norm2 = (nn.LayerNorm(width, config.layer_norm_eps) for _ in range(2))
        self.layer_scale1, self.layer_scale2 = (nn.ParameterDict({"lambda1": torch.empty(width)}) for _ in range(2))
        projections = {name: nn.Linear(width, width, config.qkv_bias) for name in ("query", "key", "value")}
        self.attention = _named(attention=_named(**projections), output=_named(dense=nn.Linear(width, width)))
        self.mlp = _named(fc1=nn.Linear(width, inner), fc2=nn.Linear(inner, width))

    def forward(self, tokens: Tensor) -> Tensor:
        normed = self.norm1(tokens).to(self.mlp.fc1.weight.dtype)
        parts = (
            one(normed).unflatten(2, (self.heads, -1)).transpose(1, 2) for one in self.attention.attention.values()
        )
        by_head = normed.is_cpu and normed.dtype == torch.bfloat16
        attend = _attend_by_head if by_head else functional.scaled_dot_product_attention
        mixed = self.attention.output.dense(attend(*parts).transpose(1, 2).flatten(2))
        tokens = tokens + self.layer_scale1.lambda1 * mixed
        return tokens + self.layer_scale2.lambda1 * self.mlp.fc2(functional.gelu(self.mlp.fc1(self.norm2(tokens))))


class _FusedBlock(nn.Module):
    """A frozen `_Block` as four oneDNN products, with LayerScale folded into the weights."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.heads, self.norm1, self.norm2 = block.heads, block.norm1, block.norm2
        weights, biases = zip(*((one.weight, one.bias) for one in block.attention.attention.values()), strict=True)
        self.qkv = fused.FusedLinear(torch.cat(weights), None if biases[0] is None else torch.cat(biases))
        self.fc1 = fused.FusedLinear(block.mlp.fc1.weight, block.mlp.fc1.bias)
        self.dense, self.fc2 = (
            fused.FusedLinear(scale.lambda1[:, None] * layer.weight, scale.lambda1 * layer.bias)
            for layer, scale in (
                (block.attention.output.dense, block.layer_scale1),
                (block.mlp.fc2, block.layer_scale2),
            )
        )

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.qkv(self.norm1(tokens)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attend = _attend_by_head if _MKL_IS_SLOW else functional.scaled_dot_product_attention
        tokens = self.dense.add_to(tokens, attend(query, key, value).transpose(1, 2).flatten(2))
        return self.fc2.add_to(tokens, functional.gelu(self.fc1(self.norm2(tokens))))  # beats oneDNN's GELU


def _attend_by_head(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Attention over [B, heads, tokens, D] as plain oneDNN products.

    This is faster than torch's own kernel in bfloat16 on a CPU, and in float32 where MKL is slow.
    """
    product = fused.linear if query.dtype == torch.float32 else functional.linear
    # Softmax ignores what all keys share, and smaller scores lose less in 16 bits.
    query, key = query * query.shape[3] ** -0.5, key - key.mean(dim=2, keepdim=True)
    heads = zip(*(one.contiguous().flatten(0, 1) for one in (query, key, value.mT)), strict=True)
    mixed = [
        product(product(rows, keys).softmax(dim=1), values)
        for queries, keys, values in heads
        for rows in queries.tensor_split(1 + len(queries) ** 2 // MAX_SCORES)
    ]
    return torch.cat(mixed).view(query.shape)
