"""Small videos of squares on green, and a model that tells the colours apart."""

from fractions import Fraction

import av
import numpy as np
import torch

import wsl_viz
from tests.evidence.synthetic import BLUE, GREEN, RED, painted
from tests.training.tiny import BACKBONE
from wsl_viz.models.head import Head
from wsl_viz.tasks import MultiLabel

SQUARE = (20, 20, 76, 76)
RATE = 10


def still(colour=None, box=SQUARE):
    return painted(160, 120, (GREEN, (0, 0, 160, 120)), (colour or GREEN, box))


def story():
    """A second each of a red square, nothing and a blue square."""
    return [still(colour) for colour in (RED, None, BLUE) for _ in range(RATE)]


def film(path, images, codec="libx264", rotation=0, times=None, aspect=1, mirror=False, **container_options):
    with av.open(path, "w", container_options=container_options) as box:
        stream = box.add_stream(codec, RATE, {"g": "7"})
        stream.width, stream.height = images[0].size
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        if rotation or mirror:
            stream.set_display_rotation(rotation, hflip=mirror)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_image(image)
            frame.pts, frame.time_base = round(times[index] * RATE) if times else index, Fraction(1, RATE)
            box.mux(stream.encode(frame))
        box.mux(stream.encode())
    return path


def colour_model(size=112, classes=("red", "blue")):
    """A region scores about 4 for its own colour, and -2 otherwise."""
    encoder, random, regions, shares = wsl_viz.Encoder(str(BACKBONE), size), np.random.default_rng(0), [], []
    for colour, shown in [*zip((RED, BLUE, None), torch.eye(3, 2), strict=True)] * 4:
        x, y = random.integers(64, size=2).tolist()
        pixels = np.asarray(still(colour, (x, y, x + 56, y + 56)))
        encoding = encoder.encode((pixels + random.integers(-8, 8, 3)).astype(np.uint8))
        regions.append(encoding.regions)
        shares.append(torch.from_numpy(encoding.grid.downsample(pixels[..., 1] < 50)).view(-1, 1) * shown)
    wanted = 6 * torch.cat(shares).double() - 2
    features = torch.nn.functional.pad(torch.cat(regions), (0, 1), value=1).double()
    solution = torch.linalg.solve(features.T @ features + torch.eye(features.shape[1]), features.T @ wanted).float()
    head = Head(solution[:-1].T[:, None], solution[-1][:, None], wsl_viz.Pooling("10%", "10%", 0.5), task=MultiLabel())
    return wsl_viz.Model.of(encoder, head, classes)
