"""Our best mask: spread each class along feature similarity, then pull its edges onto the photo's."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

if TYPE_CHECKING:
    from wsl_viz.evidence.evidence import Evidence


@dataclass(frozen=True)
class Recipe:
    """Constants of the product, chosen once on the masks of VOC 2007 train."""

    temperature: float = 0.1  # of the softmax over cosines between regions
    spreads: int = 2
    sharpness: float = 10.0
    side: int = 256
    dilations: tuple[int, ...] = (1, 2, 4, 8, 12)
    colour: float = 0.1
    rounds: int = 8


RECIPE = Recipe()


def refine(strengths: np.ndarray, threshold: float, evidence: "Evidence", recipe: Recipe = RECIPE) -> np.ndarray:
    """Maps [K, side, side] that peak at 1, to the beliefs [1 + K, height, width] of the background and each class."""
    maps = spread(torch.from_numpy(strengths), evidence.features, recipe).numpy()
    image = torch.tensor(np.asarray(evidence.photo.within(recipe.side))).permute(2, 0, 1).float()
    upsampled = [evidence.grid.upsample(one, image.shape[2], image.shape[1]) for one in maps]
    planes = torch.from_numpy(np.stack([np.full_like(upsampled[0], threshold), *upsampled]))
    return follow_colours((planes * recipe.sharpness).softmax(dim=0), image, recipe).numpy()


def spread(strengths: Tensor, features: Tensor, recipe: Recipe) -> Tensor:
    """Each region takes the mean strength of the regions that look like it. Maps [K, side, side] peak at 1 again."""
    unit = functional.normalize(features.flatten(0, 1), dim=1)
    walk = (unit @ unit.T / recipe.temperature).softmax(dim=1)
    maps = strengths.flatten(1).clamp(min=0)
    for _ in range(recipe.spreads):
        maps = maps @ walk.T
    return (maps / maps.amax(dim=1, keepdim=True).clamp(min=1e-12)).reshape(strengths.shape)


def follow_colours(beliefs: Tensor, image: Tensor, recipe: Recipe) -> Tensor:
    """Each pixel of beliefs [L, H, W] repeatedly takes the mean of its neighbours, the like-coloured ones most."""
    reach, (height, width) = max(recipe.dilations), image.shape[1:]
    corners = [
        (reach + down * step, reach + across * step)
        for step in recipe.dilations
        for down in (-1, 0, 1)
        for across in (-1, 0, 1)
        if down or across
    ]

    def neighbours(planes: Tensor) -> list[Tensor]:
        padded = functional.pad(planes, (reach,) * 4, mode="replicate")
        return [padded[:, top : top + height, left : left + width] for top, left in corners]

    distances = torch.stack([(other - image).abs_().sum(dim=0) for other in neighbours(image)])
    # Measured against the local contrast, a faint edge in a flat area holds as well as a strong one in clutter.
    weights = distances.div_(-recipe.colour * distances.mean(dim=0) - 0.1).clamp_(min=-30).softmax(dim=0)
    for _ in range(recipe.rounds):
        others, beliefs = neighbours(beliefs), torch.zeros_like(beliefs)
        for weight, other in zip(weights, others, strict=True):
            beliefs.addcmul_(weight, other)
    return beliefs
