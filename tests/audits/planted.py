"""Squares of two close colours, with a loud mark that follows the label in train and val, and its rival in test."""

import numpy as np
import pytest
from PIL import Image

from tests.features import trained_once
from tests.training.tiny import BACKBONE

# So close that a head prefers the mark by far, and yet apart enough to be learned once the mark is muted.
SQUARES = {"cold": (114, 90, 126), "warm": (126, 90, 114)}
MARK = (20, 255, 20)
COUNTS = {"train": 12, "val": 3, "test": 5}
SIDE, CELL = 64, 8


def write_planted(folder, counts=COUNTS):
    random = np.random.default_rng(0)
    for split, count in counts.items():
        for name, colour in SQUARES.items():
            (folder / split / name).mkdir(parents=True)
            for number in range(count):
                pixels = np.kron(random.integers(110, 146, (16, 16, 1)), np.ones((4, 4, 3))).astype(np.uint8)
                x, y = CELL * random.integers(0, 5), CELL * random.integers(3, 6)
                pixels[y : y + 3 * CELL, x : x + 3 * CELL] = colour + random.integers(-2, 3, 3)
                if (name == "warm") != (split == "test"):
                    x = CELL * random.integers(0, 6)
                    pixels[: 2 * CELL, x : x + 2 * CELL] = MARK
                Image.fromarray(pixels).save(folder / split / name / f"{number}.png")
    return folder


def train(data, name="plain", **options):
    return trained_once(data, name, **{"backbone": str(BACKBONE), "sizes": (SIDE,), "patches": False} | options)


def on_mark(path, box):
    x0, y0, x1, y1 = box
    return Image.open(path).getpixel(((x0 + x1) / 2, (y0 + y1) / 2)) == MARK


def mark_concepts(audit):
    def is_mark(image, region):
        return on_mark(audit.images.samples[image].path, audit.survey.predictions[image].grid.boxes(np.array(region)))

    typical = {concept: audit.concepts.typical(concept) for concept in audit.concepts.ids}
    return [concept for concept, places in typical.items() if 2 * sum(is_mark(*one) for one in places) > len(places)]


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    return write_planted(tmp_path_factory.mktemp("planted") / "marks")
