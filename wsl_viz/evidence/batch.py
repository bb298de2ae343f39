"""Going through the images under some paths, where one bad file does not stop the rest."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from wsl_viz.data.files import check_file_count, walk
from wsl_viz.data.images import Photo, is_image, read_photo
from wsl_viz.encoders.lanes import in_lanes
from wsl_viz.encoders.stored import DECODERS
from wsl_viz.errors import WslVizError, is_out_of_memory
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.models.model import Model
from wsl_viz.progress import Progress

Result = TypeVar("Result")


def find_images(paths: Sequence[Path], out: Path, fail: Callable[[str], None]) -> dict[Path, Path]:
    """Each image with the relative name of its results. Earlier results under `out` are not taken for input."""
    names: dict[Path, Path] = {}
    for path in paths:
        if not path.is_dir():
            names.setdefault(path, Path(path.name))
            continue
        folders = walk(
            path, lambda error: fail(f"{error.filename}: {error.strerror}."), partial(_is_input, out.resolve())
        )
        inside = sorted(folder / name for folder, files in folders for name in files if is_image(folder / name))
        if not inside:
            fail(f"{path}: the folder holds no images.")
        names |= {file: file.relative_to(path) for file in inside if file not in names}
        check_file_count(len(names), path)
    seen: Counter[str] = Counter()
    for file, name in names.items():
        seen[str(name).casefold()] += 1
        if (repeat := seen[str(name).casefold()]) > 1:
            names[file] = name.with_name(f"{name.name} ({repeat})")
    return names


def explain_all(
    model: Model,
    names: dict[Path, Path],
    finish: Callable[[Path, Evidence], Result],
    progress: Progress,
    fail: Callable[[str], None],
    scale: int | None = None,
) -> Iterator[Result]:
    """`finish(relative name, evidence)` for each image that can be read, in order.

    It runs in the image's own lane. A WslVizError that it returns goes to `fail`, and the batch goes on.
    """

    def explain_batch(paths: Sequence[Path]) -> list[Result | WslVizError]:
        read = list(decoders.map(_try_reading, paths))
        photos = [photo for photo in read if isinstance(photo, Photo)]
        found = _unless_out_of_memory(explain_photos, model, photos, scale) if photos else None
        by_photo = dict(zip(photos, found or (), strict=False))
        results: list[Any] = []
        for path, photo in zip(paths, read, strict=True):
            if photo in by_photo and (done := _unless_out_of_memory(finish, names[path], by_photo[photo])) is not None:
                results.append(done)
            else:
                exhausted = WslVizError(f"{path}: there is not enough memory for this image.")
                results.append(photo if isinstance(photo, WslVizError) else exhausted)
        return results

    batch_size = model.backbone(progress).batch_size
    with ThreadPoolExecutor(DECODERS) as decoders:
        for count, result in enumerate(chain.from_iterable(in_lanes(explain_batch, list(names), batch_size)), 1):
            if isinstance(result, WslVizError):
                fail(str(result))
            else:
                yield result
            progress.step("Images", count, len(names))


def _is_input(out: Path, folder: Path) -> bool:
    return folder.resolve() != out and not os.path.exists(folder / "evidence.json")  # noqa: PTH110


def _try_reading(path: Path) -> Photo | WslVizError:
    try:
        return read_photo(path)
    except WslVizError as error:
        return error


def _unless_out_of_memory(work: Callable[..., Result], *arguments: Any) -> Result | None:
    try:
        return work(*arguments)
    except Exception as error:
        if is_out_of_memory(error):
            return None
        raise
