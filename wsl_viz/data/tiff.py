"""TIFF files that Pillow cannot read in full. tifffile reads their pixels, and rasterio a GeoTIFF's coordinates."""

import logging
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from wsl_viz.errors import WslVizError, optional

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_COLOUR_BANDS: dict[int, int] = {PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.RGB: 3}
GDAL_NODATA = 42113
_GEO_TAGS = "GeoKeyDirectoryTag", "ModelTiepointTag", "ModelTransformationTag"
_MOST_TRAILING_BANDS = 16
_MOST_LATITUDE = 91  # a grid of the whole world may centre its first row on the pole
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
        self._stored_bands = sizes.get("C", 1) * sizes.get("S", 1)
        self._has_palette = self._page.photometric == PHOTOMETRIC.PALETTE and self._stored_bands == 1
        self.bands = 3 if self._has_palette else self._stored_bands
        self.orientation = int(self._page.tags.valueof("Orientation", 1))
        self._planes = math.prod(shape) // max(1, math.prod(self.size) * self._stored_bands)
        self._others = [n for n, one in enumerate(others, 1) if _is_image(one)]
        self._is_cut = _lacks_pages(file)
        self.pages = self._planes + len(self._others) + self._is_cut  # at least one page is lost from a cut file

    def planes(self) -> Iterator[tuple["Tiff", int]]:
        """Each image of the file: the header of its series, and its number there."""
        if self._is_cut:
            raise EOFError
        for series in (self, *(Tiff(self._file, number) for number in self._others)):
            yield from ((series, plane) for plane in range(series._planes))

    @property
    def is_raster(self) -> bool:
        """Whether it is read here: it has more than grey or RGB of 8 bits, or is stored in a way that Pillow lacks."""
        page = self._page
        colours = _COLOUR_BANDS.get(page.photometric)
        is_unusual = page.compression in _NEWER_CODECS or (self._file.is_bigtiff and self._file.byteorder == ">")
        is_unusual = is_unusual or (self._is_cut and page.bitspersample == 8)  # Pillow would print its own warnings
        is_deep = page.bitspersample > 8 or page.sampleformat != 1
        return self._series.is_truncated or (bool(colours) and (is_unusual or is_deep or self.bands != colours))

    @property
    def kind(self) -> str:
        """Such as "16-bit CFA"."""
        return f"{self._page.bitspersample}-bit {getattr(self._page.photometric, 'name', 'colours')}"

    @property
    def is_geotiff(self) -> bool:
        """Also true of a file that has a position but no coordinate system, since it may have no-data areas."""
        return any(tag in self._page.tags for tag in _GEO_TAGS) and self.orientation == 1

    def read(self, plane: int = 0) -> tuple[np.ndarray, bool, bool, float]:
        """The arguments of `Raster.of`, with the values as they are stored and not yet upright."""
        page = self._page
        if max(np.add(page.dataoffsets, page.databytecounts)) > self._file.filehandle.size:
            raise EOFError
        values = self._image(plane)
        if self._has_palette and page.colormap is not None:
            return (page.colormap.T[values[..., 0]] >> 8).astype(np.uint8), True, False, np.nan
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
            values, axes = np.stack(list(map(self._page_values, numbers.ravel().tolist()))), "C" + self._axes[outer:]
        values = values[tuple(slice(None) if axis in "YXCS" else slice(1) for axis in axes)]
        sides = [axes.index(axis) for axis in "YX" if axis in axes]
        return np.moveaxis(values, sides, range(len(sides))).reshape(*self.size[::-1], self._stored_bands)

    def _page_values(self, number: int) -> np.ndarray:
        series: Any = self._series
        if not (series.is_truncated and number):
            return np.asarray(series[number].asarray())
        # ImageJ may store only the first page's directory. The other pages' pixels follow the first's.
        page, file = self._page, self._file
        file.filehandle.seek(series.dataoffset + number * page.nbytes)
        return file.filehandle.read_array(file.byteorder + series.dtype.char, page.size).reshape(page.shape)


def _lacks_pages(file: tifffile.TiffFile) -> bool:
    """Whether a stack was cut short. tifffile only logs this, and gives the pages before the cut."""
    if file.is_imagej and file.series[0].kind != "imagej" and len(file.pages) == 1:  # not the stack that it states
        first = file.pages.first
        if first.is_final and file.filehandle.size >= first.dataoffsets[0] + 2 * first.nbytes:
            return True
    file.filehandle.seek(file.pages.next_page_offset or 0)
    return any(file.filehandle.read(file.tiff.offsetsize))  # the last page points to another


def _is_image(series: tifffile.TiffPageSeries) -> bool:
    """False for a thumbnail, a slide's label and a GeoTIFF's mask."""
    return not (series.kind == "svs" or series.keyframe.is_reduced or series.keyframe.is_mask)


def _is_alpha(band: np.ndarray) -> bool:
    """Aerial images often tag near infrared as alpha. True alpha is mostly opaque or clear."""
    sample = band[:: len(band) // 256 + 1]
    return bool(np.mean((sample == 0) | (sample == sample.max())) > 0.25)


@dataclass(frozen=True, eq=False)
class Georeference:
    transform: np.ndarray  # [3, 3]: an affine map from pixels to the coordinates of `crs`
    crs: Any
    size: tuple[int, int]  # of the image

    def to_degrees(self, points: np.ndarray) -> np.ndarray:
        """Pixels [K, (x, y)] to WGS 84 [K, (longitude, latitude)].

        Longitude has no jump within the image, so it passes 180 or -180 where the image crosses the antimeridian.
        """
        points = np.vstack([np.divide(self.size, 2), points])
        x, y = self.transform[:2] @ np.column_stack([points, np.ones(len(points))]).T
        degrees = np.column_stack(optional("rasterio.warp", "A GeoTIFF").transform(self.crs, "OGC:CRS84", x, y))
        centre = (degrees[0, 0] + 180) % 360 - 180
        degrees[:, 0] -= 360 * np.round((degrees[:, 0] - centre) / 360)
        return degrees[1:]

    def is_on_earth(self) -> bool:
        """False if a corner has no longitude and latitude, as when a file names the wrong coordinate system."""
        with suppress(Exception), np.errstate(invalid="ignore"):  # rasterio's errors for this have no public class
            corners = self.to_degrees(np.multiply([[0, 0], [0, 1], [1, 0], [1, 1]], self.size))
            return bool((np.abs(corners[:, 1]) <= _MOST_LATITUDE).all())
        return False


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
    if not (crs and (crs.is_geographic or crs.is_projected)) or transform.is_identity:
        return None, mask, ("The file names no coordinate system on the Earth, so its results are in pixels only.",)
    place = Georeference(np.reshape(tuple(transform), (3, 3)), crs, raster.shape[::-1])
    if not place.is_on_earth():
        return None, mask, ("The file's coordinates are not all on the Earth, so its results are in pixels only.",)
    return place, mask, ()
