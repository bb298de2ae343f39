"""Our best mask: settle the regions by how alike their features are, then pull the edges onto the photo's."""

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

    neighbours: float = 0.09  # the share of the regions that each one listens to
    likeness: float = 10.0  # how fast a neighbour's say falls with its cosine
    nearness: float = 7.0  # and with its squared distance, in image sides
    sharpness: float = 13.0  # from strengths to logits
    border: float = 6.0  # for the background, where a region looks like the image's edge
    agreement: float = 4.8  # for the label that a region's neighbours have
    typicality: float = 2.0  # for a class, where a region looks like the rest of it
    side: int = 256
    dilations: tuple[int, ...] = (1, 2, 4, 8, 12)
    colour: float = 0.1
    rounds: int = 8
    softness: float = 0.5


RECIPE = Recipe()


def refine(strengths: np.ndarray, threshold: float, evidence: "Evidence", recipe: Recipe = RECIPE) -> np.ndarray:
    """Maps [K, side, side] that peak at 1, to the beliefs [1 + K, height, width] of the background and each class."""
    logits = settle(torch.from_numpy(strengths), threshold, evidence.features, recipe).numpy()
    image = torch.tensor(np.asarray(evidence.photo.within(recipe.side))).permute(2, 0, 1).float()
    planes = np.stack([evidence.grid.upsample(one, image.shape[2], image.shape[1]) for one in logits])
    return follow_colours((torch.from_numpy(planes) * recipe.softness).softmax(dim=0), image, recipe).numpy()


def settle(strengths: Tensor, threshold: float, features: Tensor, recipe: Recipe) -> Tensor:
    """Mean-field inference between regions that look alike: strengths [K, side, side] to logits [1 + K, side, side]."""
    side, flat = strengths.shape[-1], features.flatten(0, 1)
    # Without what the whole image shares, the cosine tells an object from its surroundings.
    unit = functional.normalize(flat - flat.mean(dim=0), dim=1)
    cosines, nearest = (unit @ unit.T).topk(max(1, round(recipe.neighbours * side**2)), sorted=False)
    places = torch.cartesian_prod(torch.arange(side), torch.arange(side))
    distances = ((places[:, None] - places[nearest]) / side).square().sum(dim=-1)
    walk = (recipe.likeness * cosines - recipe.nearness * distances).softmax(dim=1)

    edge = ((places == 0) | (places == side - 1)).any(dim=1).float()
    spread = torch.cat([edge[None], strengths.flatten(1).clamp(min=0)])
    for _ in range(2):
        spread = (spread[:, nearest] * walk).sum(dim=-1)
    classes = spread[1:] / spread[1:].amax(dim=1, keepdim=True).clamp(min=1e-12)
    logits = unary = torch.cat([recipe.sharpness * threshold + recipe.border * spread[:1], recipe.sharpness * classes])
    for _ in range(4):
        beliefs = logits.softmax(dim=0)
        logits = unary + recipe.agreement * beliefs[:, nearest].mean(dim=-1)
        logits[1:] += recipe.typicality * functional.normalize(beliefs[1:] @ unit, dim=1) @ unit.T
    return logits.unflatten(1, (side, side))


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
