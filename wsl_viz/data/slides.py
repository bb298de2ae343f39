"""Whole-slide images through OpenSlide: by level and region, and never whole."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import filterfalse
from pathlib import Path
from typing import IO

import cv2
import numpy as np
import tifffile
from PIL import Image

from wsl_viz.data.files import folded, walk
from wsl_viz.data.images import content_digest
from wsl_viz.errors import WslVizError, optional, reading_file
from wsl_viz.grid import covered_shares
from wsl_viz.limits import MAX_PIXELS

SLIDE_SUFFIXES = (".svs", ".ndpi", ".mrxs", ".scn", ".vms", ".vmu", ".svslide", ".bif")
TIFF_SUFFIXES = (".tif", ".tiff", ".btf")
FEATURE_SUFFIXES = (".h5", ".hdf5", ".npz", ".pt")  # of two files of one slide, the earlier kind is read
OVERVIEW_SIDE = 2048
READ_SIDE = 2048  # the most that one call of OpenSlide decodes
TISSUE_SHARE = 0.25  # of a patch
STAIN = 12, 30  # the range of the least chroma of tissue, of 255
DARK = 30, 0.75  # grey tissue is above this level, and below this share of the glass's
_PLAUSIBLE_MPP = 0.02, 20  # a TIFF's default of 72 dots an inch is no measurement
_FORMAT_FOLDER = re.compile(r"(?<![a-z])(h5|hdf5|npz|pt)(?![a-z\d])", re.IGNORECASE)
_SAMPLED_BYTES = 1 << 18


def is_feature_file(path: Path) -> bool:
    return path.suffix.lower() in FEATURE_SUFFIXES


def is_slide(path: Path, content: IO[bytes] | None = None) -> bool:
    """Whether a file has a scanner's suffix, or is a tiled RGB TIFF pyramid that is not a GeoTIFF."""
    if path.suffix.lower() not in TIFF_SUFFIXES:
        return path.suffix.lower() in SLIDE_SUFFIXES
    with suppress(Exception), tifffile.TiffFile(content or path) as tiff:  # reading it as an image will say why
        page = tiff.pages.first
        if page.is_tiled and not page.is_geotiff and page.dtype == np.uint8 and page.samplesperpixel in (3, 4):
            smaller = (one.aspage().is_tiled and one.shape[1] < page.shape[1] for one in tiff.pages[1:3])
            return page.is_svs or any(smaller) or page.imagewidth * page.imagelength > MAX_PIXELS
    return False


def is_slide_or_features(path: Path) -> bool:
    return is_feature_file(path) or is_slide(path)


def one_for_each_slide(files: Sequence[Path]) -> list[Path]:
    """Without the feature files that repeat a better one.

    CLAM writes a slide's features twice, in h5_files/ and pt_files/, and only its .h5 has the coordinates. In CLAM's
    and TRIDENT's output, the folder patches/ holds coordinates alone.
    """

    def slide(file: Path) -> tuple[str, ...]:
        return *filterfalse(_FORMAT_FOLDER.search, file.parent.parts), folded(file.stem)

    def rank(file: Path) -> int:
        return FEATURE_SUFFIXES.index(file.suffix.lower())

    coordinates = {file for file in files if is_feature_file(file) and file.parent.name == "patches"}
    features = sorted(set(filter(is_feature_file, files)) - coordinates, key=rank, reverse=True)
    best, stems = {slide(file): rank(file) for file in features}, {folded(file.stem) for file in features}
    repeats = {file for file in features if rank(file) > best[slide(file)]}
    repeats |= {file for file in coordinates if folded(file.stem).removesuffix("_patches") in stems}
    return [file for file in files if file not in repeats]


def sampled_digest(path: Path) -> str:
    """Identifies a file of gigabytes by its size and nine evenly spread pieces."""
    size = path.stat().st_size
    with path.open("rb") as file:
        starts = np.linspace(0, max(0, size - _SAMPLED_BYTES), 9 if size > _SAMPLED_BYTES else 1).astype(int)
        pieces = [file.read(_SAMPLED_BYTES) for start in starts.tolist() if file.seek(start) >= 0]
    return content_digest(b"".join([str(size).encode(), *pieces]))


def slide_beside(features: Path, folder: Path | None = None) -> Path | None:
    """The slide with a feature file's name: under `folder`, or else in the file's folder, its parent or a sibling."""
    parent = features.absolute().parent
    places: Iterable[Path] = [parent, parent.parent, *sorted(parent.parent.glob("*/"))[:50]]
    if folder:
        places = (place for place, _ in walk(folder, lambda _: None))
    names = [features.stem + one for suffix in (*SLIDE_SUFFIXES, *TIFF_SUFFIXES) for one in (suffix, suffix.upper())]
    with suppress(OSError):
        return next((place / name for place in places for name in names if (place / name).is_file()), None)
    return None


def slide_preview(path: Path) -> Image.Image:
    """The overview of a slide, or of a feature file's slide. It is plain grey if that slide is not found."""
    slide = slide_beside(path) if is_feature_file(path) else path
    return Slide(slide).overview if slide else Image.new("RGB", (64, 64), "lightgrey")


class Slide:
    """An open slide, which several threads may read. Coordinates are in full-resolution pixels."""

    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path, self.name = path, name or str(path)
        self._openslide = optional("openslide", self.name)
        with reading_file(self.name, self._cause):
            self.digest = sampled_digest(path)
            self._file = self._openslide.OpenSlide(path)
        self.width, self.height = self._file.dimensions
        stated = self._file.properties
        mpp = float(stated.get("openslide.mpp-x", 0))
        self.mpp = mpp if _PLAUSIBLE_MPP[0] <= mpp <= _PLAUSIBLE_MPP[1] else None  # microns per pixel
        self.origin = int(stated.get("openslide.bounds-x", 0)), int(stated.get("openslide.bounds-y", 0))

    def read(self, box: Sequence[float], size: tuple[int, int]) -> Image.Image:
        """The box (x0, y0, x1, y1) as RGB of this size, from the coarsest level that has the detail."""
        x0, y0, x1, y1 = box
        across, down = (x1 - x0) / size[0], (y1 - y0) / size[1]
        # A level's downsample is seldom exactly the 4 or 16 that it stands for.
        level = self._file.get_best_level_for_downsample(1.02 * min(across, down))
        shrink = self._file.level_downsamples[level]
        step, whole = max(1, int(READ_SIDE * shrink / max(across, down))), Image.new("RGB", size)
        for top in range(0, size[1], step):
            for left in range(0, size[0], step):
                piece = min(step, size[0] - left), min(step, size[1] - top)
                extent = piece[0] * across / shrink, piece[1] * down / shrink
                corner, stored = (round(x0 + left * across), round(y0 + top * down)), tuple(map(math.ceil, extent))
                with reading_file(self.name, self._cause):
                    region = self._file.read_region(corner, level, stored)
                glass = Image.new("RGB", region.size, "white")  # where the scanner stored nothing
                glass.paste(region, mask=region)
                whole.paste(glass.resize(piece, Image.Resampling.BICUBIC, (0, 0, *extent), reducing_gap=2), (left, top))
        return whole

    @cached_property
    def overview(self) -> Image.Image:
        shrink = max(1, max(self.width, self.height) / OVERVIEW_SIDE)
        size = max(1, round(self.width / shrink)), max(1, round(self.height / shrink))
        return self.read((0, 0, self.width, self.height), size)

    @cached_property
    def tissue(self) -> np.ndarray:
        """bool, the size of `overview`: what is stained (Otsu's threshold on chroma), or clearly darker than glass.

        The threshold is held within STAIN, or it would split a slide of only glass or only tissue in two.
        """
        pixels = cv2.medianBlur(np.asarray(self.overview), 5)
        light = pixels.max(axis=2)
        chroma = light - pixels.min(axis=2)
        otsu = cv2.threshold(chroma, 0, 1, cv2.THRESH_OTSU)[0]
        is_dark = (light > DARK[0]) & (light < DARK[1] * np.quantile(light, 0.9))
        return np.asarray((chroma > np.clip(otsu, *STAIN)) | is_dark)

    def on_tissue(self, corners: np.ndarray, side: float) -> np.ndarray:
        """bool [N]: which of the squares at `corners` [N, (x0, y0)] hold enough tissue."""
        scale = np.divide(self.tissue.shape[::-1], (self.width, self.height))
        shares = covered_shares(self.tissue, np.hstack([corners * scale, (corners + side) * scale]))
        inside = (corners + side / 2 <= (self.width, self.height)).all(axis=1) | ~corners.any(axis=1)
        return np.asarray(inside & (shares >= TISSUE_SHARE))

    def patches(self, side: int) -> np.ndarray:
        """[N, (x0, y0)]: the squares of a regular grid that hold tissue, row by row."""
        corners = np.stack(np.meshgrid(range(0, self.width, side), range(0, self.height, side)), axis=-1).reshape(-1, 2)
        if not len(corners := corners[self.on_tissue(corners, side)]):
            raise WslVizError(f"{self.name}: no tissue was found on the slide, so its bag is empty.")
        return corners

    def _cause(self, error: Exception) -> str:
        if isinstance(error, self._openslide.OpenSlideUnsupportedFormatError):
            return "not a slide that OpenSlide reads, or damaged or cut short"
        return f"the slide is damaged ({str(error).rstrip('.')})"
