"""A model in memory: an encoder and a head for each scale. Immutable, and shared by every caller."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from pydantic import ValidationError
from torch import Tensor

from wsl_viz.encoders.backbone import Backbone
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.hub import canonical_name
from wsl_viz.errors import WslVizError
from wsl_viz.models.config import ModelConfig, Scale, first_fault
from wsl_viz.models.head import Head
from wsl_viz.models.seen import SeenImages
from wsl_viz.progress import SILENT, Progress

# The fields that a Scale stores for its encoder, under the same names.
ENCODER_FIELDS = ("size", "keep_aspect", "layers", "region_scale", "crops", "rounded", "imagenet_colours")


class Fusion(NamedTuple):
    """A linear layer on the scores of all scales."""

    weight: Tensor  # [C, scales * C]
    bias: Tensor  # [C]

    def __call__(self, scores: Tensor) -> Tensor:
        return torch.nn.functional.linear(scores, self.weight, self.bias)


@dataclass(frozen=True, eq=False)
class Model:
    """`Model.of` makes one, `save_model` stores it, and `load_model` brings it back."""

    config: ModelConfig = field(repr=False)
    encoders: tuple[Encoder, ...] = field(repr=False)
    heads: tuple[Head, ...] = field(repr=False)
    fusion: Fusion | None = field(default=None, repr=False)
    seen: SeenImages | None = field(default=None, repr=False)
    patches: Mapping[str, bytes] = field(default_factory=dict, repr=False)  # JPEG sheets, until they are in `folder`
    folder: Path | None = None

    @classmethod
    def of(
        cls, encoder: Encoder | Sequence[Encoder], head: Head | Sequence[Head], classes: Sequence[str], **facts: Any
    ) -> Self:
        """A model from an encoder, a head on its encodings, and the name of each of the head's classes.

        facts: fields of the model's config.json, such as `description`.
        """
        encoders = (encoder,) if isinstance(encoder, Encoder) else tuple(encoder)
        heads = (head,) if isinstance(head, Head) else tuple(head)
        if len(classes) != len(heads[0].weight):
            raise WslVizError(f"The head has {len(heads[0].weight)} classes, and {len(classes)} names were given.")
        scales = [
            Scale(pooling=head.pooling, **{name: getattr(encoder, name) for name in ENCODER_FIELDS})
            for encoder, head in zip(encoders, heads, strict=True)
        ]
        known = {
            "method": "A linear head",
            "backbone": canonical_name(encoders[0].backbone),
            "backbone_sha256": encoders[0].load().weights_digest,
            "multi_label": heads[0].multi_label,
            "layer_maps": heads[0].weight.shape[1],
            "pool_first": heads[0].pool_first,
        }
        try:
            return cls(ModelConfig(scales=tuple(scales), classes=tuple(classes), **known | facts), encoders, heads)
        except ValidationError as error:
            raise WslVizError(f"Cannot make this model: {first_fault(error)}.") from error

    @property
    def name(self) -> str:
        return "unsaved" if self.folder is None else self.folder.name

    @property
    def classes(self) -> tuple[str, ...]:
        return self.config.classes

    @property
    def device(self) -> str | None:
        return self.encoders[0].device

    @property
    def fast(self) -> bool:
        return self.encoders[0].fast

    def encoding_with(self, **changes: Any) -> Self:
        """The same model with fields of its encoders changed, such as `device`."""
        return replace(self, encoders=tuple(replace(encoder, **changes) for encoder in self.encoders))

    @cached_property
    def _labels(self) -> dict[str, int]:
        return {name: label for label, name in enumerate(self.classes)}

    def label(self, name: str | int) -> int:
        """A class's index, given its name or its index."""
        label = self._labels.get(name, -1) if isinstance(name, str) else int(name)
        if not 0 <= label < len(self.classes):
            raise WslVizError(f"The model {self.name} has no class {name!r}.")
        return label

    def backbone(self, progress: Progress = SILENT) -> Backbone:
        """The backbone, downloaded if need be, loaded, and held against the heads."""
        backbone, place = self.encoders[0].load(progress), self.folder or "The model"
        for encoder, head in zip(self.encoders, self.heads, strict=True):
            if head.weight.shape[-1] != backbone.network.width(encoder.layers):
                raise WslVizError(f"{place}: the model's weights do not fit its backbone, {self.config.backbone}.")
            if not encoder.keep_aspect and encoder.size < backbone.network.min_size:
                raise WslVizError(f"{place}: its backbone needs a size of {backbone.network.min_size} px or more.")
        return backbone

    def own_scores(self, encodings: Sequence[Encoding]) -> Tensor:
        """The model's verdict [C] from each scale's encoding, fused if there are several."""
        scores = torch.cat([head.scores(encoding) for head, encoding in zip(self.heads, encodings, strict=True)])
        return scores if self.fusion is None else self.fusion(scores)

    def probabilities(self, scores: Tensor) -> Tensor:
        return scores.sigmoid() if self.config.multi_label else scores.softmax(dim=-1)

    def patch_sheet(self, scale: int, label: int) -> bytes | None:
        """A JPEG with a row of training patches for each of a class's prototypes, if the model keeps them."""
        name = patch_name(scale, label)
        if self.folder is not None and (sheet := self.folder / name).is_file():
            return sheet.read_bytes()
        return self.patches.get(name)


def patch_name(scale: int, label: int) -> str:
    return f"patches/{scale}-{label}.jpg"
