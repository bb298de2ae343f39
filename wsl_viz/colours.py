"""The colours that figures and the viewer share."""

from functools import cache, lru_cache

import numpy as np
from PIL import Image

FOR, AGAINST = "#e66101", "#2c7bb6"  # h+ and h-: orange and blue stay apart under every colour blindness
DIVERGING = ("#08306b", "#2c7bb6", "#a6cee9", "#f7f7f7", "#fdb863", "#e66101", "#8c2d04")
# Okabe and Ito's colours, then Paul Tol's.
DISTINCT = (
    "#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442", "#0072b2", "#d55e00", "#999933",
    "#aa4499", "#44aa99", "#882255", "#88ccee", "#117733", "#ee8866", "#332288", "#bbbbbb",
)  # fmt: skip


def to_rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))


def class_colour(label: int) -> str:
    return DISTINCT[label % len(DISTINCT)]


@cache
def voc_palette() -> Image.Image:
    """An image that carries PASCAL VOC's colours, in which a value's bits are dealt out to red, green and blue."""
    image = Image.new("P", (1, 1))
    image.putpalette(
        [
            sum((value >> (3 * turn + channel) & 1) << (7 - turn) for turn in range(3))
            for value in range(256)
            for channel in range(3)
        ]
    )
    return image


def paint_heat(image: Image.Image, heat: np.ndarray, opacity: float = 0.75) -> Image.Image:
    """An image under a signed map [height, width] that runs from -1 to 1. The nearer to zero, the clearer."""
    overlay = Image.fromarray(np.rint(heat.clip(-1, 1) * 127 + 127).astype(np.uint8))
    overlay.putpalette(_heat_palette(opacity), "RGBA")
    faded = Image.blend(image, image.convert("L").convert("RGB"), opacity)  # its own colours would pass for evidence
    return _under(faded, overlay)


def paint_highlights(image: Image.Image, heat: np.ndarray) -> Image.Image:
    """An image with only the best and the worst quarter of a signed map [height, width] tinted, as in the viewer."""
    image, limit = image.convert("RGB"), float(np.abs(heat).max())
    for values, colour in ((-heat, AGAINST), (heat, FOR)):
        start, peak = max(0.0, float(np.quantile(values, 0.75))), float(values.max())
        if peak > start:
            opacity = (2 * (values - start) / (peak - start)).clip(0, 1) * (0.3 + 0.5 * peak / limit)
            image.paste(colour, mask=Image.fromarray((255 * opacity).astype(np.uint8)))
    return image


@lru_cache(8)
def _heat_palette(opacity: float) -> bytes:
    stops, colours = np.linspace(-1, 1, len(DIVERGING)), np.array([to_rgb(colour) for colour in DIVERGING])
    levels = np.linspace(-1, 1, 255)
    channels = [np.interp(levels, stops, channel) for channel in colours.T]
    return np.stack([*channels, 255 * opacity * (0.1 + 0.9 * abs(levels) ** 0.5)], axis=1).astype(np.uint8).tobytes()


def paint_mask(image: Image.Image, mask: np.ndarray) -> Image.Image:
    """An image with each class of a mask (0 for background, negative for void) tinted, and the background dimmed."""
    indices = np.where(mask > 0, (mask.astype(int) - 1) % len(DISTINCT) + 1, 0).astype(np.uint8)
    table = np.array([(0, 0, 0, 110), *((*to_rgb(colour), 150) for colour in DISTINCT)], dtype=np.uint8)
    overlay = Image.fromarray(indices).resize(image.size, Image.Resampling.NEAREST)
    overlay.putpalette(table.tobytes(), "RGBA")
    return _under(image.convert("RGB"), overlay)


def _under(image: Image.Image, overlay: Image.Image) -> Image.Image:
    """Paints on `image` itself."""
    overlay = overlay.convert("RGBA")
    image.paste(overlay, mask=overlay)
    return image
