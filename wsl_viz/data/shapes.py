"""A built-in data set: shapes on a textured background, written once in the layout of PASCAL VOC.

"ring" and "ring and cross" both show a ring, so only the absence of a cross tells the first from the second.
An image has up to two classes, or none. If it always had one, a class could be learned as "none of the others".
"""

import colorsys
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from wsl_viz.colours import voc_palette
from wsl_viz.data.drawing import (
    SMOOTHING,
    Disc,
    append,
    circle,
    drawn_once,
    enlarged,
    save,
    scatter,
    textured_ground,
    to_image,
)

SHAPES = "shapes"
FORMAT = 2
SIDE = 224
CLASSES = {"ring": ("ring",), "ring and cross": ("ring", "cross"), "star": ("star",), "triangle": ("triangle",)}
SCENES = [(0,), (1,), (2,), (3,), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3), ()]  # the classes of each image in turn
COUNTS = {"train": 120, "val": 40}

_GROUNDS = [(214, 196, 160), (150, 172, 132), (160, 172, 186), (196, 164, 142), (92, 104, 116), (206, 206, 198)]


def _draw(folder: Path, split: str, index: int, number: int) -> None:
    names = list(CLASSES)
    shown = [(label, shape) for label in SCENES[index % len(SCENES)] for shape in CLASSES[names[label]]]
    image, outlines = _scene([shape for _, shape in shown], np.random.default_rng([FORMAT, number]))
    mask = voc_palette().resize(image.size)
    objects = ""
    for (label, _), outline in zip(shown, outlines, strict=True):
        mask.paste(label + 1, mask=outline)
        objects += _object_xml(names[label], outline)
    stem = f"{split}_{index:03}"
    save(image, folder / "JPEGImages" / f"{stem}.jpg")
    save(mask, folder / "SegmentationClass" / f"{stem}.png")
    append(f"<annotation>{objects}</annotation>", folder / "Annotations" / f"{stem}.xml")
    append(f"{stem}\n", folder / "ImageSets" / "Main" / f"{split}.txt")


def _object_xml(name: str, outline: Image.Image) -> str:
    rows, columns = np.nonzero(np.asarray(outline))
    corners = {"xmin": columns.min(), "ymin": rows.min(), "xmax": columns.max(), "ymax": rows.max()}
    box = "".join(f"<{side}>{pixel + 1}</{side}>" for side, pixel in corners.items())
    return f"<object><name>{name}</name><bndbox>{box}</bndbox></object>"


def _scene(shapes: list[str], rng: np.random.Generator) -> tuple[Image.Image, list[Image.Image]]:
    """An image of these shapes among pebbles, and a 1-bit outline of each shape."""
    image = textured_ground(rng, SIDE, _GROUNDS)
    discs = scatter([*rng.uniform(28, 40, len(shapes)), *rng.uniform(6, 12, rng.integers(3, 7))], rng, SIDE)
    outlines = []
    for index, disc in enumerate(discs):
        is_pebble = index >= len(shapes)
        stencil = _stencil("pebble" if is_pebble else shapes[index], disc, rng.uniform(0, 2 * np.pi))
        colour = colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.2, 0.5) if is_pebble else rng.uniform(0.65, 0.9), 0.95)
        shadow = ImageChops.offset(stencil, 2, 3).filter(ImageFilter.GaussianBlur(2.5)).point(lambda value: value // 2)
        image.paste("black", mask=shadow)
        light = np.clip(0.88 - (np.arange(SIDE) - disc[1]) / disc[2] * 0.14, 0, 1.05)[:, None, None]
        image.paste(to_image(np.broadcast_to(light * colour * 255, (SIDE, SIDE, 3))), mask=stencil)
        if not is_pebble:
            outlines.append(stencil.convert("1", dither=Image.Dither.NONE))
    return image, outlines


def _stencil(shape: str, disc: Disc, angle: float) -> Image.Image:
    """The shape in white on black."""
    turns = circle(60)
    arm = np.array([0.28 - 0.28j, 0.96 - 0.28j, 0.96 + 0.28j])
    corners = {
        "ring": turns,
        "cross": np.concatenate([arm * 1j**quarter for quarter in range(4)]),
        "star": turns[::6] * np.tile([1.05, 0.48], 5),
        "triangle": 1.05 * turns[::20],
        "pebble": turns.real + 0.75j * turns.imag,
    }[shape]
    stencil = Image.new("L", (SIDE * SMOOTHING, SIDE * SMOOTHING))
    for scale, fill in [(1, 255), (0.56, 0)] if shape == "ring" else [(1, 255)]:
        points = enlarged(complex(*disc[:2]) + scale * disc[2] * np.exp(1j * angle) * corners)
        ImageDraw.Draw(stencil).polygon(points, fill=fill)
    return stencil.reduce(SMOOTHING)


shapes_folder = partial(drawn_once, SHAPES, FORMAT, COUNTS, _draw)
