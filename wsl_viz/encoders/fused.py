"""Frozen layers as fused oneDNN operations, the ones that torch.compile chooses on an x86 processor.

Weights are packed ahead, and the ReLU and the residual are applied as a layer writes its output. PyTorch's own
float32 products go to MKL, which runs at half of oneDNN's rate on recent AMD processors. The features are those of the
plain layers, and no compiler is needed.
"""

from functools import cache, lru_cache, partial
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor, nn

KEPT_SHAPES = 8
USUAL_TOKENS = 1024  # only a hint for the weights' layout


def can_fuse(device: torch.device) -> bool:
    x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return device.type == "cpu" and x86 and torch.backends.mkldnn.is_available() and _agrees_with_plain_layers()


@cache
@torch.no_grad()
def _agrees_with_plain_layers() -> bool:
    """The operations are private to torch, so any release may drop or change them."""
    layer = nn.Conv2d(4, 4, 3, padding=1, device="meta")
    maps = torch.arange(144.0).sin().view(1, 6, 6, 4).permute(0, 3, 1, 2)
    layer.load_state_dict({"weight": maps.reshape(4, 4, 3, 3), "bias": torch.ones(4)}, assign=True)
    rows, ones = maps.reshape(12, 12), torch.ones(12)
    try:
        convolve, dense = FusedConvolution(layer), FusedLinear(rows, ones)
        found = convolve.add_to(convolve(maps, "none"), convolve(maps)), dense.add_to(rows, dense(rows))
    except Exception:
        return False
    expected = (
        (layer(maps) + layer(layer(maps).relu())).relu(),
        rows + (rows @ rows.T + 1) @ rows.T + 1,
    )
    return all(map(partial(torch.allclose, atol=1e-3), found, expected))


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`functional.linear` through oneDNN, with no gradient."""
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def use_onednn(module: nn.Module) -> None:
    """Send a frozen module's float32 linear layers to oneDNN, where it can run them."""
    for layer in module.modules():
        if type(layer) is nn.Linear and layer.weight.dtype == torch.float32 and can_fuse(layer.weight.device):
            layer.forward = partial(linear, weight=layer.weight, bias=layer.bias)  # type: ignore[method-assign]


class FusedLinear:
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.weight, self.bias = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), USUAL_TOKENS), bias

    def __call__(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight, self.bias)

    def add_to(self, residual: Tensor, inputs: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise.binary(inputs, residual, self.weight, self.bias, "add")


class FusedConvolution:
    def __init__(self, layer: nn.Conv2d) -> None:
        self.layer, self.geometry = layer, (layer.padding, layer.stride, layer.dilation, layer.groups)
        self._packed = lru_cache(KEPT_SHAPES)(self._pack)
        self._layouts: WeakValueDictionary[bytes, Tensor] = WeakValueDictionary()

    def __call__(self, maps: Tensor, activation: str = "relu") -> Tensor:
        return torch.ops.mkldnn._convolution_pointwise(maps, *self._arguments(maps), activation, [], "")

    def add_to(self, shortcut: Tensor, maps: Tensor) -> Tensor:
        """relu(shortcut + convolution(maps)), written over `shortcut`."""
        convolve = torch.ops.mkldnn._convolution_pointwise_.binary
        return convolve(shortcut, maps, *self._arguments(maps), "add", 1.0, "relu", [], "")

    def _arguments(self, maps: Tensor) -> tuple[object, ...]:
        return self._packed(maps.shape, torch.get_num_threads()), self.layer.bias, *self.geometry

    def _pack(self, shape: torch.Size, _threads: int) -> Tensor:
        """The best layout depends on the shape and the threads, and converting a wrong one takes longer than a pass.

        There are few layouts, so shapes share a copy where they can.
        """
        weight = torch.ops.mkldnn._reorder_convolution_weight(self.layer.weight, *self.geometry, shape)
        return self._layouts.setdefault(torch.ops.mkldnn._get_mkldnn_serialized_md(weight).numpy().tobytes(), weight)


class FusedBlock(nn.Module):
    """Stands in for timm's BasicBlock or Bottleneck, once batch norm is folded. It overwrites its input."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        *self.inner, self.last = (FusedConvolution(one) for one in block.children() if isinstance(one, nn.Conv2d))
        self.downsample = FusedConvolution(block.downsample[0]) if block.downsample else None

    def forward(self, maps: Tensor) -> Tensor:
        shortcut = self.downsample(maps, "none") if self.downsample else maps
        for convolution in self.inner:
            maps = convolution(maps)
        return self.last.add_to(shortcut, maps)
