"""A backbone and a data set small enough to train on in a fraction of a second."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.features import trained_once
from wsl_viz.colours import voc_palette
from wsl_viz.progress import Progress

FORMATS = Path(__file__).parents[1] / "formats"
BACKBONE = FORMATS / "model-1" / "backbone"  # a DINOv2 of one layer with random weights, which tell colours apart
COLOURS = {"blue": (30, 30, 230), "green": (30, 230, 30), "red": (230, 30, 30)}
OPTIONS = {"backbone": str(BACKBONE), "sizes": (64,)}
DESCENT = {"epochs": 4, "batch_size": 4, "learning_rate": 0.05}
FLAGS = ["--backbone", str(BACKBONE), "--size", "64"]
WIDTH, HEIGHT, SIDE = 160, 120, 48


def squares(folder, multi_label=False, names=tuple(COLOURS)):
    """18 train and 6 val images of coloured squares on grey, as PASCAL VOC with boxes, and masks for half of val."""
    for name in ("JPEGImages", "SegmentationClass", "Annotations", "ImageSets/Main"):
        (folder / name).mkdir(parents=True)
    random = np.random.default_rng(0)
    for split, count in {"train": 18, "val": 6}.items():
        stems = [f"{split}{index:02}" for index in range(count)]
        (folder / "ImageSets" / "Main" / f"{split}.txt").write_text("\n".join(stems))
        for index, stem in enumerate(stems):
            pixels = random.integers(120, 136, (HEIGHT, WIDTH, 3), dtype=np.uint8)
            mask, objects = np.zeros((HEIGHT, WIDTH), np.uint8), ""
            for place in range(2 if multi_label and index % 2 else 1):
                label, x, y = (index + place) % 3, 80 * place + random.integers(30), random.integers(70)
                pixels[y : y + SIDE, x : x + SIDE] = list(COLOURS.values())[label]
                mask[y : y + SIDE, x : x + SIDE] = label + 1
                box = f"<xmin>{x + 1}</xmin><ymin>{y + 1}</ymin><xmax>{x + SIDE}</xmax><ymax>{y + SIDE}</ymax>"
                objects += f"<object><name><![CDATA[{names[label]}]]></name><bndbox>{box}</bndbox></object>"
            Image.fromarray(pixels).save(folder / "JPEGImages" / f"{stem}.jpg", quality=95)
            (folder / "Annotations" / f"{stem}.xml").write_text(f"<annotation>{objects}</annotation>")
            if split == "val" and index < 3:
                image = Image.fromarray(mask)
                image.putpalette(voc_palette().getpalette())
                image.save(folder / "SegmentationClass" / f"{stem}.png")
    return folder


def train(data, name="tiny", **options):
    return trained_once(data, name, **OPTIONS | options)


def photo(data, index=0):
    """A validation image, whose first class is `index % 3`."""
    return data / "JPEGImages" / f"val{index:02}.jpg"


class Notes(Progress):
    def __init__(self):
        self.steps, self.records, self.warnings = [], [], []

    def step(self, stage, done, total):
        self.steps.append((stage, done))

    def record(self, **values):
        self.records.append(values)

    def warn(self, message):
        self.warnings.append(message)

    def count(self, stage):
        return sum(name.startswith(stage) for name, _ in self.steps)


@pytest.fixture(scope="session")
def single(tmp_path_factory):
    return squares(tmp_path_factory.mktemp("single") / "squares")


@pytest.fixture(scope="session")
def multi(tmp_path_factory):
    return squares(tmp_path_factory.mktemp("multi") / "squares", multi_label=True)
