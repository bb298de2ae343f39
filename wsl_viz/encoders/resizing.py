"""An encoder's resizing as plain numbers, for use outside the product: on tensors, or in an exported graph."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from wsl_viz.encoders.classifiers.classifier import Classifier, probe_image
from wsl_viz.errors import WslVizError


@dataclass(frozen=True)
class Resizing:
    """To `height` x `width` by Pillow's `filter`, and then (pixels / 255 - mean) / deviation.

    stride: keep the image's shape at about that area instead, with sides that are multiples of it, `least` or more.
    zoom: with a stride, show an image at this many times its own size, if that is within the area.
    shorter: first resize the shorter side to this, and crop the centre. `halves_to_even` says how its corner rounds.
    """

    height: int
    width: int
    mean: tuple[float, ...]
    deviation: tuple[float, ...]
    filter: str = "bicubic"
    stride: int | None = None
    least: int | None = None
    zoom: float | None = None
    shorter: int | None = None
    halves_to_even: bool = False

    def fixed(self, image: Tensor) -> Tensor:
        """An image [H, W, 3] to floats [height, width, 3] from 0 to 255, where there is no stride."""
        if self.shorter is None:
            return resized(image, self.height, self.width, self.filter)
        high, wide = (self.shorter * side // min(image.shape[:2]) for side in image.shape[:2])
        spare = high - self.height, wide - self.width
        top, left = (round(length / 2) if self.halves_to_even else length // 2 for length in spare)
        return resized(image, high, wide, self.filter)[top : top + self.height, left : left + self.width]

    def normalised(self, pixels: Tensor) -> Tensor:
        """[height, width, 3] to [1, 3, height, width]."""
        return ((pixels / 255 - pixels.new_tensor(self.mean)) / pixels.new_tensor(self.deviation)).permute(2, 0, 1)[
            None
        ]


def resized(image: Tensor, height: int, width: int, kind: str) -> Tensor:
    """As Pillow mostly does it: across, then down, rounding after each. Floats stay unrounded, for gradients."""
    pixels = image.float().permute(2, 0, 1)[None]
    for shape in ((len(image), width), (height, width)):
        pixels = functional.interpolate(pixels, shape, mode=kind, antialias=True).clamp(0, 255)
        pixels = pixels if image.is_floating_point() else (pixels + 0.5).floor()
    return pixels[0].permute(1, 2, 0)


def resizing_of(classifier: Classifier) -> Resizing:
    """The usual recipe that does what a classifier's own preprocessing does, found by trying them."""
    black, white = (classifier.prepare(Image.new("RGB", (256, 256), colour))[0] for colour in ("black", "white"))
    deviation = 1 / (white - black)[:, 0, 0]
    mean, (height, width) = -black[:, 0, 0] * deviation, black.shape[1:]
    colours = [tuple(round(value, 6) for value in one.tolist()) for one in (mean, deviation)]
    plain = Resizing(height, width, colours[0], colours[1])
    left, _, right, _ = classifier.crop(1024, 1024)
    near = round(width / (right - left))
    shorters = None, *(side for side in range(near - 2, near + 3) if side >= max(height, width))
    # Of several shapes, so that each way to round a corner shows.
    images = [probe_image().resize((side, 200)) for side in (301, 302, 303, 304, 305)]
    pairs = [(torch.from_numpy(np.array(image)), classifier.prepare(image)) for image in images]

    def error(recipe: Resizing) -> float:
        return max(float((recipe.normalised(recipe.fixed(image)) - theirs).abs().mean()) for image, theirs in pairs)

    if all(theirs.shape == (1, 3, height, width) for _, theirs in pairs):
        ways = product(("bilinear", "bicubic"), shorters, (False, True))
        best = min((replace(plain, filter=a, shorter=b, halves_to_even=c) for a, b, c in ways), key=error)
        if error(best) * max(plain.deviation) < 0.5 / 255:
            return best
    raise WslVizError("Its preprocessing is more than a resize and a crop of the centre, so it cannot be exported.")
