"""Opening every image once. What passed is remembered by content, so that reading a set again only hashes it."""

import json
import os
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import PIL

from wsl_viz.data.files import Tree
from wsl_viz.data.geometry import Shape, measure
from wsl_viz.data.images import check_image, content_digest
from wsl_viz.errors import WslVizError
from wsl_viz.progress import Progress
from wsl_viz.storage import home

FORMAT = 1
_WORTH_REMEMBERING = 100  # images
_SMALL_FILE = 2**26  # a larger one is not read whole until its header shows it to be an image
_BATCH = 64


class Sound(NamedTuple):
    digest: str
    shape: Shape | None


def check_images(
    paths: list[Path], measured: Collection[Path], tree: Tree, progress: Progress
) -> dict[Path, Sound | WslVizError]:
    """Each image's digest, with its shape if it is to be `measured`; or else its fault."""
    record = home() / "checked" / f"{content_digest(os.fsencode(tree.root))}.json"
    known = _recall(record)

    def recognise(path: Path) -> Sound | None:
        with suppress(OSError), path.open("rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size < _SMALL_FILE:
                sound = known.get(content_digest(file.read()))
                return sound if sound and (sound.shape or path not in measured) else None
        return None

    def check(path: Path) -> Sound | WslVizError:
        try:
            return Sound(check_image(path, tree.short(path)), measure(path) if path in measured else None)
        except WslVizError as error:
            return error

    checked: dict[Path, Sound | WslVizError] = {}
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        for start in range(0, len(paths), _BATCH):
            batch = paths[start : start + _BATCH]
            recognised = {path: recognise(path) if known else None for path in batch}
            fresh = pool.map(check, [path for path, sound in recognised.items() if sound is None])
            checked |= {path: sound or next(fresh) for path, sound in recognised.items()}
            progress.step("Checking images", start + len(batch), len(paths))
    sound = {one.digest: one for one in checked.values() if isinstance(one, Sound)}
    if len(paths) >= _WORTH_REMEMBERING and not sound.items() <= known.items():
        with suppress(OSError):  # a home that is full or read-only only costs time
            record.parent.mkdir(parents=True, exist_ok=True)
            shapes = {digest: one.shape for digest, one in sound.items()}
            record.write_text(json.dumps({"format": FORMAT, "pillow": PIL.__version__, "images": shapes}))
    return checked


def _recall(record: Path) -> dict[str, Sound]:
    """Nothing, if the record is absent, half written or another decoder's."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        stored = json.loads(record.read_bytes())
        if (stored["format"], stored["pillow"]) == (FORMAT, PIL.__version__):
            return {digest: Sound(digest, shape and Shape(*shape)) for digest, shape in stored["images"].items()}
    return {}
