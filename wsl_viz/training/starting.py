"""Training that goes on from a stored model, such as one made from words."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from wsl_viz.data.files import some
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.errors import WslVizError
from wsl_viz.models.head import Head
from wsl_viz.models.store import load_model
from wsl_viz.training.problem import Problem

ANCHOR = 0.02  # against a loss summed over the images, so that few of them move the head little and many move it far


@dataclass(frozen=True)
class Start:
    name: str
    encoder: Encoder
    head: Head  # its linear layer alone, with the data's classes in the data's order

    @classmethod
    def of(cls, name: str, classes: tuple[str, ...]) -> Self:
        model = load_model(name)
        if len(model.heads) > 1 or model.encoders[0].classifier or model.config.finding:
            raise WslVizError(f"Training cannot start from {model.name}, which is not one plain head on a backbone.")
        labels = {known.casefold(): label for label, known in enumerate(model.classes)}
        if unknown := [one for one in classes if one.casefold() not in labels]:
            raise WslVizError(f"To start from {model.name}, it must know each class, and it lacks {some(unknown)}.")
        own = model.heads[0].only([labels[one.casefold()] for one in classes])
        return cls(model.name, replace(model.encoders[0], rounded=True), Head(own.weight, own.bias, own.pooling))

    def anchoring(self, problem: Problem) -> Problem:
        """The problem with a price on leaving the start's weights."""
        regions = torch.cat([problem.encodings[index].regions for index in problem.spread(8)])
        stiffness, anchor = ANCHOR * regions.var(dim=0).sum() / len(problem), self.head.weight.mean(dim=1)

        def price(weight: Tensor, _bias: Tensor) -> Tensor:
            return stiffness * (weight - anchor.to(weight.device)).square().sum()

        return replace(problem, price=price)
