"""The random changes made to an image while fine-tuning."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from wsl_viz.data.images import read_photo
from wsl_viz.encoders.backbone import to_input


def augment(path: Path, size: int, random: np.random.Generator) -> Tensor:
    """A flip, a change of brightness, and a crop mild enough that the labels still hold: uint8 [size, size, 3]."""
    image = read_photo(path).pixels
    extent = random.uniform(0.75, 1, 2) * image.size
    corner = random.uniform(0, 1, 2) * (image.size - extent)
    pixels = to_input(image.crop((*np.floor(corner), *np.ceil(corner + extent))), (size, size))
    pixels = (pixels * random.uniform(0.8, 1.2)).clamp(max=255).to(torch.uint8)
    return pixels.flip(1) if random.random() < 0.5 else pixels
