"""A model as one nn.Module, with its resizing inside."""

from dataclasses import fields, is_dataclass, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from wsl_viz.encoders.classifiers.classifier import Classifier
from wsl_viz.encoders.classifiers.standing import StandingClassifier
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.resizing import Resizing, resized
from wsl_viz.errors import WslVizError
from wsl_viz.grid import Grid
from wsl_viz.models.model import Model
from wsl_viz.pooling.functional import pool


class Outputs(NamedTuple):
    scores: Tensor  # [C]
    probabilities: Tensor  # [C]
    maps: Tensor  # [C, rows, columns]


class ModelModule(nn.Module):
    """An RGB image [H, W, 3] of bytes, or of floats from 0 to 255, to Outputs. It shares no weights with the model."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        if any(encoder.crops and encoder.region_scale for encoder in model.encoders):
            raise WslVizError(f"{model.name} runs its backbone on each window apart, so it cannot be exported.")
        self.classes, self.config, self.encoders = model.classes, model.config, model.encoders
        backbone = model.backbone()
        self.network: Any
        if isinstance(own := backbone.network, Classifier):
            self.network = StandingClassifier(own)
            self.resizings = [self.network.resizing]
        else:
            self.network = backbone.unfrozen()
            self.resizings = [_resizing(encoder) for encoder in model.encoders]
        bare = (replace(head, projection=None, prototypes=None, segmenter=None, familiar=None) for head in model.heads)
        self.heads = nn.ModuleList(map(_Held, bare))
        self.fusion = None
        if model.fusion is not None:
            self.fusion = nn.Linear(*model.fusion.weight.shape[::-1])
            self.fusion.load_state_dict(model.fusion._asdict())
        self.eval().requires_grad_(False)

    def forward(self, image: Any) -> Outputs:
        return self.from_resized(*self.resize(image))

    def resize(self, image: Any) -> list[Tensor]:
        """The image as each scale sees it."""
        image = image if isinstance(image, Tensor) else torch.tensor(image)
        if image.ndim != 3 or image.shape[2] != 3:
            raise WslVizError(f"The module takes one RGB image [height, width, 3], not {list(image.shape)}.")
        return [
            resized(image, *encoder.input_size(image.shape[1], len(image))[::-1], resizing.filter)
            if resizing.stride
            else resizing.fixed(image)
            for encoder, resizing in zip(self.encoders, self.resizings, strict=True)
        ]

    def from_resized(self, *images: Tensor) -> Outputs:
        scores, maps = [], []
        for encoder, held, pixels in zip(self.encoders, self.heads, images, strict=True):
            features = self.network(pixels[None].contiguous(), encoder.layers)[0]
            encoding = Encoding(features, Grid(features.shape[0], features.shape[1], 1, 1))
            encoding, head = encoding if encoder.classifier else encoder.finish(encoding), held()
            flat = head.region_scores(encoding.regions)
            scores.append(head.scores(encoding) if head.pool_first else pool(flat, head.pooling))
            maps.append(flat.unflatten(1, encoding.grid.shape))
        whole = scores[0] if self.fusion is None else self.fusion(torch.cat(scores))
        chances = whole.sigmoid() if self.config.multi_label else whole.softmax(dim=0)
        return Outputs(whole, chances, maps[self.config.default_scale])


def _resizing(encoder: Encoder) -> Resizing:
    network = encoder.load().network
    if not encoder.keep_aspect or network.fixed_shape:
        return Resizing(*encoder.input_size(1, 1), network.mean, network.deviation)
    shape: dict[str, Any] = {"stride": network.stride, "least": network.usable_size(1)}
    return Resizing(encoder.size, encoder.size, network.mean, network.deviation, "bicubic", **shape, zoom=encoder.zoom)


class _Held(nn.Module):
    """A frozen dataclass whose tensors are buffers, so that they move and are saved with the module."""

    def __init__(self, value: Any) -> None:
        super().__init__()
        self.value = value
        for name, part in ((field.name, getattr(value, field.name)) for field in fields(value)):
            if isinstance(part, Tensor):
                self.register_buffer(name, part.detach().clone())
            elif is_dataclass(part):
                self.add_module(name, _Held(part))

    def forward(self) -> Any:
        inner = {name: part() for name, part in self.named_children()}
        return replace(self.value, **dict(self.named_buffers(recurse=False)), **inner)
