"""A video's frames or a TIFF's pages as image files, which make a bag."""

import hashlib
import io
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path, PurePath

import tifffile
from PIL import ExifTags, Image, ImageSequence

from wsl_viz.data.files import stored_data_folder
from wsl_viz.data.images import image_bytes, open_file, opened, read_photo, reading_image, upright
from wsl_viz.data.splits import spread
from wsl_viz.data.tiff import GDAL_NODATA, Tiff
from wsl_viz.data.videos import Video, is_video
from wsl_viz.errors import WslVizError, reading_file
from wsl_viz.limits import MAX_BAG_FRAMES, MAX_PAGES, MAX_PIXELS
from wsl_viz.storage import replacing_folder

FORMAT = 1
_NOTES = "notes.txt"


def has_frames(source: Path | bytes, name: str | Path = "") -> bool:
    """Whether a file is a video, or a TIFF of several pages."""
    name = name or str(source)
    if PurePath(name).suffix.lower() in (".tif", ".tiff"):
        with suppress(Exception), open_file(source) as file:  # reading it as an image will say what is wrong
            return Tiff(file).pages > 1
    return is_video(name)


def frames(source: Path | bytes, name: str, warn: Callable[[str], None]) -> Iterator[tuple[str, bytes]]:
    """Each frame's file name, which gives its time or page, and its content. A long video is sampled evenly."""
    if not is_video(name):
        yield from ((f"page-{n:04}.{kind}", content) for n, (kind, content) in enumerate(_pages(source, name), 1))
        return
    video = Video(source, name)
    times = spread((every := video.moments().tolist()), MAX_BAG_FRAMES)
    for time, photo in zip(times, video.photos(times, full_size=True), strict=True):
        yield f"{time:08.2f}s.jpg", image_bytes(photo.pixels, "JPEG", quality=95, subsampling=0)
    long = f"{name}: it is long, so only {len(times)} evenly spaced frames are read."
    for warning in video.warnings + [long] * (len(times) < len(every)):
        warn(warning)


def frame_files(path: Path) -> tuple[list[Path], list[str]]:
    """The files of a video's frames or a TIFF's pages, which are written on first use, and warnings."""
    with reading_file(path):
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update(os.fsencode(path.absolute()))  # two copies of a file are two bags
        folder = stored_data_folder() / f"frames-{FORMAT}" / digest.hexdigest()[:24]
        notes: list[str] = []
        if not folder.is_dir():
            with replacing_folder(folder, sync=False, keep=True) as draft:
                for name, content in frames(path, str(path), notes.append):
                    (draft / name).write_bytes(content)
                (draft / _NOTES).write_bytes(os.fsencode("\n".join(notes)))
        notes = os.fsdecode((folder / _NOTES).read_bytes()).splitlines()
        return sorted(set(folder.iterdir()) - {folder / _NOTES}), notes


def _is_thumbnail(page: Image.Image) -> bool:
    return page.tell() > 0 and bool(page.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1)


def _pages(source: Path | bytes, name: str) -> Iterator[tuple[str, bytes]]:
    """Deep pages keep their values, so that a model's intensity window applies to them."""
    with reading_image(name), open_file(source) as file:
        tiff = Tiff(file)
        if tiff.pages > MAX_PAGES:
            raise WslVizError(f"{name}: {tiff.pages:,} pages are past the limit of {MAX_PAGES:,}.")
        if not tiff.is_raster:
            with opened(source, name) as image:
                for page in filterfalse(_is_thumbnail, ImageSequence.Iterator(image)):
                    yield "png", image_bytes(read_photo(page, name, full_size=True).pixels, compress_level=1)
            return
        for series, plane in tiff.planes():
            if series.size[0] * series.size[1] > MAX_PIXELS:
                raise WslVizError(f"{name}: a page is past the limit of {MAX_PIXELS / 10**6:g} megapixels.")
            (values, is_colour, _, nodata), content = series.read(plane), io.BytesIO()
            tifffile.imwrite(
                content,
                upright(values if series.bands > 1 else values[..., 0], series.orientation),
                photometric="rgb" if is_colour else "minisblack",
                planarconfig="contig" if series.bands > 1 else None,
                extratags=[(GDAL_NODATA, "s", 0, str(nodata), True)],
            )
            yield "tif", content.getvalue()
