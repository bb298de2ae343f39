"""The module that gradient descent trains: an optional network, the multi-map layer, and the pooling."""

import math
from typing import Self

import torch
from torch import Tensor, nn

from wsl_viz.encoders.networks import Network
from wsl_viz.models.head import Head
from wsl_viz.pooling.functional import pool
from wsl_viz.pooling.settings import Pooling

# The bias must travel much further than any one weight. Left slow, the weights do its job, and the maps suffer.
BIAS_PACE = 20


class Classifier(nn.Module):
    """Features [B, regions, D], or uint8 images [B, S, S, 3] if it has a network, to scores and roughness [B, 2C].

    `sample` [N, D] gives the features' mean and spread. The layer learns on standardised features, so that one
    learning rate suits every backbone, and `head` folds the standardisation away.
    """

    mean: Tensor
    spread: Tensor

    def __init__(
        self,
        sample: Tensor,
        classes: int,
        maps: int,
        pooling: Pooling,
        pool_first: bool,
        seed: int,
        network: Network | None = None,
        first_score: float = 0.0,
    ) -> None:
        super().__init__()
        self.pooling, self.pool_first, self.network = pooling, pool_first, network
        width, random = sample.shape[1], torch.Generator().manual_seed(seed)
        self.register_buffer("mean", sample.mean(dim=0))
        self.register_buffer("spread", (sample.var(dim=0).mean() * width).sqrt().clamp(min=1e-6) / 20)
        self.weight = nn.Parameter(torch.randn(classes, maps, width, generator=random) * 0.02 / width**0.5)
        through = 1 if pool_first else 1 + pooling.alpha * pooling.counts(1)[1]
        self.bias = nn.Parameter(torch.full((classes, maps), first_score / through / BIAS_PACE))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.network is not None:
            # Batch norm keeps its statistics: batches are small, and they would differ between processes.
            self.network.eval()
        return self

    def head(self) -> Head:
        weight = self.weight / self.spread
        return Head(weight, BIAS_PACE * self.bias - weight @ self.mean)

    def trained_head(self) -> Head:
        head = self.head()
        return Head(head.weight.detach().cpu(), head.bias.detach().cpu())

    def features(self, inputs: Tensor) -> Tensor:
        if self.network is None:
            return inputs.float()
        with torch.autocast("cuda", enabled=inputs.is_cuda):
            return self.network(inputs).flatten(1, 2).float()

    def forward(self, inputs: Tensor) -> Tensor:
        head, features = self.head(), self.features(inputs)
        if self.pool_first:
            scores = head.scores(features, self.pooling, pool_first=True)
            return torch.cat([scores, torch.zeros_like(scores)], dim=1)
        maps = head.class_maps(features).contiguous()
        return torch.cat([pool(maps, self.pooling), roughness(maps)], dim=1)


def roughness(maps: Tensor) -> Tensor:
    """Square maps [..., regions] to the mean step between neighbours, down plus across."""
    square = maps.unflatten(-1, (math.isqrt(maps.shape[-1]), -1))
    steps = square.diff(dim=-1).abs().sum(dim=(-1, -2)) + square.diff(dim=-2).abs().sum(dim=(-1, -2))
    return steps / maps.shape[-1]
