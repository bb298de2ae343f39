"""TIFF files that Pillow cannot read in full. tifffile reads their pixels, and rasterio a GeoTIFF's coordinates."""

import logging
import math
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from wsl_viz.errors import WslVizError, optional

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_COLOUR_BANDS: dict[int, int] = {PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.RGB: 3}
GDAL_NODATA = 42113
_MOST_TRAILING_BANDS = 16
_NEWER_CODECS = {code for code in COMPRESSION if re.search("2000|JPEGX|WEBP|LERC|PNG", code.name)}  # Pillow lacks them

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # it would print a line for each odd tag
MASK_SIDE = 2048


class Tiff:
    """The header of a file's first image. Channels that ImageJ or OME keep as pages are bands."""

    def __init__(self, file: IO[bytes] | tifffile.TiffFile, series: int = 0) -> None:
        if not isinstance(file, tifffile.TiffFile):
            file.seek(0)
            file = tifffile.TiffFile(file)
        self._file = file
        self._series, *others = file.series[series:]
        self._page = self._series.keyframe
        # An array that was saved as [height, width, 1] keeps that last axis, which its page lacks.
        axes = [pair for pair in zip(self._series.axes, self._series.shape, strict=True) if pair != ("Q", 1)]
        self._axes = "".join(axis for axis, _ in axes)
        self._shape = shape = [length for _, length in axes]
        if self._axes == "QYX" and shape[2] <= _MOST_TRAILING_BANDS < min(shape[:2]):
            self._axes = "YXC"  # tifffile stores an array [height, width, bands] as a page for each row
        sizes = dict(zip(self._axes, shape, strict=True))
        self.size = sizes.get("X", 1), sizes.get("Y", 1)
        self.bands = sizes.get("C", 1) * sizes.get("S", 1)
        self.orientation = int(self._page.tags.valueof("Orientation", 1))
        self._planes = math.prod(shape) // max(1, math.prod(self.size) * self.bands)
        self._others = [n for n, one in enumerate(others, 1) if one.kind != "svs" and not one.keyframe.is_reduced]
        self.pages = self._planes + len(self._others)

    def planes(self) -> Iterator[tuple["Tiff", int]]:
        """Each image of the file: the header of its series, and its number there."""
        for series in (self, *(Tiff(self._file, number) for number in self._others)):
            yield from ((series, plane) for plane in range(series._planes))

    @property
    def is_raster(self) -> bool:
        """Whether it is read here: it has more than grey or RGB of 8 bits, or is stored in a way that Pillow lacks."""
        page = self._page
        colours = _COLOUR_BANDS.get(page.photometric)
        is_unusual = page.compression in _NEWER_CODECS or (self._file.is_bigtiff and self._file.byteorder == ">")
        is_deep = page.bitspersample > 8 or page.sampleformat != 1
        return bool(colours) and (is_unusual or is_deep or self.bands != colours)

    @property
    def kind(self) -> str:
        """Such as "16-bit CFA"."""
        return f"{self._page.bitspersample}-bit {getattr(self._page.photometric, 'name', 'colours')}"

    @property
    def is_geotiff(self) -> bool:
        return bool(self._page.is_geotiff) and self.orientation == 1

    def read(self, plane: int = 0) -> tuple[np.ndarray, bool, bool, float]:
        """The arguments of `Raster.of`, with the values as they are stored and not yet upright."""
        page = self._page
        if max(np.add(page.dataoffsets, page.databytecounts)) > self._file.filehandle.size:
            raise EOFError
        values = self._image(plane)
        values = np.abs(values) if values.dtype.kind == "c" else values
        nodata = float(page.tags.valueof(GDAL_NODATA, "").replace(",", ".") or "nan")
        has_alpha = page.extrasamples[-1:] in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))
        has_alpha = has_alpha and _is_alpha(values[..., -1])
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            white = 2**page.bitspersample - 1 if values.dtype.kind == "u" else -1
            values[..., 0], nodata = white - values[..., 0], white - nodata
        return values, page.photometric == PHOTOMETRIC.RGB, has_alpha, nodata

    def _image(self, plane: int) -> np.ndarray:
        """[height, width, bands]. Of a stack, only the pages of that plane are decoded."""
        outer = len(self._shape) - self._page.ndim
        if self._axes == "YXC" or not outer:
            values, axes = self._series.asarray().reshape(self._shape), self._axes
        else:
            lengths = [1 if axis == "C" else n for axis, n in zip(self._axes[:outer], self._shape, strict=False)]
            places = zip(self._axes, np.unravel_index(plane, lengths), strict=False)
            first = tuple(slice(None) if axis == "C" else slice(at, at + 1) for axis, at in places)
            numbers = np.arange(math.prod(self._shape[:outer])).reshape(self._shape[:outer])[first]
            pages: list[Any] = [self._series[number] for number in numbers.ravel().tolist()]
            values, axes = np.stack([page.asarray() for page in pages]), "C" + self._axes[outer:]
        values = values[tuple(slice(None) if axis in "YXCS" else slice(1) for axis in axes)]
        sides = [axes.index(axis) for axis in "YX" if axis in axes]
        return np.moveaxis(values, sides, range(len(sides))).reshape(*self.size[::-1], self.bands)


def _is_alpha(band: np.ndarray) -> bool:
    """Aerial images often tag near infrared as alpha. True alpha is mostly opaque or clear."""
    sample = band[:: len(band) // 256 + 1]
    return bool(np.mean((sample == 0) | (sample == sample.max())) > 0.25)


@dataclass(frozen=True, eq=False)
class Georeference:
    transform: np.ndarray  # [3, 3]: an affine map from pixels to the coordinates of `crs`
    crs: Any

    def to_degrees(self, points: np.ndarray) -> np.ndarray:
        """Pixels [K, (x, y)] to WGS 84 [K, (longitude, latitude)]."""
        x, y = self.transform[:2] @ np.column_stack([points, np.ones(len(points))]).T
        return np.column_stack(optional("rasterio.warp", "A GeoTIFF").transform(self.crs, "OGC:CRS84", x, y))


def read_geotiff(content: bytes, name: str) -> tuple[Georeference | None, np.ndarray | None, tuple[str, ...]]:
    """Its georeference, a mask of the pixels that hold data if some do not, and warnings."""
    try:
        rasterio = optional("rasterio", "Its coordinates and no-data areas are not read")
    except WslVizError as error:
        return None, None, (str(error),)
    with warnings.catch_warnings(action="ignore"), rasterio.MemoryFile(content) as file, file.open() as raster:
        step = -(-max(raster.shape) // MASK_SIDE)
        shape = -(-raster.height // step), -(-raster.width // step)
        masks = raster.read_masks(out_shape=(raster.count, *shape)) > 0
        if np.dtype(raster.dtypes[0]).kind == "f":
            masks &= np.isfinite(raster.read(out_shape=masks.shape))
        # GDAL leaves an alpha band itself unmasked.
        valid = masks[[one.name != "alpha" for one in raster.colorinterp]].any(axis=0)
        points, crs = raster.gcps
        transform, crs = (rasterio.transform.from_gcps(points), crs) if points else (raster.transform, raster.crs)
    if not valid.any():
        raise WslVizError(f"{name}: every pixel is marked as no data.")
    mask = None if valid.all() else valid
    if crs and (crs.is_geographic or crs.is_projected) and not transform.is_identity:
        return Georeference(np.reshape(tuple(transform), (3, 3)), crs), mask, ()
    return None, mask, ("The file names no coordinate system on the Earth, so its results are in pixels only.",)
