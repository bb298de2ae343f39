"""Bursts of four frames, of which one shows a coloured square."""

import numpy as np
from PIL import Image

from tests.training.tiny import COLOURS, OPTIONS

TINY = OPTIONS | {"patches": False}
KINDS, FRAMES = ("blue", "empty", "red"), 4


def burst(kind, number):
    """Frame `number % FRAMES` has the square."""
    random = np.random.default_rng([KINDS.index(kind), number])
    frames = random.integers(120, 136, (FRAMES, 64, 80, 3), dtype=np.uint8)
    if kind in COLOURS:
        x, y = random.integers(24, size=2)
        frames[number % FRAMES, y : y + 40, x : x + 40] = COLOURS[kind]
    return list(map(Image.fromarray, frames))


def bursts(root, kinds=KINDS):
    """Six bursts of each kind in train, and two in test."""
    for kind in kinds:
        for number in range(8):
            (folder := root / ("train" if number < 6 else "test") / kind / f"b{number}").mkdir(parents=True)
            for frame, image in enumerate(burst(kind, number)):
                image.save(folder / f"{frame}.png")
    return root
