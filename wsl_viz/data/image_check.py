"""Checking that every image decodes. Results are cached by content hash, so a second reading only hashes the files."""

import json
import os
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import PIL

from wsl_viz.data.files import Tree
from wsl_viz.data.images import FIRST_PAGE, Shape, check_image, content_digest, measure
from wsl_viz.errors import WslVizError
from wsl_viz.progress import Progress
from wsl_viz.storage import home, write_file

FORMAT = 3
_FEWEST_CACHED = 100  # images
_SMALL_FILE = 2**26  # a larger one is not read whole until its header shows it to be an image
_BATCH = 64


class CheckedImage(NamedTuple):
    digest: str
    shape: Shape | None
    bands: int  # 0 for grey or RGB of 8 bits
    has_more_pages: bool


def check_images(
    paths: list[Path], measured: Collection[Path], tree: Tree, progress: Progress
) -> dict[Path, CheckedImage | WslVizError]:
    """Each image's digest, with its shape if it is to be `measured`; or else its fault."""
    record = home() / "checked" / f"{content_digest(os.fsencode(tree.root))}.json"
    known = _read_record(record)

    def look_up(path: Path) -> CheckedImage | None:
        with suppress(OSError), path.open("rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size < _SMALL_FILE:
                passed = known.get(content_digest(file.read()))
                return passed if passed and (passed.shape or path not in measured) else None
        return None

    def check(path: Path) -> CheckedImage | WslVizError:
        try:
            photo = check_image(path, tree.short(path))
            shape = measure(path) if path in measured else None
            return CheckedImage(photo.digest, shape, photo.bands, FIRST_PAGE in photo.notes)
        except WslVizError as error:
            return error

    checked: dict[Path, CheckedImage | WslVizError] = {}
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        for start in range(0, len(paths), _BATCH):
            batch = paths[start : start + _BATCH]
            cached = {path: look_up(path) if known else None for path in batch}
            fresh = pool.map(check, [path for path, passed in cached.items() if passed is None])
            checked |= {path: passed or next(fresh) for path, passed in cached.items()}
            progress.step("Checking images", start + len(batch), len(paths))
    passed = {one.digest: one for one in checked.values() if isinstance(one, CheckedImage)}
    if len(paths) >= _FEWEST_CACHED and not passed.items() <= known.items():
        with suppress(OSError):  # a home that is full or read-only only costs time
            content = {"format": FORMAT, "pillow": PIL.__version__, "images": list(passed.values())}
            write_file(record, json.dumps(content).encode(), sync=False)
    return checked


def _read_record(record: Path) -> dict[str, CheckedImage]:
    """Empty if the record is absent, damaged, or from another version of Pillow."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        stored = json.loads(record.read_bytes())
        if (stored["format"], stored["pillow"]) == (FORMAT, PIL.__version__):
            return {key: CheckedImage(key, shape and Shape(*shape), *rest) for key, shape, *rest in stored["images"]}
    return {}
