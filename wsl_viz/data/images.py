"""Any common image file, as upright 8-bit RGB."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_PIXELS

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # `opened` applies MAX_PIXELS itself, with a clearer message

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF")
SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "jpg jpeg jpe jfif mpo png webp tif tiff bmp gif avif heic heif hif".split()  # noqa: SIM905
)
WORKING_SIDE = 720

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


def read_photo(source: ImageSource, name: str | None = None, *, full_size: bool = False) -> Photo:
    """Read a path, a file's bytes, a Pillow image or an array [height, width(, channels)].

    Unless `full_size` is set, a large image is shrunk by a whole factor, keeping its shorter side at
    WORKING_SIDE or more, which makes a phone photo several times quicker to decode.
    """
    name = name or (str(source) if isinstance(source, str | Path) else "image")
    if isinstance(source, str | Path):
        with opened(source, name):  # which refuses what is no image before all of it is read
            source = Path(source).read_bytes()
    digest = content_digest(source) + "-full" * full_size if isinstance(source, bytes) else ""
    with opened(source, name) as image:
        return _decode(image, name, full_size, digest)


def check_image(path: Path, name: str) -> str:
    """The file's digest. Raises what `read_photo` would, but sooner: a JPEG is decoded at an eighth of its size."""
    with opened(path, name) as image:
        image.draft("L", (1, 1))
        image.load()
        return content_digest(path.read_bytes())


@contextmanager
def opened(source: ImageSource, name: str) -> Iterator[Image.Image]:
    """Yield the image as it is stored, if it is within the pixel limit. A decoder's fault becomes a WslVizError."""
    try:
        with _open(source, name) as image:
            if not 0 < image.width * image.height <= MAX_PIXELS:
                fault = f"past the limit of {MAX_PIXELS // 10**6} megapixels" if min(image.size) else "empty"
                raise WslVizError(f"{name}: {image.width} x {image.height} pixels is {fault}.")
            yield image
    except (WslVizError, MemoryError):
        raise
    except UnidentifiedImageError as error:
        raise WslVizError(f"{name}: not a JPEG, PNG, WebP, TIFF, BMP, GIF, AVIF or HEIC image, or damaged.") from error
    except Exception as error:  # each decoder has exception types of its own
        cause = getattr(error, "strerror", None) or "the image is damaged or cut short"
        raise WslVizError(f"{name}: {cause}.") from error


def is_image(path: Path) -> bool:
    """Whether a file claims to be an image by its suffix, or is one by its content."""
    if path.suffix.lower() in SUFFIXES:
        return True
    try:
        Image.open(path, formats=FORMATS).close()
    except (OSError, ValueError):
        return False
    return True


def _open(source: ImageSource, name: str) -> Image.Image:
    if isinstance(source, Image.Image):
        return source.copy()
    if not isinstance(source, np.ndarray):
        return Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=FORMATS)
    if source.ndim not in (2, 3) or source.shape[2:] > (4,) or source.dtype.kind not in "buif" or not source.size:
        raise WslVizError(f"{name}: an array must be numbers [height, width(, 1 to 4 channels)], not {source.shape}.")
    pixels = source if source.dtype == np.uint8 else _to_eight_bits(source)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def _decode(image: Image.Image, name: str, full_size: bool, digest: str) -> Photo:
    width, height = image.size
    if not full_size:
        image.draft(None, (WORKING_SIDE, WORKING_SIDE))
    # Pillow turns a TIFF upright as it loads, and gives its upright size from the start.
    image.load()
    if image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
        width, height = height, width
    ImageOps.exif_transpose(image, in_place=True)
    pixels = _to_rgb(image)
    factor = min(pixels.size) // WORKING_SIDE
    return Photo(name, pixels.reduce(factor) if factor > 1 and not full_size else pixels, width, height, digest)


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        image = Image.fromarray(_to_eight_bits(np.asarray(image)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _to_eight_bits(pixels: np.ndarray) -> np.ndarray:
    """Pillow's own conversion clips at 255. Cameras keep 10 to 14 bits in 16, so scale by the bits in use."""
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0).clip(0)
    peak = float(values.max())
    white = 1 if pixels.dtype.kind in "bf" and peak <= 1 else 2 ** max(8, int(peak).bit_length()) - 1
    return (values * (255 / white)).round().astype(np.uint8)
