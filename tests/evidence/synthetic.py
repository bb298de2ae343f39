"""Evidence from a model that needs no backbone: a region's features are its colour, and each class is a colour."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image

from wsl_viz import Evidence
from wsl_viz.data.images import Photo
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.evidence.explain import from_encodings
from wsl_viz.grid import Grid
from wsl_viz.models.config import ModelConfig, Scale
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.pooling.settings import Pooling

SIDE = 16
POOLING = Pooling(3, 3, 0.5)
RED, GREEN, BLUE = (230, 20, 20), (20, 230, 20), (20, 20, 230)


def painted(width, height, *patches):
    """A grey picture with (colour, (x0, y0, x1, y1)) rectangles on it."""
    image = Image.new("RGB", (width, height), (110, 110, 110))
    for colour, box in patches:
        image.paste(colour, box)
    return image


def colour_evidence(
    image, classes=("red", "green", "blue"), multi_label=True, size=None, name="painted.png", shape=(SIDE, SIDE)
):
    """`size` is that of an original of which `image` is the working copy."""
    colours = torch.from_numpy(np.array(image.resize(shape[::-1], Image.Resampling.BOX))) / 255
    noise = torch.randn(*shape, 5, generator=torch.Generator().manual_seed(0)) * 0.02
    features = torch.cat([colours, noise], dim=-1)
    weight = torch.zeros(3, 1, 8)
    weight[:, 0, :3] = 12 * torch.eye(3) - 4
    weight[:, 0, 3] = 1
    head = Head(weight, torch.full((3, 1), -2.0), POOLING)
    scales = (Scale(size=64, pooling=POOLING),)
    config = ModelConfig(method="colours", backbone="none", multi_label=multi_label, scales=scales, classes=classes)
    photo = Photo(name, image, *(size or image.size))
    model = Model(config, (Encoder("none", 64),), (head,), folder=Path("colours"))
    return Evidence.of(from_encodings(model, photo, [Encoding(features, Grid(*shape, photo.width, photo.height))]))


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()
