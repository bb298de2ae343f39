"""The embedded set's variant: faults a few pixels across on a large ground, written once in MVTec's layout."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from wsl_viz.data.dataset import Box, Listing, Sample
from wsl_viz.data.shapes import drawn_once, scatter, textured_ground
from wsl_viz.progress import SILENT, Progress

FAULTS = "faults"
FORMAT = 1
SIDE = 448
GOOD = "good"
COLOURS = {"pit": (28, 26, 30), "rust": (176, 70, 18), "scratch": (252, 252, 250)}
COUNTS = {"train": (28, 12), "test": (12, 6)}  # good images, and those of each kind of fault

_GROUND = (150, 156, 164)
_FAULTS_AN_IMAGE = (1, 2, 1, 3)
_REACH = 20  # keeps faults apart, and off the edge
_SMOOTHING = 3


def faults_folder(progress: Progress = SILENT) -> Path:
    return drawn_once(FAULTS, FORMAT, _write, progress)


def with_boxes(listing: Listing) -> Listing:
    """MVTec's layout has no boxes. These faults never touch, so each part of a mask is one."""
    from scipy import ndimage  # slow to import, and no other reader needs it

    def boxed(sample: Sample) -> Sample:
        if sample.mask is None:
            return sample
        parts = ndimage.find_objects(ndimage.label(sample.mask(), np.ones((3, 3)))[0])
        return replace(sample, boxes=tuple(Box(sample.labels[0], x.start, y.start, x.stop, y.stop) for y, x in parts))

    return replace(listing, samples=[(split, boxed(sample)) for split, sample in listing.samples])


def _write(folder: Path, progress: Progress) -> None:
    plan = [
        (split, kind, index)
        for split, (good, faulty) in COUNTS.items()
        for kind in (GOOD, *COLOURS)
        for index in range(good if kind == GOOD else faulty)
    ]
    for number, (split, kind, index) in enumerate(plan):
        rng = np.random.default_rng([FORMAT, SIDE, number])
        image = textured_ground(rng, SIDE, [_GROUND])
        (folder / split / kind).mkdir(parents=True, exist_ok=True)
        if kind != GOOD:
            stencil = _stencil(kind, _FAULTS_AN_IMAGE[index % len(_FAULTS_AN_IMAGE)], rng)
            image.paste(COLOURS[kind], mask=stencil)
            if split == "test":
                (folder / "ground_truth" / kind).mkdir(parents=True, exist_ok=True)
                stencil.save(folder / "ground_truth" / kind / f"{index:03}_mask.png")
        image.save(folder / split / kind / f"{index:03}.jpg", quality=92, subsampling=0)
        progress.step("Drawing faults", number + 1, len(plan))


def _stencil(kind: str, count: int, rng: np.random.Generator) -> Image.Image:
    """The faults in white on black: a pit is round, rust is ragged, and a scratch is a thin line."""
    stencil = Image.new("L", (SIDE * _SMOOTHING, SIDE * _SMOOTHING))
    turns = np.exp(2j * np.pi * np.arange(12) / 12)
    for x, y, _ in scatter([_REACH] * count, rng, SIDE):
        corners = {
            "pit": rng.uniform(3, 4.5) * turns,
            "rust": rng.uniform(3.5, 6.5, len(turns)) * turns,
            "scratch": rng.uniform(7, 11) * np.array([-1, 1, 1, -1]) + 1j * np.array([-1, -1, 1, 1]),
        }[kind]
        points = (complex(x, y) + np.exp(1j * rng.uniform(0, np.pi)) * corners) * _SMOOTHING
        ImageDraw.Draw(stencil).polygon([(point.real, point.imag) for point in points], fill=255)
    return stencil.reduce(_SMOOTHING)
