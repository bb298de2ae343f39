"""A model as one nn.Module, with its resizing inside."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass, replace
from itertools import product
from typing import Any, cast

import torch
from torch import Tensor, nn

from wsl_viz.encoders.classifiers.classifier import Classifier
from wsl_viz.encoders.classifiers.static import StaticClassifier
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.resize import Resizing
from wsl_viz.encoders.tiles import Tiling, blend_weights
from wsl_viz.errors import WslVizError
from wsl_viz.grid import Grid
from wsl_viz.models.prediction import NumberOutputs, Outputs, Predictor


class ModelModule(nn.Module):
    """An RGB image [H, W, 3] of bytes, or of floats from 0 to 255, to Outputs. It shares no weights with the model."""

    def __init__(self, encoders: Sequence[Encoder], predictor: Predictor) -> None:
        super().__init__()
        self.classes, self.encoders, backbone = predictor.names[:-1], encoders, encoders[0].load()
        self.network: Any
        if isinstance(own := backbone.network, Classifier):
            self.network = StaticClassifier(own)
            self.resizings = [self.network.resizing]
        else:
            self.network = backbone.unfrozen()
            self.resizings = [encoder.resizing for encoder in encoders]
        self.predictor = _Buffers(predictor)
        self.eval().requires_grad_(False)

    def forward(self, image: Any) -> Outputs | NumberOutputs:
        if not isinstance(image, Tensor):
            image = torch.tensor(image, device=next(self.predictor.buffers()).device)
        if image.ndim != 3 or image.shape[2] != 3:
            raise WslVizError(f"The module takes one RGB image [height, width, 3], not {list(image.shape)}.")
        features, tile_regions = zip(*(self.encode(image, scale) for scale in range(len(self.encoders))), strict=True)
        return self.predict(self.bags(features, tile_regions))

    def encode(self, image: Tensor, scale: int) -> tuple[Tensor, int | None]:
        """The backbone's features [rows, columns, D] and, if the image is read in tiles, the regions of one."""
        encoder, (height, width) = self.encoders[scale], image.shape[:2]
        if encoder.needs_tiles(width, height) and (tiling := encoder.tiling):
            return self._in_tiles(image, scale, tiling), tiling.grid(width, height).tile_regions
        return self.features(self.resizings[scale](image), scale), None

    def features(self, pixels: Tensor, scale: int) -> Tensor:
        return self.network(pixels[None].contiguous(), self.encoders[scale].layers)[0]

    def bags(self, features: Sequence[Tensor], tile_regions: Sequence[int | None]) -> list[Encoding]:
        bags = []
        for encoder, one, tile in zip(self.encoders, features, tile_regions, strict=True):
            encoding = Encoding(one, Grid(one.shape[0], one.shape[1], 1, 1, tile_regions=tile))
            bags.append(encoding if encoder.classifier else encoder.finish(encoding))
        return bags

    def predict(self, bags: Sequence[Encoding]) -> Outputs | NumberOutputs:
        return self.predictor()(bags).outputs

    def _in_tiles(self, image: Tensor, scale: int, tiling: Tiling) -> Tensor:
        (rows, columns), stride = tiling.grid(image.shape[1], len(image)).shape, tiling.stride
        pixels, blended = Resizing(rows * stride, columns * stride)(image), None
        shares = (blend_weights(regions, tiling.side // stride).items() for regions in (rows, columns))
        for (top, down), (left, across) in product(*shares):
            bottom, right = top + len(down), left + len(across)
            tile = self.features(pixels[top * stride : bottom * stride, left * stride : right * stride], scale)
            blended = tile.new_zeros(rows, columns, tile.shape[-1]) if blended is None else blended
            blended[top:bottom, left:right] += tile * (down[:, None] * across).to(tile)[..., None]
        return cast(Tensor, blended)


class _Buffers(nn.Module):
    """A frozen dataclass or a tuple whose tensors are buffers, so that they move and are saved with the module."""

    def __init__(self, value: Any) -> None:
        super().__init__()
        self.value = value
        if isinstance(value, tuple):
            parts: dict[Any, Any] = dict(enumerate(value))
        else:
            parts = {one.name: getattr(value, one.name) for one in fields(value)}
        for name, part in parts.items():
            if isinstance(part, Tensor):
                self.register_buffer(name, part.detach().clone())
            elif is_dataclass(type(part)) or (isinstance(part, tuple) and all(map(is_dataclass, part))):
                self.add_module(str(name), _Buffers(part))

    def forward(self) -> Any:
        inner = {name: part() for name, part in self.named_children()}
        if isinstance(self.value, tuple):
            return tuple(inner.values())
        return replace(self.value, **dict(self.named_buffers(recurse=False)), **inner)
