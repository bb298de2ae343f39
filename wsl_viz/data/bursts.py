"""The built-in data set of bags: a camera trap's bursts, in which a beetle crosses one or two frames of five."""

from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from wsl_viz.data.beetles import CLASSES, SIDE, draw_beetle, draw_ground
from wsl_viz.data.drawing import drawn_once, save

BURSTS = "bursts"
FORMAT = 1
KINDS = (*CLASSES, "empty")
COUNTS = {"train": 24, "test": 9}  # bursts, which take the kinds in turn
FRAMES, FRAME_SIDE = 5, 140
_FIRST = 1000  # of the drawings, so that none is also in the set of single beetles
_SHAKE = 12  # pixels by which the camera moves between frames


def beetle_frames(number: int) -> range:
    """The frames of a burst that show its beetle, counted from 0."""
    first, length = np.random.default_rng([FORMAT, number]).integers([0, 1], [FRAMES - 1, 3])
    return range(first, first + length * (number % len(KINDS) < len(CLASSES)))


def draw_burst(number: int) -> list[Image.Image]:
    rng, kind = np.random.default_rng([FORMAT, number, 1]), number % len(KINDS)
    ground, frames = draw_ground(_FIRST + number, on_grass=number // len(KINDS) % 2 == 0), []
    for frame in range(FRAMES):
        image = ground.copy()
        if frame in beetle_frames(number):
            beetle = draw_beetle(2 * (_FIRST + FRAMES * number + frame) + kind)
            image.paste(beetle, mask=beetle)
        x, y = rng.integers(_SHAKE + 1, size=2).tolist()
        frames.append(image.resize((FRAME_SIDE, FRAME_SIDE), box=(x, y, x + SIDE - _SHAKE, y + SIDE - _SHAKE)))
    return frames


def _draw(folder: Path, split: str, _index: int, number: int) -> None:
    for frame, image in enumerate(draw_burst(number), 1):
        save(image, folder / split / KINDS[number % len(KINDS)] / f"burst{number:02}" / f"{frame}.jpg")


bursts_folder = partial(drawn_once, BURSTS, FORMAT, COUNTS, _draw)
