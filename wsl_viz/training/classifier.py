"""The module that gradient descent trains: an optional network, the multi-map layer, and the pooling."""

from typing import Self

import torch
from torch import Tensor, nn

from wsl_viz.evidence.settings import Pooling
from wsl_viz.nets.backbone import normalise
from wsl_viz.nets.head import Head
from wsl_viz.nets.networks import Network


class Classifier(nn.Module):
    """Features [B, regions, D], or uint8 images [B, S, S, 3] if it has a network, to scores [B, C].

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
    ) -> None:
        super().__init__()
        self.pooling, self.pool_first, self.network = pooling, pool_first, network
        width, random = sample.shape[1], torch.Generator().manual_seed(seed)
        self.register_buffer("mean", sample.mean(dim=0))
        self.register_buffer("spread", (sample.var(dim=0).mean() * width).sqrt().clamp(min=1e-6) / 20)
        self.weight = nn.Parameter(torch.randn(classes, maps, width, generator=random) * 0.02 / width**0.5)
        self.bias = nn.Parameter(torch.zeros(classes, maps))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.network is not None:
            # Batch norm keeps its statistics: batches are small, and they would differ between processes.
            self.network.eval()
        return self

    def head(self) -> Head:
        weight = self.weight / self.spread
        return Head(weight, self.bias - weight @ self.mean)

    def trained_head(self) -> Head:
        head = self.head()
        return Head(head.weight.detach().cpu(), head.bias.detach().cpu())

    def features(self, inputs: Tensor) -> Tensor:
        if self.network is None:
            return inputs.float()
        with torch.autocast("cuda", enabled=inputs.is_cuda):
            return self.network(normalise(inputs)).flatten(1, 2).float()

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head().scores(self.features(inputs), self.pooling, self.pool_first)
