"""A loaded model: a head for each scale, over a backbone. Immutable, and shared by every caller."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from wsl_viz.encoders.backbone import Backbone, load_backbone, to_input
from wsl_viz.encoders.windows import crop_windows, pool_windows
from wsl_viz.errors import WslVizError
from wsl_viz.models.config import BUNDLED, ModelConfig, Scale
from wsl_viz.models.head import Head
from wsl_viz.progress import SILENT, Progress


@dataclass(frozen=True, eq=False)
class Model:
    folder: Path
    config: ModelConfig = field(repr=False)
    heads: tuple[Head, ...] = field(repr=False)
    fusion: tuple[Tensor, Tensor] | None = field(default=None, repr=False)  # weight [C, scales * C], bias [C]
    device: str | None = None
    fast: bool = False

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def classes(self) -> tuple[str, ...]:
        return self.config.classes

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
        name = str(self.folder / "backbone") if self.config.backbone == BUNDLED else self.config.backbone
        backbone = load_backbone(name, self.device, self.fast, progress)
        network = backbone.network
        if any(head.weight.shape[-1] != network.width() for head in self.heads):
            raise WslVizError(f"{self.folder}: the model's weights do not fit its backbone, {self.config.backbone}.")
        if any(scale.size < network.min_size for scale in self.config.scales):
            raise WslVizError(f"{self.folder}: the model's backbone needs a size of {network.min_size} px or more.")
        return backbone

    def features(self, images: Sequence[Image.Image], scale: Scale) -> Tensor:
        """The slow step: RGB images to region features [B, side, side, D]."""
        backbone = self.backbone()
        if scale.region_scale is not None and scale.crops:
            return torch.stack([crop_windows(backbone, image, scale.size, scale.region_scale) for image in images])
        features = backbone.features([to_input(image, (scale.size, scale.size)) for image in images])
        if scale.region_scale is None:
            return features
        return torch.stack([pool_windows(one, scale.region_scale) for one in features])

    def own_scores(self, features: Sequence[Tensor]) -> Tensor:
        """The model's verdict [..., C] from each scale's features [..., side, side, D], fused if there are several."""
        scores = [
            head.scores(one.flatten(-3, -2), scale.pooling, self.config.pool_first)
            for head, scale, one in zip(self.heads, self.config.scales, features, strict=True)
        ]
        return scores[0] if self.fusion is None else torch.nn.functional.linear(torch.cat(scores, -1), *self.fusion)

    def probabilities(self, scores: Tensor) -> Tensor:
        return scores.sigmoid() if self.config.multi_label else scores.softmax(dim=-1)
