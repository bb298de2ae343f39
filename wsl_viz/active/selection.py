"""Choosing images that are both uncertain and unlike one another, by uncertainty herding (Bae et al. 2024)."""

import torch
from torch import Tensor
from torch.nn import functional

from wsl_viz.errors import WslVizError
from wsl_viz.models.model import Model
from wsl_viz.models.postprocessing import mean_embedding
from wsl_viz.models.prediction import Prediction

CANDIDATES = 4_000  # the most uncertain, since the kernel holds every pair
BEST_REGIONS = 3
BANDWIDTH = 0.1  # the kernel's, as a quantile of the distances between candidates


def check_single_images(model: Model) -> None:
    """Refuse a model that cannot say which single images it is uncertain of."""
    if model.config.bag_by:
        raise WslVizError(f"{model.name} learned from bags or slides, and suggestions and marks need single images.")
    model.refuse_numbers("a suggestion or a mark")


def embedding(prediction: Prediction) -> Tensor:
    """[2, D]: the whole image, and the best regions of its best class. The first alone misses small objects."""
    scores = prediction.maps[prediction.ranking[0]].flatten()
    best = prediction.bag.features.flatten(0, -2)[scores.topk(min(BEST_REGIONS, len(scores))).indices].float()
    return torch.stack([mean_embedding(prediction.bag), functional.normalize(best).mean(dim=0)])


def select(embeddings: Tensor, uncertainty: Tensor, count: int) -> list[int]:
    """From embeddings [N, 2, D] and uncertainties [N], the images to label, the most useful first.

    Greedily maximises sum_i u_i max_{j chosen} k(i, j), for a Gaussian kernel k. So an image is worth the uncertainty
    of those that are like it, and is worth little once one like it is chosen.
    """
    candidates = uncertainty.argsort(descending=True, stable=True)[: max(CANDIDATES, count)]
    points = functional.normalize(embeddings[candidates] - embeddings.mean(dim=0), dim=2).flatten(1)
    squares = torch.cdist(points, points).square().fill_diagonal_(0)
    apart = squares[:: 1 + len(points) // 500]
    width = apart[apart > 1e-4].quantile(BANDWIDTH) if (apart > 1e-4).any() else 1.0
    kernel, weights = (-2 * squares / width).exp(), uncertainty[candidates].float() + 1e-6
    covered, chosen = torch.zeros(len(points)), list[int]()
    for _ in range(min(count, len(points))):
        gains = (kernel - covered).relu_() @ weights
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        covered = covered.maximum(kernel[chosen[-1]])
    return candidates[chosen].tolist()
