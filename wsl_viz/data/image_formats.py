"""Opening an image file without changing any of Pillow's settings, which belong to the whole process."""

import io
import struct
from contextlib import suppress
from typing import IO

import pillow_heif
from PIL import (
    AvifImagePlugin,
    BmpImagePlugin,
    GifImagePlugin,
    Image,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
    UnidentifiedImageError,
    WebPImagePlugin,
)

_PLUGINS = (
    JpegImagePlugin.JpegImageFile,
    PngImagePlugin.PngImageFile,
    WebPImagePlugin.WebPImageFile,
    TiffImagePlugin.TiffImageFile,
    BmpImagePlugin.BmpImageFile,
    GifImagePlugin.GifImageFile,
    AvifImagePlugin.AvifImageFile,
)
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_METADATA_CHUNKS = (b"iCCP", b"zTXt", b"iTXt", b"tEXt")


def open_header(file: IO[bytes]) -> Image.Image:
    """As `Image.open`, less its pixel guard, which refuses the largest phones' photos. The caller checks the size."""
    start = file.read(32)
    if start.startswith(_PNG_SIGNATURE):
        file = _without_oversized_chunks(file)
    readers = [plugin for plugin in _PLUGINS if _accepts(plugin.format, start)]
    for reader in readers + [pillow_heif.HeifImageFile] * (start[4:8] == b"ftyp" and pillow_heif.is_supported(start)):
        file.seek(0)
        with suppress(SyntaxError):  # how a plugin declines
            return reader(file)
    raise UnidentifiedImageError


def load(image: Image.Image) -> None:
    """Decode an image whose size has been checked."""
    if isinstance(image, TiffImagePlugin.TiffImageFile) and image.tile:  # it meets the guard again, unless it has room
        stored = image.tag_v2[TiffImagePlugin.IMAGEWIDTH], image.tag_v2[TiffImagePlugin.IMAGELENGTH]
        image.im = Image.new(image.mode, stored, None).im
    image.load()


def is_deep_png(image: Image.Image) -> bool:
    """Whether a PNG has 16 bits a channel. Of colours, Pillow would keep the upper 8."""
    return isinstance(image, PngImagePlugin.PngImageFile) and ";16" in str(image.tile)


def _accepts(kind: str, start: bytes) -> bool:
    accept = Image.OPEN[kind][1]
    return accept is not None and accept(start) is True


def _without_oversized_chunks(file: IO[bytes]) -> IO[bytes]:
    """Pillow refuses a whole PNG for a colour profile or a text of more than a megabyte. Neither changes its pixels."""
    stream, refused, at = PngImagePlugin.PngStream(file), [], file.seek(len(_PNG_SIGNATURE))
    while len(head := file.read(8)) == 8:
        length, kind = struct.unpack(">I4s", head)
        if not kind.isalpha() or kind == b"IEND":
            break
        if kind in _PNG_METADATA_CHUNKS:
            try:
                stream.call(kind, at + 8, length)
            except (ValueError, SyntaxError):
                refused.append(slice(at, at + length + 12))
        at = file.seek(at + length + 12)
    if not refused:
        return file
    file.seek(0)
    content = bytearray(file.read())
    for chunk in reversed(refused):
        del content[chunk]
    return io.BytesIO(content)
