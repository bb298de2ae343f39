"""Any common image file, as upright 8-bit RGB."""

import hashlib
import io
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from wsl_viz.data.depth import STRIP_PIXELS, array_to_eight_bits, to_eight_bits
from wsl_viz.data.image_formats import has_deep_colour, has_planes, load, open_header
from wsl_viz.errors import WslVizError, is_out_of_memory
from wsl_viz.limits import MAX_PIXELS

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF")
SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "jpg jpeg jpe jfif mpo png webp tif tiff bmp gif avif heic heif hif".split()  # noqa: SIM905
)
# Images that are refused by name, and never passed over as if they were something else.
UNREAD_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "ppm pgm pbm pnm pam pfm tga pcx jp2 j2k jxl qoi psd exr dcm fits cr3 raf orf rw2".split()  # noqa: SIM905
)
WORKING_SIDE = 720
_CHECKING_SIDE = 16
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


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright image. `width` and `height` are the original's; `pixels` may be a smaller RGB copy.

    Photos with one `digest` have the same pixels. It is that of the bytes that were decoded, or else of the pixels.
    """

    name: str
    pixels: Image.Image
    width: int
    height: int
    digest: str = ""

    def __post_init__(self) -> None:
        if not self.digest:
            sizes = f"{self.width} {self.height} {self.pixels.size}".encode()
            object.__setattr__(self, "digest", content_digest(sizes + self.pixels.tobytes()))

    def with_pixels(self, pixels: Image.Image) -> "Photo":
        return replace(self, pixels=pixels, digest="")

    def within(self, side: int) -> Image.Image:
        """The pixels, shrunk if need be so that the longer side is at most `side`."""
        shrink = side / max(self.pixels.size)
        if shrink >= 1:
            return self.pixels
        size = max(1, round(self.pixels.width * shrink)), max(1, round(self.pixels.height * shrink))
        return self.pixels.resize(size, Image.Resampling.BILINEAR)


def content_digest(content: bytes) -> str:
    """What an image is known by, whatever its file is called."""
    return hashlib.sha256(content).hexdigest()[:32]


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


def check_image(path: Path, name: str) -> str:
    """The file's digest. Raises what `read_photo` would, but sooner: a JPEG is decoded at an eighth of its size."""
    return _read(path, name, _CHECKING_SIDE, MAX_PIXELS).digest


@contextmanager
def opened(source: ImageSource, name: str, max_pixels: int = MAX_PIXELS) -> Iterator[Image.Image]:
    """Yield the image as it is stored, if it is within the pixel limit. A decoder's fault becomes a WslVizError."""
    with _naming_faults(name), ExitStack() as files:
        if isinstance(source, str | Path):
            image = open_header(files.enter_context(Path(source).open("rb")))
        elif isinstance(source, bytes):
            image = open_header(io.BytesIO(source))
        else:
            image = _from_array(source, name) if isinstance(source, np.ndarray) else source
        _check_size(image, name, max_pixels)
        yield image


def is_image(path: Path) -> bool:
    """Whether a file claims to be an image by its suffix, or is one by its content."""
    if path.suffix.lower() in SUFFIXES | UNREAD_SUFFIXES:
        return True
    with suppress(OSError, ValueError, Image.DecompressionBombError):
        if path.is_file():  # opening a pipe would wait for ever
            with path.open("rb") as file:
                return bool(open_header(file))
    return False


@contextmanager
def _naming_faults(name: str) -> Iterator[None]:
    try:
        yield
    except WslVizError:
        raise
    except Exception as error:  # each decoder has exception types of its own
        raise WslVizError(f"{name}: {_cause(error, Path(name).suffix.lower())}.") from error


def _cause(error: Exception, suffix: str) -> str:
    if isinstance(error, UnidentifiedImageError):
        if suffix in UNREAD_SUFFIXES:
            return f"{suffix[1:].upper()} images are not read; convert it to PNG"
        return "not a JPEG, PNG, WebP, TIFF, BMP, GIF, AVIF or HEIC image, or damaged"
    if isinstance(error, Image.DecompressionBombError):
        return "too many pixels for its format's decoder; shrink it, or convert it to PNG"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return "there is not enough memory to read it" if is_out_of_memory(error) else "the image is damaged or cut short"


def _check_size(image: Image.Image, name: str, max_pixels: int) -> None:
    if not 0 < image.width * image.height <= max_pixels:
        fault = f"past the limit of {max_pixels / 10**6:g} megapixels" if min(image.size) else "empty"
        raise WslVizError(f"{name}: {image.width} x {image.height} pixels is {fault}.")


def _from_array(array: np.ndarray, name: str) -> Image.Image:
    if array.ndim not in (2, 3) or array.shape[2:] > (4,) or array.dtype.kind not in "buif" or not array.size:
        raise WslVizError(f"{name}: an array must be numbers [height, width(, 1 to 4 channels)], not {array.shape}.")
    array = array[..., 0] if array.shape[2:] == (1,) else array
    return Image.fromarray(array if array.dtype == np.uint8 else array_to_eight_bits(array))


def _read(source: ImageSource, name: str, side: int | None, max_pixels: int) -> Photo:
    if isinstance(source, str | Path):
        with _naming_faults(name), Path(source).open("rb") as file:
            source = _content(file, name, max_pixels)
    with opened(source, name, max_pixels) as image:
        size, content = image.size, source if isinstance(source, bytes) else None
        deep = has_deep_colour(image)
        if content and side:
            image.draft(None, (side, side))
        load(image)  # Pillow turns a TIFF upright as it loads, and gives its upright size from the start
        orientation = _orientation(image)
        dark = deep and not _fills_its_range(image)
        if deep and has_planes(image) and (dark or image.info.get("compression") == "raw"):
            raise WslVizError(f"{name}: 16-bit colours in separate planes are not read; convert it to PNG.")
        if content and dark:
            image.close()
            image = _from_array(_all_sixteen_bits(content), name)
        elif image.mode in ("I", "F") or image.mode.startswith("I;16"):
            image = _grey_of_eight_bits(image)
        if content and not side and image.mode == "RGB" and orientation == 1 and not image.has_transparency_data:
            pixels = image  # a copy of a whole scene would double its memory
            pixels.info.clear()
        else:
            pixels = _upright_rgb(image, orientation, max(1, min(image.size) // side) if side else 1)
        digest = content_digest(content) + "-full" * (side is None) if content else ""
        return Photo(name, pixels, *(size[::-1] if orientation > 4 else size), digest)


def _content(file: IO[bytes], name: str, max_pixels: int) -> bytes:
    """Refuses what is no image, or too large a one, before all of it is read."""
    _check_size(open_header(file), name, max_pixels)
    file.seek(0)
    return file.read()


def _orientation(image: Image.Image) -> int:
    """Damaged metadata is passed over, as a browser would."""
    with suppress(SyntaxError, ValueError, TypeError, OSError, struct.error):
        if (orientation := image.getexif().get(ExifTags.Base.Orientation)) in _TURNS:
            return int(orientation)
    return 1


def _fills_its_range(image: Image.Image) -> bool:
    sample = np.asarray(image.resize((256, 256), Image.Resampling.NEAREST))[..., :3]
    return bool(np.mean(sample >= 128) > 0.01)


def _all_sixteen_bits(content: bytes) -> np.ndarray:
    import cv2  # slow to load, and few images come here

    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise UnidentifiedImageError
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA, dst=pixels)


def _grey_of_eight_bits(image: Image.Image) -> Image.Image:
    def rows(top: int, bottom: int) -> np.ndarray:
        return np.asarray(image.crop((0, top, image.width, bottom)))

    return Image.fromarray(to_eight_bits(rows, (image.height, image.width)))


def _upright_rgb(image: Image.Image, orientation: int, factor: int) -> Image.Image:
    """Turned, laid on white and shrunk by `factor`, a strip at a time."""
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
