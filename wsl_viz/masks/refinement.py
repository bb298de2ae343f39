"""Our best mask: settle the regions by how alike their features are, then pull the edges onto the photo's."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.grid import Grid

SIDE = 256  # pixels, on the photo's longer side
COLOUR_BINS = 16  # on each axis of CIELAB


@dataclass(frozen=True)
class Recipe:
    """Constants of the product, chosen once on the masks of VOC 2007 train. The weights are in logits."""

    neighbours: float = 0.09  # the share of the regions that each one listens to
    likeness: float = 10.0  # how fast a neighbour's say falls with its cosine
    nearness: float = 7.0  # and with its squared distance, in image sides
    sharpness: float = 7.0  # for a class's strength
    caution: float = 7.0  # for the background's threshold
    border: float = 3.2  # for the background, where a region looks like the image's edge
    agreement: float = 6.5  # for the label that a region's neighbours have
    typicality: float = 1.2  # for a class, where a region looks like the rest of it
    seeding: float = 0.0  # the share of a class's strength that comes from looking like its peak
    objectness: float = 13.0  # against the background, where the segmenter sees an object
    naming: float = 3.0  # for the class that the segmenter sees
    palette: float = 4.0  # for the label that pixels of the same colour have
    balance: float = 0.15  # how far a small label's palette is made to count as much as a large one's
    dilations: tuple[int, ...] = (1, 2, 4, 8, 12)
    colour: float = 0.1
    rounds: int = 8


FINE = Recipe()
# A convolutional network's regions are larger, and its maps fall off faster from an object's most telling part.
COARSE = Recipe(caution=4.6, border=1.5, agreement=8.5, palette=6.0, balance=0.4)
# A word's map spills over its thing's surroundings, such as the sky round an aeroplane, but its peak is on the thing.
WORDS = Recipe(seeding=0.4)
SEED_SHARPNESS = 20.0


def recipe_for(size: int, grid: Grid) -> Recipe:
    """For an input of about `size` x `size` pixels that gives this grid."""
    return COARSE if size**2 > 24**2 * grid.regions else FINE


def refine(
    strengths: np.ndarray,
    threshold: float,
    features: Tensor,
    votes: Tensor | None,
    grid: Grid,
    image: np.ndarray,
    recipe: Recipe,
) -> Tensor:
    """Maps [K, rows, columns] that peak at 1, to logits [1 + K, height, width] over an RGB image, background first.

    `votes` [1 + K, regions] are the segmenter's, where the model has one.
    """
    logits = settle(torch.from_numpy(strengths), threshold, Neighbourhood(features, recipe), votes, recipe).numpy()
    planes = np.stack([grid.upsample(one, image.shape[1], image.shape[0]) for one in logits])
    return match_palettes(torch.from_numpy(planes), image, recipe)


class Neighbourhood:
    """For each region of features [rows, columns, D], the regions that look most like it."""

    def __init__(self, features: Tensor, recipe: Recipe) -> None:
        (rows, columns), flat = features.shape[:2], functional.normalize(features.flatten(0, 1), dim=1)
        regions, side = rows * columns, (rows * columns) ** 0.5
        # Without what the whole image shares, the cosine tells an object from its surroundings.
        self.unit = functional.normalize(flat - flat.mean(dim=0), dim=1)
        cosines, nearest = (self.unit @ self.unit.T).topk(max(1, round(recipe.neighbours * regions)), sorted=False)
        places = torch.cartesian_prod(torch.arange(rows), torch.arange(columns))
        distances = (torch.cdist(places / side, places / side) ** 2).gather(1, nearest)
        weights = (recipe.likeness * cosines - recipe.nearness * distances).softmax(dim=1)
        self.walk = torch.zeros(regions, regions).scatter_(1, nearest, weights)
        self.mean = torch.zeros(regions, regions).scatter_(1, nearest, 1 / nearest.shape[1])
        self.edge = ((places == 0) | (places == torch.tensor([rows - 1, columns - 1]))).any(dim=1).float()


def settle(strengths: Tensor, threshold: float, around: Neighbourhood, votes: Tensor | None, recipe: Recipe) -> Tensor:
    """Mean-field inference between regions that look alike: strengths [K, h, w] to logits [1 + K, h, w]."""
    if recipe.seeding:
        likeness = (SEED_SHARPNESS * strengths.flatten(1)).softmax(dim=1) @ around.unit @ around.unit.T
        likeness = likeness / likeness.amax(dim=1, keepdim=True).clamp(min=1e-12)
        strengths = strengths.lerp(likeness.view_as(strengths), recipe.seeding)
    spread = torch.cat([around.edge[None], strengths.flatten(1).clamp(min=0)]) @ around.walk.T @ around.walk.T
    background = recipe.caution * threshold + recipe.border * spread[:1]
    classes = recipe.sharpness * spread[1:] / spread[1:].amax(dim=1, keepdim=True).clamp(min=1e-12)
    if votes is not None:
        background = background + recipe.objectness * (votes[:1] + threshold - 1)
        classes = classes + recipe.naming * votes[1:]
    logits = unary = torch.cat([background, classes])
    for _ in range(3):
        beliefs = logits.softmax(dim=0)
        typical = functional.normalize(beliefs[1:] @ around.unit, dim=1) @ around.unit.T
        logits = unary + recipe.agreement * beliefs @ around.mean.T
        logits = logits + recipe.typicality * functional.pad(typical, (0, 0, 1, 0))
    return logits.unflatten(1, strengths.shape[1:])


def match_palettes(logits: Tensor, image: np.ndarray, recipe: Recipe) -> Tensor:
    """Each pixel of logits [L, H, W] leans to the label that its colour has elsewhere in the image."""
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2LAB).reshape(-1, 3).astype(np.int64)
    lab[:, 1:] = (2 * lab[:, 1:] - 128).clip(0, 255)  # photos use only the middle of a and b
    bins = torch.from_numpy((lab * COLOUR_BINS >> 8) @ [COLOUR_BINS**2, COLOUR_BINS, 1])
    refined = unary = logits.flatten(1)
    for _ in range(2):
        counts = unary.new_zeros(len(unary), COLOUR_BINS**3).index_add(1, bins, refined.softmax(dim=0))
        counts = counts / (counts.sum(dim=1, keepdim=True) + 1) ** recipe.balance
        refined = unary + recipe.palette * (counts / (counts.sum(dim=0) + 1e-6) + 0.05).log()[:, bins]
    return refined.view_as(logits)


def follow_edges(beliefs: Tensor, image: np.ndarray, recipe: Recipe) -> Tensor:
    """Each pixel of beliefs [L, H, W] repeatedly takes the mean of its neighbours, the like-coloured ones most."""
    reach, (height, width) = max(recipe.dilations), image.shape[:2]
    colours = torch.tensor(image).permute(2, 0, 1).float().contiguous()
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

    distances = torch.stack([(other - colours).abs_().sum(dim=0) for other in neighbours(colours)])
    # Measured against the local contrast, a faint edge in a flat area holds as well as a strong one in clutter.
    weights = distances.div_(-recipe.colour * distances.mean(dim=0) - 0.1).clamp_(min=-30).softmax(dim=0)
    for _ in range(recipe.rounds):
        others, beliefs = neighbours(beliefs), torch.zeros_like(beliefs)
        for weight, other in zip(weights, others, strict=True):
            beliefs.addcmul_(weight, other)
    return beliefs
