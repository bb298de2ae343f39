"""The module that gradient descent trains: an optional network, the multi-map layer, and the pooling."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.network import Network
from wsl_viz.grid import Grid
from wsl_viz.models.head import Head
from wsl_viz.pooling.functional import pool
from wsl_viz.training.problem import Problem
from wsl_viz.training.settings import TrainSettings

# The bias must travel much further than any one weight. Left slow, the weights do its job, and the maps suffer.
BIAS_PACE = 20
ABSENT_SCORE = -6.0  # where training starts: a class is absent until regions speak for it


class Outputs(NamedTuple):
    scores: Tensor  # [B, C]
    roughness: Tensor  # [B, C]


class TrainableHead(nn.Module):
    """Each image's features [rows, columns, D] or, with a network, its uint8 pixels [H, W, 3], to Outputs.

    The layer learns on standardised features, so that one learning rate suits every backbone, and `head` folds the
    standardisation away.
    """

    mean: Tensor
    spread: Tensor

    def __init__(
        self, problem: Problem, settings: TrainSettings, start: Head | None = None, network: Network | None = None
    ) -> None:
        super().__init__()
        self.network, self.layers = network, settings.layers
        sample = torch.cat([problem.encodings[index].regions for index in problem.spread(24)])
        width, random = sample.shape[1], torch.Generator().manual_seed(settings.seed)
        self.register_buffer("mean", sample.mean(dim=0))
        self.register_buffer("spread", (sample.var(dim=0).mean() * width).sqrt().clamp(min=1e-6) / 20)
        weight = torch.randn(problem.targets.shape[1], settings.maps, width, generator=random) * 0.02 / width**0.5
        bias = torch.zeros(weight.shape[:2])
        self.blank = Head(weight, bias, settings.chosen_pooling(), settings.pool_first, problem.multi_label)
        if start is not None:
            own = start.weight.mean(dim=1, keepdim=True)
            weight, bias = weight + own * self.spread, bias + start.bias.mean(dim=1, keepdim=True) + own @ self.mean
        elif settings.chosen_loss(problem.multi_label) == "one-vs-all":
            bias = bias + ABSENT_SCORE / self.blank.offset_gain
        self.weight, self.bias = nn.Parameter(weight), nn.Parameter(bias / BIAS_PACE)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.network is not None:
            # Batch norm keeps its statistics: batches are small, and they would differ between processes.
            self.network.eval()
        return self

    def head(self) -> Head:
        weight = self.weight / self.spread
        return replace(self.blank, weight=weight, bias=BIAS_PACE * self.bias - weight @ self.mean)

    def trained_head(self) -> Head:
        head = self.head()
        return replace(head, weight=head.weight.detach().cpu(), bias=head.bias.detach().cpu())

    def features(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """float32 [rows, columns, D] for each input, on the module's device. Images of one shape share a pass."""
        if self.network is None:
            return [one.to(self.mean.device).float() for one in inputs]
        by_shape = defaultdict(list)
        found: dict[int, Tensor] = {}
        for place, pixels in enumerate(inputs):
            by_shape[pixels.shape].append(place)
        for places in by_shape.values():
            batch = torch.stack([inputs[place] for place in places]).to(self.mean.device)
            with torch.autocast("cuda", enabled=batch.is_cuda):
                found |= dict(zip(places, self.network(batch, self.layers).float(), strict=True))
        return [found[place] for place in range(len(inputs))]

    def forward(self, inputs: Sequence[Tensor]) -> Outputs:
        head, scores, roughnesses = self.head(), [], []
        for features in self.features(inputs):
            encoding = Encoding(features, Grid(features.shape[0], features.shape[1], 1, 1))
            if head.pool_first:
                scores.append(head.scores(encoding))
                roughnesses.append(torch.zeros_like(scores[-1]))
            else:
                maps = head.maps(encoding)
                scores.append(pool(maps.flatten(1), head.pooling))
                roughnesses.append(roughness(maps))
        return Outputs(torch.stack(scores), torch.stack(roughnesses))


def roughness(maps: Tensor) -> Tensor:
    """Maps [..., rows, columns] to the mean step between neighbours, down plus across."""
    steps = maps.diff(dim=-1).abs().sum(dim=(-1, -2)) + maps.diff(dim=-2).abs().sum(dim=(-1, -2))
    return steps / (maps.shape[-1] * maps.shape[-2])
