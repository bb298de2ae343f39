"""The module that gradient descent trains: an optional network, the multi-map layer, and the pooling."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import torch
from torch import Tensor, nn

from wsl_viz.bag import Bag
from wsl_viz.encoders.network import Network
from wsl_viz.linear import Standardiser
from wsl_viz.models.head import Head
from wsl_viz.training.objective import FeatureStatistics, Objective, Problem
from wsl_viz.training.settings import TrainSettings

# The bias must travel much further than any one weight. Left slow, the weights do its job, and the maps suffer.
BIAS_RATE = 20
FEATURE_LENGTH = 20  # of the standardised features, which suits the default learning rate
ABSENT_SCORE = -6.0  # where training starts: a class is absent until regions speak for it


class TrainableHead(nn.Module):
    """Each image's features [rows, columns, D] or, with a network, its uint8 pixels [H, W, 3], to scores [B, C].

    The layer learns on standardised features, so that one learning rate suits every backbone, and `head` folds the
    standardisation away.
    """

    mean: Tensor
    spread: Tensor

    def __init__(self, problem: Problem, settings: TrainSettings, network: Network | None = None) -> None:
        super().__init__()
        self.network, self.layers, statistics = network, settings.layers, FeatureStatistics.of(problem.encodings)
        if settings.pool_first:  # it scores no maps, so there are none to keep smooth
            problem = replace(problem, priors=problem.priors._replace(smoothness=0))
        self.objective, (mean, scale) = Objective(problem, statistics, settings.loss), statistics.standardiser
        self.warm, width, random = problem.start is not None, len(mean), torch.Generator().manual_seed(settings.seed)
        self.register_buffer("mean", mean)
        self.register_buffer("spread", torch.tensor(scale / FEATURE_LENGTH))
        weight = torch.randn(problem.targets.shape[1], settings.maps, width, generator=random) * 0.02 / width**0.5
        bias = torch.zeros(weight.shape[:2])
        self.blank = Head(
            weight, bias, settings.chosen_pooling(), settings.pool_first, problem.task, problem.head_terms
        )
        if start := problem.start:
            own = Standardiser(mean, scale / FEATURE_LENGTH).from_raw(
                start.weight.mean(1, True), start.bias.mean(1, True)
            )
            weight, bias = weight + own[0], bias + own[1]
        elif settings.chosen_loss(problem.task) == "one-vs-all":
            bias = bias + ABSENT_SCORE / self.blank.offset_gain
        self.weight, self.bias = nn.Parameter(weight), nn.Parameter(bias / BIAS_RATE)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.network is not None:
            # Batch norm keeps its statistics: batches are small, and they would differ between processes.
            self.network.eval()
        return self

    def head(self) -> Head:
        """On the CPU, where the objective and the head's terms are. Gradients flow back to the module's device."""
        weight, bias = Standardiser(self.mean, float(self.spread)).to_raw(self.weight, BIAS_RATE * self.bias)
        return replace(self.blank, weight=weight.cpu(), bias=bias.cpu())

    def trained_head(self) -> Head:
        head = self.head()
        return replace(head, weight=head.weight.detach(), bias=head.bias.detach())

    def features(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """float32 [rows, columns, D] for each input, on the network's device. Images of one shape share a pass."""
        if self.network is None:
            return [one.float() for one in inputs]
        by_shape = defaultdict(list)
        found: dict[int, Tensor] = {}
        for place, pixels in enumerate(inputs):
            by_shape[pixels.shape].append(place)
        for places in by_shape.values():
            batch = torch.stack([inputs[place] for place in places]).to(self.mean.device)
            with torch.autocast("cuda", enabled=batch.is_cuda):
                found |= dict(zip(places, self.network(batch, self.layers).float(), strict=True))
        return [found[place] for place in range(len(inputs))]

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        head = self.head()
        return torch.stack([head.scores(Bag.of(features.flatten(0, -2).cpu())) for features in self.features(inputs)])
