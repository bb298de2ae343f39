"""How an image is resized for a network. The rule is stated once, for Pillow, for tensors and for an exported graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Resizing:
    """To `height` x `width` by Pillow's `filter`, and then (pixels / 255 - mean) / deviation.

    stride: keep the image's shape at about that area instead, with sides that are multiples of it, `least` or more.
    zoom: with a stride, show an image at this many times its own size, if that is within the area.
    shorter: first resize the shorter side to this, and crop the centre. `halves_to_even` says how its corner rounds.
    """

    height: int
    width: int
    mean: tuple[float, ...] = (0.0, 0.0, 0.0)
    deviation: tuple[float, ...] = (1.0, 1.0, 1.0)
    filter: str = "bicubic"
    stride: int | None = None
    least: int | None = None
    zoom: float | None = None
    shorter: int | None = None
    halves_to_even: bool = False

    def shape(self, height: Any, width: Any) -> tuple[Any, Any]:
        """An image's height and width after resizing, as floats.

        This and `margin` use only NumPy's operators, so that the ONNX export can record them.
        """
        short, long = np.minimum(height, width), np.maximum(height, width)
        if self.shorter:
            return np.floor(self.shorter * height / short), np.floor(self.shorter * width / short)
        if not self.stride:
            return self.height, self.width

        def usable(side: Any) -> Any:
            return np.maximum(np.rint(np.rint(side) / self.stride) * self.stride, self.least or 0)

        area, new_short = self.height * self.width, usable(self.height * np.sqrt(short / long))
        # A thin strip is widened to the least that the network takes, and must not grow longer for it.
        new_long = usable(np.minimum(new_short * long / short, 1.2 * area / new_short))
        high, wide = np.where(height > width, new_long, new_short), np.where(height > width, new_short, new_long)
        if not self.zoom:
            return high, wide
        large = self.zoom**2 * width * height > area
        return np.where(large, high, usable(self.zoom * height)), np.where(large, wide, usable(self.zoom * width))

    def margin(self, spare: Any) -> Any:
        """Where the centre crop starts, on a side with `spare` pixels too many."""
        return (np.rint if self.halves_to_even else np.floor)(spare / 2)

    def __call__(self, image: Tensor) -> Tensor:
        """An image [H, W, 3] to floats [height, width, 3] from 0 to 255.

        As Pillow mostly does it: across, then down, rounding after each. Floats stay unrounded, for gradients.
        """
        high, wide = map(int, self.shape(*image.shape[:2]))
        pixels = image.float().permute(2, 0, 1)[None]
        for shape in ((len(image), wide), (high, wide)):
            pixels = functional.interpolate(pixels, shape, mode=self.filter, antialias=True).clamp(0, 255)
            pixels = pixels if image.is_floating_point() else (pixels + 0.5).floor()
        if self.shorter:
            top, left = int(self.margin(high - self.height)), int(self.margin(wide - self.width))
            pixels = pixels[..., top : top + self.height, left : left + self.width]
        return pixels[0].permute(1, 2, 0)

    def normalised(self, pixels: Tensor) -> Tensor:
        """[height, width, 3] to [1, 3, height, width]."""
        mean, deviation = pixels.new_tensor(self.mean), pixels.new_tensor(self.deviation)
        return ((pixels / 255 - mean) / deviation).permute(2, 0, 1)[None]
