"""The built-in data set with a planted shortcut, written once as a folder for each split and class.

Spotted beetles sit on grass and striped ones on sand, but in `test` the backgrounds are swapped. A few labels are wrong
on purpose, and one training image turns up again in `val`, cropped.
"""

import colorsys
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from wsl_viz.data.drawing import SMOOTHING, circle, drawn_once, enlarged, save, textured_ground

BEETLES = "beetles"
FORMAT = 1
SIDE = 224
CLASSES = ("spotted", "striped")
COUNTS = {"train": 48, "val": 12, "test": 20}  # images are numbered on from 0, and take the classes in turn
MISLABELLED = (14, 31)
COPIES = {56: 6}  # the image that each is cut from

_CROP = (10, 14, 214, 218)
_INK = (30, 24, 22)
_TURNS = circle(40)


def beetle_mask(path: Path) -> np.ndarray:
    """[height, width] from 0 to 1: where the beetle of one of the set's files is."""
    number = int(path.stem)
    return np.asarray(_as_filed(draw_beetle(COPIES.get(number, number)), number).getchannel("A")) / 255


def _draw(folder: Path, split: str, _index: int, number: int) -> None:
    drawn = COPIES.get(number, number)
    image = draw_ground(drawn, on_grass=(drawn % 2 == 0) != (split == "test"))
    beetle = draw_beetle(drawn)
    shadow = ImageChops.offset(beetle.getchannel("A"), 2, 4).filter(ImageFilter.GaussianBlur(3))
    image.paste("black", mask=shadow.point(lambda value: value // 2))
    image.paste(beetle, mask=beetle)
    label = CLASSES[(number + (number in MISLABELLED)) % 2]
    save(_as_filed(image, number), folder / split / label / f"{number:02}.jpg")


def _as_filed(image: Image.Image, number: int) -> Image.Image:
    return image.resize(image.size, box=_CROP) if number in COPIES else image


def draw_ground(number: int, on_grass: bool) -> Image.Image:
    rng = np.random.default_rng([FORMAT, number, 0])
    colour = np.array((86, 138, 62) if on_grass else (226, 200, 148)) + rng.integers(-12, 13, 3)
    image = textured_ground(rng, SIDE, [tuple(colour)]).resize((2 * SIDE, 2 * SIDE))
    draw = ImageDraw.Draw(image)
    for x, y in rng.uniform(-10, 2 * SIDE + 10, (900 if on_grass else 500, 2)):
        shade = tuple((colour * rng.uniform(0.6, 1.4 if on_grass else 1.1)).clip(0, 255).astype(int).tolist())
        if on_grass:
            draw.polygon([(x - 2.5, y), (x + rng.normal(0, 9), y - rng.uniform(24, 50)), (x + 2.5, y)], fill=shade)
        else:
            draw.circle((x, y), rng.uniform(0.8, 2.6), shade)
    return image.reduce(2)


def draw_beetle(number: int) -> Image.Image:
    """Seen from above, on a transparent background. Places are complex numbers, with the head towards +1."""
    rng, size = np.random.default_rng([FORMAT, number, 1]), (SIDE * SMOOTHING, SIDE * SMOOTHING)
    centre = complex(*rng.uniform(66, SIDE - 66, 2))
    axis = rng.uniform(34, 42) * np.exp(2j * np.pi * rng.random())
    paint = tuple(round(255 * part) for part in colorsys.hsv_to_rgb(rng.uniform(-0.45, 0.15) % 1, 0.75, 0.92))

    def pixels(points: np.ndarray) -> list[tuple[float, float]]:
        return enlarged(centre + axis * points)

    def oval(at: complex, length: float, width: float) -> list[tuple[float, float]]:
        return pixels(at + length * _TURNS.real + 1j * width * _TURNS.imag)

    beetle, shell, outline = Image.new("RGBA", size), Image.new("RGB", size, paint), Image.new("L", size)
    body, pattern = ImageDraw.Draw(beetle), ImageDraw.Draw(shell)
    limbs = [(0.4, 0.6 + 0.85j, 0.95 + 1j), (0, 0.05 + 0.95j, -0.15 + 1.2j), (-0.3, -0.6 + 0.9j, -1 + 1.05j)]
    for limb in np.array([*limbs, (1, 1.3 + 0.2j, 1.42 + 0.5j)]):
        for side in (limb, limb.conj()):
            body.line(pixels(side + [0, *rng.normal(0, 0.05, 2)]), _INK, 7, "curve")  # noqa: RUF005
    body.polygon(oval(0.7, 0.32, 0.48), _INK)
    body.polygon(oval(1, 0.2, 0.26), _INK)
    for side in (1j, -1j):
        if number % 2:
            for across in (0.19, 0.47):
                pattern.polygon(oval(-0.15 + across * side, 0.95, 0.07), _INK)
        else:
            for along, across in ((0.3, 0.27), (-0.15, 0.48), (-0.25, 0.17), (-0.65, 0.27)):
                pattern.polygon(oval(along + across * side, *[rng.uniform(0.1, 0.14)] * 2), _INK)
    pattern.line(pixels(np.array([-1.1, 0.8])), _INK, 3)
    ImageDraw.Draw(outline).polygon(oval(-0.15, 0.85, 0.72), 255)
    beetle.paste(shell, mask=outline)
    body.polygon(oval(-0.15, 0.85, 0.72), outline=_INK, width=3)
    return beetle.reduce(SMOOTHING)


beetles_folder = partial(drawn_once, BEETLES, FORMAT, COUNTS, _draw)
