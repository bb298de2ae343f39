"""The default mask: mean-field inference on a feature affinity graph, colour histograms, and then PAMR."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.grid import Grid

SIDE = 256  # pixels, on the photo's longer side
COLOUR_BINS = 16  # on each axis of CIELAB
CELLS = 12  # along each side of the photo, each with a colour histogram of its own
CELL_REACH = 0.1  # of a side: the reach of a cell's histogram
CLOSE_LIKENESS, CLOSE_NEARNESS = 20.0, 60.0  # as below, for a region's few closest neighbours
MIN_SEGMENTER_LOGIT = 0.1


@dataclass(frozen=True)
class RefinementConfig:
    """Constants of the product, chosen once on the masks of VOC 2007 train. The weights are in logits."""

    neighbours: float = 0.09  # the share of the regions that are each one's nearest neighbours
    stride: int = 1  # it picks them from one region in so many, which is as many times cheaper
    likeness: float = 10.0  # how fast a neighbour's weight falls with its cosine
    nearness: float = 7.0  # and with its squared distance, in image sides
    sharpness: float = 7.0  # for a class's normalised CAM
    background: float = 7.0  # for the background's threshold
    border: float = 3.2  # for the background, where a region looks like the image's edge
    agreement: float = 6.5  # for the label that a region's neighbours have
    closeness: float = 0.0  # for that of its closest ones, which holds a leg or a mast together
    typicality: float = 1.2  # for a class, where a region looks like the rest of it
    seeding: float = 0.0  # the share of a class's normalised CAM that comes from looking like its peak
    objectness: float = 13.0  # against the background, where the segmenter sees an object
    absent_share: float = 0.0  # the share of its vote for the absent classes that counts as background
    segmenter: float = 3.0  # for the class that the segmenter sees
    relative_segmenter: float = 0.0  # and for how near that comes to the most that it sees of the class in this image
    marks: float = 30.0  # against the background, for a unit of the margin that marks add
    palette: float = 4.0  # for the label that pixels of the same colour have
    balance: float = 0.15  # how far a small label's palette is made to count as much as a large one's
    local_palette: float = 0.0  # likewise for the pixels nearby, which tells a wing from the sky and runway round it
    local_balance: float = 0.45
    dilations: tuple[int, ...] = (1, 2, 4, 8, 12)
    colour: float = 0.1
    rounds: int = 8
    trim: float = 1.0  # the background's odds in the end: a region's features see a little past its edge


FINE = RefinementConfig()
# A convolutional network's regions are larger, and its maps fall off faster from an object's most telling part.
COARSE = RefinementConfig(background=4.6, border=1.5, agreement=8.5, palette=6.0, balance=0.4)
# A word's map spills over its thing's surroundings, such as the sky round an aeroplane, but its peak is on the thing.
WORDS = RefinementConfig(seeding=0.4)
SEED_SHARPNESS = 20.0
# A self-trained segmenter is sharper than a map, and needs less of the smoothing that loses thin parts.
WITH_SEGMENTER = RefinementConfig(
    sharpness=8.3, background=15.0, border=0.0, agreement=4.0, closeness=3.5, typicality=3.75,
    objectness=16.5, absent_share=0.3, segmenter=6.5, relative_segmenter=5.0,
    palette=4.5, balance=0.0, local_palette=5.0, dilations=(1, 3, 7), colour=0.15, rounds=6, trim=1.5,
)  # fmt: skip
# With a shared foreground, which comes as a prior. There is one class an image, so its map has nothing to decide.
SHARED = replace(WITH_SEGMENTER, sharpness=0.0, background=0.0, agreement=3.0, closeness=3.0, typicality=0.0)


def refinement_config(size: int, grid: Grid, has_segmenter: bool) -> RefinementConfig:
    """For an input of about `size` x `size` pixels that gives this grid."""
    if size**2 > 24**2 * grid.regions:
        return COARSE
    return WITH_SEGMENTER if has_segmenter else FINE


def refine(
    normalised_cams: np.ndarray,
    threshold: float,
    features: Tensor,
    segmenter_logits: Tensor | None,
    grid: Grid,
    image: np.ndarray,
    recipe: RefinementConfig,
    prior: np.ndarray | None = None,
) -> Tensor:
    """Maps [K, rows, columns] that peak at 1, to logits [1 + K, height, width] over an RGB image, background first.

    `segmenter_logits` [1 + K, regions] are the segmenter's, where the model has one. `prior` [rows, columns] is added
    to every class's logit.
    """
    logits = affinity_mean_field(
        torch.from_numpy(normalised_cams), threshold, AffinityGraph(features, recipe), segmenter_logits, recipe, prior
    ).numpy()
    planes = np.stack([grid.upsample(one, image.shape[1], image.shape[0]) for one in logits])
    return colour_model_logits(torch.from_numpy(planes), image, recipe)


class AffinityGraph:
    """The k-nearest-neighbour graph of features [rows, columns, D], by cosine after centring."""

    def __init__(self, features: Tensor, recipe: RefinementConfig) -> None:
        rows, columns = features.shape[:2]
        flat = functional.normalize(features.flatten(0, 1), dim=1)
        # Without what the whole image shares, the cosine tells an object from its surroundings.
        self.unit = functional.normalize(flat - flat.mean(dim=0), dim=1)
        cosines = self.unit @ self.unit[:: recipe.stride].T
        cosines, nearest = cosines.topk(max(1, round(recipe.neighbours * cosines.shape[1])), sorted=False)
        self.nearest = nearest * recipe.stride
        places = torch.cartesian_prod(torch.arange(rows), torch.arange(columns))
        down, across = (axis.take(self.nearest) - axis[:, None] for axis in places.T.float())
        distances = (down**2 + across**2) / len(flat)
        self.alike = (recipe.likeness * cosines - recipe.nearness * distances).softmax(dim=1)
        close = CLOSE_LIKENESS * cosines - CLOSE_NEARNESS * distances
        self.closest = close.masked_fill(distances == 0, -50).clamp(min=-50).softmax(dim=1)
        self.edge = ((places == 0) | (places == torch.tensor([rows - 1, columns - 1]))).any(dim=1).float()

    def aggregate(self, values: Tensor, weights: Tensor) -> Tensor:
        """For values [L, regions], each region's sum over its neighbours with `weights` [regions, neighbours]."""
        return functional.embedding_bag(self.nearest, values.T.contiguous(), per_sample_weights=weights, mode="sum").T


def affinity_mean_field(
    normalised_cams: Tensor,
    threshold: float,
    graph: AffinityGraph,
    segmenter_logits: Tensor | None,
    recipe: RefinementConfig,
    prior: np.ndarray | None = None,
) -> Tensor:
    """Mean-field inference on the affinity graph: normalised CAMs [K, h, w] to logits [1 + K, h, w]."""
    if recipe.seeding:
        likeness = (SEED_SHARPNESS * normalised_cams.flatten(1)).softmax(dim=1) @ graph.unit @ graph.unit.T
        likeness = likeness / likeness.amax(dim=1, keepdim=True).clamp(min=1e-12)
        normalised_cams = normalised_cams.lerp(likeness.view_as(normalised_cams), recipe.seeding)
    spread = torch.cat([graph.edge[None], normalised_cams.flatten(1).clamp(min=0)])
    spread = graph.aggregate(graph.aggregate(spread, graph.alike), graph.alike)
    background = recipe.background * threshold + recipe.border * spread[:1]
    classes = recipe.sharpness * spread[1:] / spread[1:].amax(dim=1, keepdim=True).clamp(min=1e-12)
    if segmenter_logits is not None:
        absent = 1 - segmenter_logits.sum(dim=0)
        background = background + recipe.objectness * (
            segmenter_logits[:1] + recipe.absent_share * absent + threshold - 1
        )
        most = segmenter_logits[1:].amax(dim=1, keepdim=True).clamp(min=MIN_SEGMENTER_LOGIT)
        classes = classes + (recipe.segmenter + recipe.relative_segmenter / most) * segmenter_logits[1:]
    if prior is not None:
        classes = classes + torch.from_numpy(prior).float().flatten()
    pairwise = recipe.agreement / graph.nearest.shape[1] + recipe.closeness * graph.closest
    logits = unary = torch.cat([background, classes])
    for _ in range(3):
        beliefs = logits.softmax(dim=0)
        typical = functional.normalize(beliefs[1:] @ graph.unit, dim=1) @ graph.unit.T
        logits = unary + graph.aggregate(beliefs, pairwise) + recipe.typicality * functional.pad(typical, (0, 0, 1, 0))
    return logits.unflatten(1, normalised_cams.shape[1:])


def colour_model_logits(logits: Tensor, image: np.ndarray, recipe: RefinementConfig) -> Tensor:
    """Add to logits [L, H, W] each colour's log-probability under global and local histograms, as in GrabCut."""
    labels, height, width = logits.shape
    colours, count = _colours(image)
    cells = (torch.arange(height) * CELLS // height)[:, None] * CELLS + torch.arange(width) * CELLS // width
    bins = cells.flatten() * count + colours
    steps = torch.arange(CELLS) / CELLS / CELL_REACH
    blur = (-((steps[:, None] - steps) ** 2) / 2).exp()
    refined = unary = logits.flatten(1)
    for _ in range(2):
        beliefs = refined.softmax(dim=0).clamp(min=1e-9)  # denormal numbers are slow
        counts = unary.new_zeros(labels, CELLS**2 * count).index_add(1, bins, beliefs).view(labels, CELLS**2, count)
        nearby = blur @ (blur @ counts.view(labels, CELLS, -1)).view(labels, CELLS, CELLS, count)
        leanings = recipe.palette * _colour_log_shares(counts.sum(dim=1, keepdim=True), recipe.balance, 1)
        leanings = leanings + recipe.local_palette * _colour_log_shares(
            nearby.flatten(1, 2), recipe.local_balance, len(bins) / 1000
        )
        refined = unary + leanings.flatten(1).gather(1, bins.expand(labels, -1))
    return refined.view_as(logits)


def _colours(image: np.ndarray) -> tuple[Tensor, int]:
    """A number for each pixel's colour, and how many colours the image has."""
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2LAB).reshape(-1, 3).astype(np.int32)
    lab[:, 1:] = (2 * lab[:, 1:] - 128).clip(0, 255)  # photos use only the middle of a and b
    bins = np.ravel_multi_index(tuple((lab * COLOUR_BINS >> 8).T), (COLOUR_BINS,) * 3)
    numbers = np.cumsum(np.bincount(bins) > 0)
    return torch.from_numpy(numbers[bins] - 1), int(numbers[-1])


def _colour_log_shares(counts: Tensor, balance: float, fewest: float) -> Tensor:
    """Pixels [L, places, colours] to the log of each label's share of each colour there."""
    counts = counts / (counts.sum(dim=2, keepdim=True) + fewest) ** balance
    return (counts / (counts.sum(dim=0) + 1e-6) + 0.05).log()


def pamr(beliefs: Tensor, image: np.ndarray, recipe: RefinementConfig) -> Tensor:
    """Pixel-adaptive mask refinement (Araslanov and Roth 2020): beliefs [L, H, W] are averaged by colour affinity."""
    reach = max(recipe.dilations)
    height, width = image.shape[:2]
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
    classes = beliefs[1:]  # the background has the rest
    for _ in range(recipe.rounds):
        others, classes = neighbours(classes), torch.zeros_like(classes)
        for weight, other in zip(weights, others, strict=True):
            classes.addcmul_(weight, other)
    beliefs = torch.cat([recipe.trim * (1 - classes.sum(dim=0, keepdim=True)), classes])
    return beliefs / beliefs.sum(dim=0)
