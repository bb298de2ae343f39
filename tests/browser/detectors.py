"""A model that finds red spots on grey, made by least squares on the tiny backbone, and scenes for it."""

from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from tests.evidence.synthetic import GREEN, RED, painted
from tests.training.tiny import BACKBONE
from wsl_viz.bag import Bag
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.models.config import AnomalyConfig
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.models.terms import MemoryBank, MutedConcepts
from wsl_viz.pooling.settings import Pooling
from wsl_viz.tasks import MultiLabel

SIDE, SPOT = 448, 48
ENCODER = Encoder(str(BACKBONE), SIDE // 2)


def spotted(width, height, corners, colour=RED):
    """Each spot has a dark line of one pixel, which only the original shows."""
    image = painted(width, height, *((colour, (x, y, x + SPOT, y + SPOT)) for x, y in corners))
    for x, y in corners:
        image.paste((0, 0, 0), (x + SPOT // 2, y + 10, x + SPOT // 2 + 1, y + SPOT - 10))
    return image


def _regions(colour):
    return ENCODER.encode(Image.new("RGB", (SIDE, SIDE), colour)).regions


def _linear(wanted):
    """The weight [D] and bias that score each colour's regions as wanted."""
    regions = functional.pad(torch.cat([_regions(colour) for colour in wanted]), (0, 1), value=1).double().numpy()
    scores = np.repeat(list(wanted.values()), len(regions) // len(wanted))
    solved = np.linalg.solve(regions.T @ regions + np.eye(regions.shape[1]), regions.T @ scores)
    return torch.tensor(solved[:-1]).float(), float(solved[-1])


def spot_detector(muted=None):
    """Green is a colour that it never saw. `muted` is a colour that a correction has set aside."""
    grey = painted(1, 1).getpixel((0, 0))
    weight, bias = _linear({grey: -5, RED: 4, GREEN: -5})
    novelty = MemoryBank(functional.normalize(_regions(grey)[::8], dim=1))
    novelty = replace(novelty, distance=torch.tensor([0, novelty.novelty(Bag.of(_regions(GREEN))).mean() / 10]))
    head = Head(weight[None, None], torch.tensor([[bias]]), Pooling(3, 0, 0), task=MultiLabel())
    head = head.with_terms(replace(novelty, weight=torch.zeros(1)))
    if muted:
        weight, bias = _linear({grey: -1, RED: -1, muted: 1})
        concepts = torch.stack([-weight, weight])[None], torch.tensor([[-bias, bias]])
        head = head.with_terms(MutedConcepts(*concepts, torch.tensor([[False, True]]), _regions(grey).mean(dim=0)))
    finding = AnomalyConfig(novelty_threshold=5)
    return Model.of(ENCODER, head, ["spot"], finding=finding, normal_class="good", image_side=SIDE, threshold=0.5)


def anomaly_detector():
    """As if it had seen grey alone."""
    head = spot_detector().heads[0]
    head = replace(head, weight=0 * head.weight, bias=torch.tensor([[-5.0]]))
    head = head.with_terms(replace(head.terms[0], weight=torch.ones(1)))
    return Model.of(ENCODER, head, ["anomaly"], finding=AnomalyConfig(one_class=True, novelty_threshold=5))
