"""A built-in data set: faults a few pixels across on a large surface, written once in MVTec's layout."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from wsl_viz.data.dataset import Box, Sample
from wsl_viz.data.drawing import SMOOTHING, circle, drawn_once, enlarged, save, scatter, textured_ground

FAULTS = "faults"
FORMAT = 1
SIDE = 448
GOOD = "good"
COLOURS = {"pit": (28, 26, 30), "rust": (176, 70, 18), "scratch": (252, 252, 250)}
_IMAGES = {  # each one's kind, and its number in that kind
    split: [(kind, index) for kind in (GOOD, *COLOURS) for index in range(good if kind == GOOD else faulty)]
    for split, good, faulty in [("train", 28, 12), ("test", 12, 6)]
}
COUNTS = {split: len(images) for split, images in _IMAGES.items()}

_GROUND = (150, 156, 164)
_FAULTS_AN_IMAGE = (1, 2, 1, 3)
_REACH = 20  # keeps faults apart, and off the edge


def with_fault_boxes(sample: Sample) -> Sample:
    """MVTec's layout has no boxes. These faults never touch, so each connected component of a mask is one."""
    from scipy import ndimage  # slow to import, and no other reader needs it

    if sample.mask is None:
        return sample
    parts = ndimage.find_objects(ndimage.label(sample.mask(), np.ones((3, 3)))[0])
    return replace(sample, boxes=tuple(Box(sample.labels[0], x.start, y.start, x.stop, y.stop) for y, x in parts))


def _draw(folder: Path, split: str, place: int, number: int) -> None:
    kind, index = _IMAGES[split][place]
    rng = np.random.default_rng([FORMAT, SIDE, number])
    image = textured_ground(rng, SIDE, [_GROUND])
    if kind != GOOD:
        stencil = _stencil(kind, _FAULTS_AN_IMAGE[index % len(_FAULTS_AN_IMAGE)], rng)
        image.paste(COLOURS[kind], mask=stencil)
        if split == "test":
            save(stencil, folder / "ground_truth" / kind / f"{index:03}_mask.png")
    save(image, folder / split / kind / f"{index:03}.jpg")


def _stencil(kind: str, count: int, rng: np.random.Generator) -> Image.Image:
    """The faults in white on black: a pit is round, rust is ragged, and a scratch is a thin line."""
    stencil = Image.new("L", (SIDE * SMOOTHING, SIDE * SMOOTHING))
    turns = circle(12)
    for x, y, _ in scatter([_REACH] * count, rng, SIDE):
        corners = {
            "pit": rng.uniform(3, 4.5) * turns,
            "rust": rng.uniform(3.5, 6.5, len(turns)) * turns,
            "scratch": rng.uniform(7, 11) * np.array([-1, 1, 1, -1]) + 1j * np.array([-1, -1, 1, 1]),
        }[kind]
        ImageDraw.Draw(stencil).polygon(enlarged(complex(x, y) + np.exp(1j * rng.uniform(0, np.pi)) * corners), 255)
    return stencil.reduce(SMOOTHING)


faults_folder = partial(drawn_once, FAULTS, FORMAT, COUNTS, _draw)
