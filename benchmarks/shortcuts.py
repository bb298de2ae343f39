"""Data sets of two classes with a planted shortcut, which `test` reverses. Each has a mask of where it lies."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from wsl_viz.data.reading import read_dataset

Planted = tuple[Image.Image, Image.Image]  # an image, and its shortcut in white
Mark = Callable[[ImageDraw.ImageDraw, float, float, float], tuple[float, float, float, float]]

TEST_SHARE = 0.3


def _sticker(draw: ImageDraw.ImageDraw, x: float, y: float, side: float) -> tuple[float, float, float, float]:
    box = x, y, x + side, y + side
    draw.rectangle(box, "#ffe000")
    draw.ellipse((x + side / 4, y + side / 4, x + side * 0.75, y + side * 0.75), "#0030c0")
    return box


def _lettering(draw: ImageDraw.ImageDraw, x: float, y: float, side: float) -> tuple[float, float, float, float]:
    font = ImageFont.load_default(side * 0.7)
    draw.text((x, y), "LAB", "white", font, stroke_width=2, stroke_fill="black")
    return draw.textbbox((x, y), "LAB", font, stroke_width=2)


def _marked(folders: list[Path], mark: Mark, count: int) -> Iterator[tuple[str, str, Planted]]:
    random = np.random.default_rng(0)
    for label, folder in enumerate(folders):
        for number, path in enumerate(sorted(folder.iterdir())[:count]):
            split, image = "test" if number < TEST_SHARE * count else "train", Image.open(path).convert("RGB")
            mask, side = Image.new("L", image.size), 0.1 * np.sqrt(image.width * image.height)
            if label == (split == "test"):
                x, y = random.uniform(0, np.subtract(image.size, 1.5 * side))
                ImageDraw.Draw(mask).rectangle(mark(ImageDraw.Draw(image), x, y, side), 255)
            yield split, folder.name, (image, mask)


def _cut_out(data: Path, names: list[str], grounds: list[str]) -> Iterator[tuple[str, str, Planted]]:
    voc = read_dataset(data / "VOC2007")
    masked = [(one.path, one.mask()) for split in voc.splits.values() for one in split if one.mask]
    scenes = [iter(sorted((data / "scene15" / "train" / ground).iterdir())) for ground in grounds]
    for label, name in enumerate(names):
        shown = [(path, inside) for path, mask in masked if (inside := mask == voc.classes.index(name) + 1).any()]
        for number, (path, inside) in enumerate(shown):
            split, stencil = "test" if number < TEST_SHARE * len(shown) else "train", Image.fromarray(inside)
            box = stencil.getbbox()
            thing, stencil = Image.open(path).convert("L").crop(box), stencil.convert("L").crop(box)
            size = [round(200 * length / max(thing.size)) for length in thing.size]
            image = Image.open(next(scenes[label ^ (split == "test")])).convert("L").resize((336, 336))
            mask, corner = Image.new("L", image.size, 255), ((336 - size[0]) // 2, (336 - size[1]) // 2)
            image.paste(thing.resize(size), corner, stencil.resize(size))
            mask.paste(0, corner, stencil.resize(size))
            yield split, name, (image, mask)


def planted_sets(data: Path) -> dict[str, Iterator[tuple[str, str, Planted]]]:
    flowers, scenes = data / "flowers", data / "scene15" / "train"
    return {
        "sticker": _marked([flowers / "roses", flowers / "tulips"], _sticker, 40),
        "lettering": _marked([scenes / "Bedroom", scenes / "LivingRoom"], _lettering, 50),
        "ground": _cut_out(data, ["cow", "horse"], ["Coast", "Forest"]),
    }


def write_set(images: Iterator[tuple[str, str, Planted]], folder: Path, masks: Path) -> None:
    """Each mask is a PNG under `masks`, at its image's own relative path."""
    for number, (split, name, planted) in enumerate(images):
        for root, image in zip((folder, masks), planted, strict=True):
            (root / split / name).mkdir(parents=True, exist_ok=True)
            image.save(root / split / name / f"{number:03}.png")
