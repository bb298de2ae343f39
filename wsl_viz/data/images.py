"""Any common image file, as upright 8-bit RGB."""

import hashlib
import io
import struct
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from wsl_viz.data.image_formats import is_deep_png, load, open_header
from wsl_viz.data.intensity import STRIP_PIXELS, IntensityWindow, Raster
from wsl_viz.data.tiff import SIGNATURES, Georeference, Tiff, read_geotiff
from wsl_viz.errors import WslVizError, reading_file
from wsl_viz.limits import MAX_PIXELS

SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "jpg jpeg jpe jfif mpo png webp tif tiff bmp gif avif heic heif hif".split()  # noqa: SIM905
)
# Formats that are not read. Their files get a message that says so, and are never skipped as unrelated files.
UNREAD_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "ppm pgm pbm pnm pam pfm tga pcx jp2 j2k jxl qoi psd exr dcm fits cr3 raf orf rw2".split()  # noqa: SIM905
)
WORKING_SIDE = 720
FIRST_PAGE = "Only the first page or frame of the file is read."
_CHECKING_SIDE = 16
_BANDS_A_PIXEL = 4  # an image of more bands reaches the limit with fewer pixels
# What sets an image upright, by its EXIF orientation.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

ImageSource = str | Path | bytes | Image.Image | np.ndarray


class Shape(NamedTuple):
    """An image's upright size, and its EXIF orientation."""

    width: int
    height: int
    orientation: int = 1


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright image. `width` and `height` are the original's; `pixels` may be a smaller RGB copy.

    Photos with one `digest` have the same pixels. It is that of the bytes that were decoded, or else of the pixels.
    An image of more than 8 bits or 3 bands keeps its `raster`, so that each model can see it through its own `window`.
    A GeoTIFF has a `georeference`, and `valid`, a bool mask at some size, if it has no-data areas.
    """

    name: str
    pixels: Image.Image
    width: int
    height: int
    digest: str = ""
    raster: Raster | None = field(default=None, repr=False)
    window: IntensityWindow | None = None  # none for the raster's own
    notes: tuple[str, ...] = ()  # the `warnings` that do not depend on the window
    georeference: Georeference | None = field(default=None, repr=False)
    valid: np.ndarray | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not self.digest:
            sizes = f"{self.width} {self.height} {self.pixels.size}".encode()
            object.__setattr__(self, "digest", content_digest(sizes + self.pixels.tobytes()))

    @property
    def bands(self) -> int:
        """The number of bands, if it needs an intensity window. 0 for grey or RGB of 8 bits."""
        return self.raster.band_count if self.raster and self.raster.needs_window else 0

    def with_pixels(self, pixels: Image.Image) -> "Photo":
        return replace(self, pixels=pixels, digest="", raster=None, notes=self.warnings)

    def windowed(self, window: IntensityWindow | None) -> "Photo":
        """As a model with this window sees it. An image of 8-bit grey or RGB is the same under every window."""
        raster = self.raster
        if window == self.window:
            return self
        if raster is None:
            if window is None or max(window.bands) < 3:
                return self
            lacking = f"The model was trained on {window.band_choice}, and this image has only grey or RGB."
            return replace(self, window=window, notes=(*self.notes, lacking))
        if window and not window.fits(raster.band_count) and window.band_count != raster.values.shape[2]:
            raise WslVizError(
                f"{self.name}: the model was trained on {window.band_count}-band images, "
                f"and this is a {raster.band_count}-band image."
            )
        pixels = Image.fromarray(raster.render(window or raster.own_window()))
        digest = source_digest(self.digest) + (f"+{content_digest(repr(window).encode())}" if window else "")
        return replace(self, pixels=pixels, digest=digest, window=window)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Warnings about the bands or pages that were not read."""
        found = list(self.notes)
        if self.raster:
            window = self.window or self.raster.own_window()
            low, high = self.raster.limits[np.minimum(window.bands, len(self.raster.limits) - 1)].T
            step = np.subtract(window.high, window.low) / 255
            found += [f"Only {window.band_choice} are read."] * bool(window.band_choice)
            if self.window and self.raster.dtype != np.uint8 and all((high < window.low + step) | (low > window.high)):
                found.append(f"The image's values are all outside the model's intensity window, {window}.")
        return tuple(found)

    def within(self, side: int) -> Image.Image:
        """The pixels, shrunk if need be so that the longer side is at most `side`."""
        shrink = side / max(self.pixels.size)
        if shrink >= 1:
            return self.pixels
        size = max(1, round(self.pixels.width * shrink)), max(1, round(self.pixels.height * shrink))
        return self.pixels.resize(size, Image.Resampling.BILINEAR)


def content_digest(content: bytes) -> str:
    """A content hash, which identifies an image whatever its file is called."""
    return hashlib.sha256(content).hexdigest()[:32]


def source_digest(digest: str) -> str:
    """The part of a photo's digest that is the same under every intensity window."""
    return digest.partition("+")[0]


def image_bytes(image: Image.Image, kind: str = "PNG", **options: Any) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def read_photo(
    source: ImageSource, name: str | None = None, *, full_size: bool = False, max_pixels: int = MAX_PIXELS
) -> Photo:
    """Read a path, a file's bytes, a Pillow image or an array [height, width(, channels)].

    Unless `full_size` is set, a large image is shrunk by a whole factor, keeping its shorter side at
    WORKING_SIDE or more, which makes a phone photo several times quicker to decode.
    An image of more than `max_pixels` is refused before it is decoded.
    """
    name = name or (str(source) if isinstance(source, str | Path) else "image")
    return _read(source, name, None if full_size else WORKING_SIDE, max_pixels)


def check_image(path: Path, name: str) -> Photo:
    """A thumbnail. Raises what `read_photo` would, but sooner: a JPEG is decoded at an eighth of its size."""
    return _read(path, name, _CHECKING_SIDE, MAX_PIXELS)


def measure(path: Path) -> Shape:
    """From the file's header alone."""
    with reading_image(str(path)), path.open("rb") as file:
        header = _header(file)
        orientation = header.orientation if isinstance(header, Tiff) else _orientation(header)
        # Pillow gives a TIFF's upright size.
        is_swapped = orientation > 4 and (isinstance(header, Tiff) or header.format != "TIFF")
        width, height = header.size[::-1] if is_swapped else header.size
        return Shape(width, height, orientation)


@contextmanager
def opened(source: Path | bytes, name: str) -> Iterator[Image.Image]:
    """Yield a mask as Pillow reads it, if it is within the pixel limit. A decoder's fault becomes a WslVizError."""
    with reading_image(name), open_file(source) as file:
        _check_size(image := open_header(file), name, MAX_PIXELS)
        yield image


def is_image(path: Path) -> bool:
    """Whether a file claims to be an image by its suffix, or is one by its content."""
    if path.suffix.lower() in SUFFIXES | UNREAD_SUFFIXES:
        return True
    if path.is_file():  # opening a pipe would wait for ever
        with suppress(WslVizError):
            return bool(measure(path))
    return False


def reading_image(name: str) -> AbstractContextManager[None]:
    return reading_file(name, lambda error: _cause(error, Path(name).suffix.lower()))


def _cause(error: Exception, suffix: str) -> str:
    if isinstance(error, UnidentifiedImageError):
        if suffix in UNREAD_SUFFIXES:
            return f"{suffix[1:].upper()} images are not read; convert it to PNG"
        return "not a JPEG, PNG, WebP, TIFF, BMP, GIF, AVIF or HEIC image, or damaged"
    if isinstance(error, Image.DecompressionBombError):
        return "too many pixels for its format's decoder; shrink it, or convert it to PNG"
    if isinstance(error, NotImplementedError):
        return f"its kind of TIFF is not read ({error})"
    return "the image is damaged or cut short"


def open_file(source: str | Path | bytes) -> IO[bytes]:
    return io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb")


def _header(file: IO[bytes]) -> Image.Image | Tiff:
    tiff = Tiff(file) if file.read(4) in SIGNATURES else None
    if tiff and tiff.is_raster:
        return tiff
    file.seek(0)
    try:
        return open_header(file)
    except UnidentifiedImageError as error:
        raise NotImplementedError(tiff.kind) if tiff else error from None


def _check_size(image: Image.Image | Tiff | np.ndarray, name: str, max_pixels: int) -> None:
    width, height = image.shape[1::-1] if isinstance(image, np.ndarray) else image.size
    bands = image.bands if isinstance(image, Tiff) else 1
    limit = max_pixels * min(1, _BANDS_A_PIXEL / bands)
    if not 0 < width * height <= limit:
        fault = f"past the limit of {limit / 10**6:g} megapixels" + f" for {bands} bands" * (limit < max_pixels)
        raise WslVizError(f"{name}: {width} x {height} pixels is {fault if width and height else 'empty'}.")


def _read(source: ImageSource, name: str, side: int | None, max_pixels: int) -> Photo:
    with reading_image(name):
        if isinstance(source, np.ndarray):
            return _from_array(source, name, side, max_pixels)
        if isinstance(source, Image.Image):
            _check_size(source, name, max_pixels)
            return _from_pillow(source, name, side)
        with open_file(source) as file:  # what is no image, or too large a one, is refused before all of it is read
            _check_size(_header(file), name, max_pixels)
            file.seek(0)
            content = file.read()
        digest = content_digest(content) + "-full" * (side is None)
        header = _header(io.BytesIO(content))
        if isinstance(header, Tiff):
            values, is_colour, has_alpha, nodata = header.read()
            raster = Raster.of(upright(values, header.orientation), is_colour, has_alpha, nodata)
            photo = _from_raster(raster, name, side, digest)
            return _georeferenced(replace(photo, notes=(FIRST_PAGE,) * (header.pages > 1)), content)
        if is_deep_png(header):
            from imagecodecs import png_decode

            values = upright(np.atleast_3d(png_decode(content)), _orientation(header))
            return _from_raster(Raster.of(values, values.shape[2] > 2, values.shape[2] % 2 == 0), name, side, digest)
        is_stack = Tiff(io.BytesIO(content)).pages > 1 if header.format == "TIFF" else getattr(header, "is_animated", 0)
        photo = _from_pillow(header, name, side, digest)
        return _georeferenced(replace(photo, notes=(FIRST_PAGE,) * is_stack), content)


def _georeferenced(photo: Photo, content: bytes) -> Photo:
    if content[:4] not in SIGNATURES or not Tiff(io.BytesIO(content)).is_geotiff:
        return photo
    georeference, valid, notes = read_geotiff(content, photo.name)
    return replace(photo, georeference=georeference, valid=valid, notes=photo.notes + notes)


def _from_array(array: np.ndarray, name: str, side: int | None, max_pixels: int) -> Photo:
    is_shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[2] < max(5, min(array.shape[:2])))
    if not is_shaped or array.dtype.kind not in "buif" or not array.size:
        raise WslVizError(f"{name}: an array must be numbers [height, width(, channels)], not {array.shape}.")
    _check_size(array, name, max_pixels)
    if array.dtype == np.uint8 and array.shape[2:] in ((), (3,)):
        return _from_pillow(Image.fromarray(array), name, side)
    return _from_raster(Raster.of_array(array.copy()), name, side)


def _from_raster(raster: Raster, name: str, side: int | None, digest: str = "") -> Photo:
    if not raster.has_data:
        raise WslVizError(f"{name}: every pixel is marked as no data.")
    height, width, _ = raster.values.shape
    raster = raster.reduced(_factor((width, height), side))
    digest = digest or content_digest(f"{width} {height} {raster.limits}".encode() + raster.values.tobytes())
    return Photo(name, Image.fromarray(raster.render(raster.own_window())), width, height, digest, raster)


def _from_pillow(image: Image.Image, name: str, side: int | None, digest: str = "") -> Photo:
    """A `digest` means that the image was opened from a file here, so it may be changed in place."""
    size = image.size
    if digest and side:
        image.draft(None, (side, side))
    load(image)  # Pillow turns a TIFF upright as it loads, and gives its upright size from the start
    orientation = _orientation(image)
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        raster = Raster.of(upright(np.atleast_3d(np.asarray(image)), orientation), is_colour=False, has_alpha=False)
        return _from_raster(raster, name, side, digest)
    if digest and not side and image.mode == "RGB" and orientation == 1 and not image.has_transparency_data:
        pixels = image  # a copy of a whole scene would double its memory
        pixels.info.clear()
    else:
        pixels = _upright_rgb(image, orientation, _factor(image.size, side))
    return Photo(name, pixels, *(size[::-1] if orientation > 4 else size), digest)


def _factor(size: tuple[int, int], side: int | None) -> int:
    return max(1, min(size) // side) if side else 1


def upright(values: np.ndarray, orientation: int) -> np.ndarray:
    """An array [height, width, ...] with an EXIF orientation applied."""
    values = values.swapaxes(0, 1) if 4 < orientation <= 8 else values
    return values[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation. Damaged metadata is ignored, as in a browser."""
    with suppress(SyntaxError, ValueError, TypeError, OSError, struct.error):
        if (orientation := image.getexif().get(ExifTags.Base.Orientation)) in _TURNS:
            return int(orientation)
    return 1


def _upright_rgb(image: Image.Image, orientation: int, factor: int) -> Image.Image:
    """Rotate, composite on white and shrink by `factor`, one strip at a time."""
    width, height = image.size[::-1] if orientation > 4 else image.size
    step = factor * max(1, STRIP_PIXELS // (width * factor))
    result = Image.new("RGB", (-(-width // factor), -(-height // factor)), None)
    for top in range(0, height, step):
        first, last = top, min(top + step, height)
        if orientation in (3, 4, 7, 8):
            first, last = height - last, height - first
        strip = image.crop((first, 0, last, width) if orientation > 4 else (0, first, width, last))
        if orientation in _TURNS:
            strip = strip.transpose(_TURNS[orientation])
        if strip.has_transparency_data:
            strip = Image.alpha_composite(Image.new("RGBA", strip.size, "white"), strip.convert("RGBA"))
        strip = strip if strip.mode == "RGB" else strip.convert("RGB")
        result.paste(strip.reduce(factor) if factor > 1 else strip, (0, top // factor))
    return result
