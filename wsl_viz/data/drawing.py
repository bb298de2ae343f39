"""What the built-in data sets share. Each is drawn from fixed seeds on first use, and then kept on disk."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from wsl_viz.data.files import stored_data_folder
from wsl_viz.progress import SILENT, Progress
from wsl_viz.storage import replacing_folder

SMOOTHING = 3  # things are drawn this many times larger and then shrunk, for soft edges

Disc = tuple[float, float, float]  # x, y and radius
Draw = Callable[[Path, str, int, int], None]  # takes the set's folder, a split, a number in it and one in the whole set


def drawn_once(name: str, version: int, counts: Mapping[str, int], draw: Draw, progress: Progress = SILENT) -> Path:
    """A built-in data set's folder. `counts` has the number of samples in each split."""
    folder = stored_data_folder() / f"{name}-{version}" / name
    if not folder.is_dir():
        with replacing_folder(folder, sync=False, keep=True) as draft:
            for number, place in enumerate((split, index) for split in counts for index in range(counts[split])):
                draw(draft, *place, number)
                progress.step(f"Drawing {name}", number + 1, sum(counts.values()))
    return folder


def save(image: Image.Image, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, quality=92, subsampling=0)  # a PNG ignores these


def append(text: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(text)


def circle(corners: int) -> np.ndarray:
    """Evenly spaced points on the unit circle, as complex numbers."""
    return np.exp(2j * np.pi * np.arange(corners) / corners)


def enlarged(points: np.ndarray) -> list[tuple[float, float]]:
    """Complex points as pixels of an image that is SMOOTHING times larger."""
    return [(point.real, point.imag) for point in points * SMOOTHING]


def textured_ground(rng: np.random.Generator, side: int, colours: Sequence[tuple[int, int, int]]) -> Image.Image:
    """Mottled noise at several scales, with a faint grain in one direction."""

    def noise(cells: int) -> np.ndarray:
        coarse = Image.fromarray(rng.standard_normal((cells, cells), dtype=np.float32))
        return np.asarray(coarse.resize((side, side), Image.Resampling.BICUBIC))

    rows, columns = np.mgrid[:side, :side]
    angle = rng.uniform(0, np.pi)
    grain = np.sin((columns * np.cos(angle) + rows * np.sin(angle)) * rng.uniform(0.3, 0.8) + 2.5 * noise(5))
    texture = 9 * noise(4) + 5 * noise(14) + 4 * noise(56) + 3 * noise(side) + rng.uniform(1, 7) * grain
    return to_image(texture[..., None] + colours[int(rng.integers(len(colours)))])


def scatter(radii: Sequence[float], rng: np.random.Generator, side: int) -> list[Disc]:
    """Places where discs of these radii lie inside the image and apart."""
    discs: list[Disc] = []
    while len(discs) < len(radii):
        radius = radii[len(discs)]
        places = rng.uniform(radius + 6, side - radius - 6, (40, 2))
        free = [(x, y) for x, y in places if all(np.hypot(x - u, y - v) > radius + other + 8 for u, v, other in discs)]
        discs = [*discs, (*free[0], radius)] if free else []
    return discs


def to_image(values: np.ndarray) -> Image.Image:
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))
