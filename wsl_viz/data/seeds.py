"""The built-in data set for counting: seeds among bits of straw, with a table that says only how many there are."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import ImageDraw

from wsl_viz.data.dataset import Box, Sample
from wsl_viz.data.drawing import SMOOTHING, Disc, append, circle, drawn_once, enlarged, save, scatter, textured_ground

SEEDS = "seeds"
FORMAT = 1
SIDE = 168
COUNTS = {"train": 48, "test": 16}
MOST = 14  # seeds in an image

_GROUNDS = [(214, 196, 160), (196, 184, 160), (206, 206, 198)]
_REACH = 7
_TURNS = circle(24)


def with_seed_boxes(sample: Sample) -> Sample:
    """The true places, for scoring a model's points. They follow from the image's number."""
    return replace(sample, boxes=tuple(Box(0, x - r, y - r, x + r, y + r) for x, y, r in _seeds(int(sample.path.stem))))


def _seeds(number: int) -> list[Disc]:
    rng = np.random.default_rng([FORMAT, number])
    return scatter([_REACH] * int(rng.integers(MOST + 1)), rng, SIDE)


def _draw(folder: Path, split: str, _index: int, number: int) -> None:
    rng = np.random.default_rng([FORMAT, SIDE, number])
    image = textured_ground(rng, SIDE, _GROUNDS).resize((SIDE * SMOOTHING,) * 2)
    pen = ImageDraw.Draw(image)
    for start in rng.uniform(0, image.width, (rng.integers(10), 2)):
        pen.line([*start, *(start + rng.normal(0, 45, 2))], (150, 124, 62), 5)
    for x, y, _ in (seeds := _seeds(number)):
        outline = rng.uniform(5.5, _REACH) * (_TURNS.real + 0.62j * _TURNS.imag) * np.exp(1j * rng.uniform(0, np.pi))
        pen.polygon(enlarged(complex(x, y) + outline), tuple(rng.integers(-12, 12) + np.array([84, 48, 30])))
    save(image.reduce(SMOOTHING), folder / split / f"{number:03}.jpg")
    append("file,seeds\n" * (number == 0) + f"{split}/{number:03}.jpg,{len(seeds)}\n", folder / "labels.csv")


seeds_folder = partial(drawn_once, SEEDS, FORMAT, COUNTS, _draw)
