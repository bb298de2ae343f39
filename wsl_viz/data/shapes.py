"""The embedded data set: shapes on textured ground, written once in the layout of PASCAL VOC.

"ring" and "ring and cross" both show a ring, so only the absence of a cross tells the first from the second.
An image has up to two classes, or none: were there always one, a class could be learned as "none of the others".
"""

import colorsys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from wsl_viz.colours import voc_palette
from wsl_viz.data.files import stored_data_folder
from wsl_viz.progress import SILENT, Progress
from wsl_viz.storage import replacing_folder

SHAPES = "shapes"
FORMAT = 2
SIDE = 224
CLASSES = {"ring": ("ring",), "ring and cross": ("ring", "cross"), "star": ("star",), "triangle": ("triangle",)}
SCENES = [(0,), (1,), (2,), (3,), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3), ()]  # the classes of each image in turn
COUNTS = {"train": 120, "val": 40}

_SMOOTHING = 3  # shapes are drawn this many times larger and shrunk, for soft edges
_GROUNDS = [(214, 196, 160), (150, 172, 132), (160, 172, 186), (196, 164, 142), (92, 104, 116), (206, 206, 198)]

Disc = tuple[float, float, float]  # x, y and radius


def shapes_folder(progress: Progress = SILENT) -> Path:
    return drawn_once(SHAPES, FORMAT, _write, progress)


def drawn_once(name: str, version: int, write: Callable[[Path, Progress], None], progress: Progress) -> Path:
    """An embedded set's folder. The images are drawn on the first call, from fixed seeds."""
    folder = stored_data_folder() / f"{name}-{version}" / name
    if not folder.is_dir():
        with replacing_folder(folder, sync=False, keep=True) as draft:
            write(draft, progress)
    return folder


def _write(folder: Path, progress: Progress) -> None:
    for name in ("JPEGImages", "SegmentationClass", "Annotations", "ImageSets/Main"):
        (folder / name).mkdir(parents=True)
    number, names, palette = 0, list(CLASSES), voc_palette().getpalette() or []
    for split, count in COUNTS.items():
        stems = [f"{split}_{index:03}" for index in range(count)]
        (folder / "ImageSets" / "Main" / f"{split}.txt").write_text("\n".join(stems))
        for index, stem in enumerate(stems):
            shown = [(label, shape) for label in SCENES[index % len(SCENES)] for shape in CLASSES[names[label]]]
            image, outlines = _scene([shape for _, shape in shown], np.random.default_rng([FORMAT, number]))
            image.save(folder / "JPEGImages" / f"{stem}.jpg", quality=92, subsampling=0)
            mask = Image.new("P", image.size)
            mask.putpalette(palette)
            objects = ""
            for (label, _), outline in zip(shown, outlines, strict=True):
                mask.paste(label + 1, mask=outline)
                objects += _object_xml(names[label], outline)
            mask.save(folder / "SegmentationClass" / f"{stem}.png")
            (folder / "Annotations" / f"{stem}.xml").write_text(f"<annotation>{objects}</annotation>")
            number += 1
            progress.step("Drawing shapes", number, sum(COUNTS.values()))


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
        image.paste(_to_image(np.broadcast_to(light * colour * 255, (SIDE, SIDE, 3))), mask=stencil)
        if not is_pebble:
            outlines.append(stencil.convert("1", dither=Image.Dither.NONE))
    return image, outlines


def textured_ground(rng: np.random.Generator, side: int, colours: Sequence[tuple[int, int, int]]) -> Image.Image:
    """Mottled noise at several scales, with a faint grain in one direction."""

    def noise(cells: int) -> np.ndarray:
        coarse = Image.fromarray(rng.standard_normal((cells, cells), dtype=np.float32))
        return np.asarray(coarse.resize((side, side), Image.Resampling.BICUBIC))

    rows, columns = np.mgrid[:side, :side]
    angle = rng.uniform(0, np.pi)
    grain = np.sin((columns * np.cos(angle) + rows * np.sin(angle)) * rng.uniform(0.3, 0.8) + 2.5 * noise(5))
    texture = 9 * noise(4) + 5 * noise(14) + 4 * noise(56) + 3 * noise(side) + rng.uniform(1, 7) * grain
    return _to_image(texture[..., None] + colours[int(rng.integers(len(colours)))])


def scatter(radii: Sequence[float], rng: np.random.Generator, side: int) -> list[Disc]:
    """Places where discs of these radii lie inside the image and apart."""
    discs: list[Disc] = []
    while len(discs) < len(radii):
        radius = radii[len(discs)]
        places = rng.uniform(radius + 6, side - radius - 6, (40, 2))
        free = [(x, y) for x, y in places if all(np.hypot(x - u, y - v) > radius + other + 8 for u, v, other in discs)]
        discs = [*discs, (*free[0], radius)] if free else []
    return discs


def _stencil(shape: str, disc: Disc, angle: float) -> Image.Image:
    """The shape in white on black."""
    turns = np.exp(2j * np.pi * np.arange(60) / 60)
    arm = np.array([0.28 - 0.28j, 0.96 - 0.28j, 0.96 + 0.28j])
    corners = {
        "ring": turns,
        "cross": np.concatenate([arm * 1j**quarter for quarter in range(4)]),
        "star": turns[::6] * np.tile([1.05, 0.48], 5),
        "triangle": 1.05 * turns[::20],
        "pebble": turns.real + 0.75j * turns.imag,
    }[shape]
    stencil = Image.new("L", (SIDE * _SMOOTHING, SIDE * _SMOOTHING))
    for scale, fill in [(1, 255), (0.56, 0)] if shape == "ring" else [(1, 255)]:
        points = (complex(*disc[:2]) + scale * disc[2] * np.exp(1j * angle) * corners) * _SMOOTHING
        ImageDraw.Draw(stencil).polygon([(point.real, point.imag) for point in points], fill=fill)
    return stencil.reduce(_SMOOTHING)


def _to_image(values: np.ndarray) -> Image.Image:
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))
