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
from wsl_viz.data.images import Photo, is_image
from wsl_viz.data.videos import is_video
from wsl_viz.encoders.lanes import in_lanes
from wsl_viz.encoders.stored import DECODERS
from wsl_viz.errors import WslVizError, is_out_of_memory
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.limits import MAX_DEPTH
from wsl_viz.models.model import Model
from wsl_viz.progress import SILENT, Progress

Result = TypeVar("Result")


def find_images(
    paths: Sequence[Path], out: Path, fail: Callable[[str], None], videos: bool = False
) -> dict[Path, Path]:
    """Each image with the relative name of its results. Earlier results under `out` are not taken for input."""
    names: dict[Path, Path] = {}
    for path in paths:
        if not path.is_dir():
            names.setdefault(path, Path(path.name))
            continue
        folders = walk(
            path, lambda error: fail(f"{error.filename}: {error.strerror}."), partial(_is_input, out.resolve())
        )
        found = (folder / name for folder, files in folders for name in files)
        inside = sorted(file for file in found if (videos and is_video(file)) or is_image(file))
        if not inside:
            fail(f"{path}: the folder holds no images.")
        for file in inside:
            if len(file.parts) > len(path.parts) + MAX_DEPTH:
                fail(f"{path}: {file.name} is nested past the limit of {MAX_DEPTH} folders.")
            else:
                names.setdefault(file, file.relative_to(path))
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
    finish: Callable[[Path, Evidence], Result | WslVizError],
    progress: Progress,
    fail: Callable[[str], None],
    scale: int | None = None,
) -> Iterator[Result]:
    """`finish(relative name, evidence)` for each image that can be read, in order.

    It runs in the image's own lane. A WslVizError that it returns goes to `fail`, and the batch goes on.
    """

    batch_size, size_warnings = model.backbone(progress).batch_size, list[str]()

    def explain_batch(paths: Sequence[Path]) -> list[Result | WslVizError]:
        read = list(decoders.map(partial(_try_reading, model), paths))
        photos = [photo for photo in read if isinstance(photo, Photo)]
        found = _unless_out_of_memory(explain_photos, model, photos, scale, progress if len(names) == 1 else SILENT)
        by_photo = dict(zip(photos, found or (), strict=False))
        results: list[Any] = []
        for path, photo in zip(paths, read, strict=True):
            evidence = by_photo.get(photo) if isinstance(photo, Photo) else None
            if evidence and evidence.size_warning:
                size_warnings.append(f"{path}: {evidence.size_warning}")
            done = _unless_out_of_memory(finish, names[path], evidence) if evidence else None
            exhausted = WslVizError(f"{path}: there is not enough memory for this image.")
            results.append(photo if isinstance(photo, WslVizError) else exhausted if done is None else done)
        return results

    if model.encoders[0].tile:  # its tiles fill the lanes, and two such images might not fit in memory
        batches: Iterator[list[Result | WslVizError]] = (explain_batch([path]) for path in names)
    else:
        batches = in_lanes(explain_batch, list(names), batch_size)
    with ThreadPoolExecutor(DECODERS) as decoders:
        for count, result in enumerate(chain.from_iterable(batches), 1):
            if isinstance(result, WslVizError):
                fail(str(result))
            else:
                yield result
            progress.step("Images", count, len(names))
    if size_warnings:
        others = f" Images as large: {len(size_warnings) - 1:,} more." if size_warnings[1:] else ""
        progress.warn(f"{min(size_warnings)} Turn it on with --tile auto.{others}")


def _is_input(out: Path, folder: Path) -> bool:
    results = (os.path.exists(folder / name) for name in ("evidence.json", "clip.json"))  # noqa: PTH110
    return folder.resolve() != out and not any(results)


def _try_reading(model: Model, path: Path) -> Photo | WslVizError:
    try:
        return model.read(path)
    except WslVizError as error:
        return error


def _unless_out_of_memory(work: Callable[..., Result], *arguments: Any) -> Result | None:
    try:
        return work(*arguments)
    except Exception as error:
        if is_out_of_memory(error.__cause__ or error):
            return None
        raise
