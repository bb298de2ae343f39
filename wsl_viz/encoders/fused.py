"""A frozen ResNet's blocks as fused oneDNN operations, the ones that torch.compile chooses on an x86 processor.

Weights are packed ahead, and the ReLU and the shortcut are applied as a convolution writes its output. The features are
those of the plain layers, and no compiler is needed.
"""

from typing import Any

import torch
from torch import Tensor, nn


def can_fuse(device: torch.device) -> bool:
    x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return device.type == "cpu" and x86 and torch.backends.mkldnn.is_available()


class FusedConvolution:
    def __init__(self, layer: nn.Conv2d) -> None:
        self.layer, self.geometry = layer, (layer.padding, layer.stride, layer.dilation, layer.groups)
        self._packed: tuple[object, Tensor] = None, layer.weight

    def __call__(self, maps: Tensor, activation: str = "relu") -> Tensor:
        return torch.ops.mkldnn._convolution_pointwise(maps, *self._arguments(maps), activation, [], "")

    def add_to(self, shortcut: Tensor, maps: Tensor) -> Tensor:
        """relu(shortcut + convolution(maps)), written over `shortcut`."""
        convolve = torch.ops.mkldnn._convolution_pointwise_.binary
        return convolve(shortcut, maps, *self._arguments(maps), "add", 1.0, "relu", [], "")

    def _arguments(self, maps: Tensor) -> tuple[object, ...]:
        """The best packing depends on the shape and the threads. Converting a wrong one takes longer than a pass."""
        wanted, (suits, weight) = (maps.shape, torch.get_num_threads()), self._packed
        if suits != wanted:
            weight = torch.ops.mkldnn._reorder_convolution_weight(self.layer.weight, *self.geometry, maps.shape)
            self._packed = wanted, weight
        return weight, self.layer.bias, *self.geometry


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
