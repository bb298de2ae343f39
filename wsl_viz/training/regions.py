"""Where training and evaluation get their region features from."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from wsl_viz.data.images import read_photo
from wsl_viz.encoders.backbone import Backbone
from wsl_viz.encoders.cache import CachedFeatures
from wsl_viz.encoders.windows import crop_windows, pool_windows
from wsl_viz.models.config import Scale
from wsl_viz.progress import SILENT, Progress


class Regions:
    """The regions of some images at one scale. `regions[i]` is float32 [side, side, D]."""

    def __init__(self, paths: Sequence[Path], backbone: Backbone, scale: Scale, progress: Progress = SILENT) -> None:
        self.scale = scale
        self.cache = (
            _CachedCrops(paths, backbone, scale, progress)
            if scale.crops
            else CachedFeatures(paths, backbone, scale.size, progress)
        )

    @property
    def region_scale(self) -> float | None:
        """A region's side as a share of the image's, or None where the regions tile it."""
        window = self.cache.backbone.network.window(self.scale.size, self.scale.size)
        return self.scale.region_scale or (window[0] if window else None)

    def __getitem__(self, index: int) -> Tensor:
        features = self.cache[index].float()
        if self.scale.region_scale is None or self.scale.crops:
            return features
        return pool_windows(features, self.scale.region_scale)

    def batch(self, indices: Sequence[int]) -> Tensor:
        """[B, regions, D]."""
        first = self[indices[0]]
        batch = torch.empty(len(indices), *first.shape)
        tiles = self.scale.region_scale is None
        for row, index in zip(batch, indices, strict=True):
            row.copy_(self.cache[index] if tiles else self[index])  # converts as it copies
        return batch.flatten(1, 2)


class _CachedCrops(CachedFeatures):
    def __init__(self, paths: Sequence[Path], backbone: Backbone, scale: Scale, progress: Progress) -> None:
        self.region_scale = scale.region_scale or 1.0
        super().__init__(paths, backbone, scale.size, progress, variant=f"-crops-{self.region_scale}")

    def extract(self, paths: list[Path]) -> Tensor:
        return torch.stack(
            [crop_windows(self.backbone, read_photo(path).pixels, self.size, self.region_scale) for path in paths]
        )
