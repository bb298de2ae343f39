"""Going through the images under some paths, where one bad file does not stop the rest."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, filterfalse
from pathlib import Path
from typing import Generic, TypeVar

from wsl_viz.data import frames
from wsl_viz.data.files import IMAGE_SUFFIXES, check_file_count, note, some, stored_data_folder, walk
from wsl_viz.data.images import is_image
from wsl_viz.data.slides import is_feature_file, is_slide_or_features, one_for_each_slide
from wsl_viz.data.videos import is_video
from wsl_viz.encoders.feature_store import DECODERS, is_tiled
from wsl_viz.encoders.parallel import parallel_map
from wsl_viz.errors import WslVizError, is_out_of_memory
from wsl_viz.evidence.bag_evidence import without_features
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.limits import MAX_DEPTH
from wsl_viz.models.model import Model
from wsl_viz.models.prediction import Prediction
from wsl_viz.progress import SILENT, Progress

Result = TypeVar("Result")
BagRow = dict[str, object]


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    """The result for one file of a batch, or the error that stopped it."""

    source: Path
    name: Path
    digest: str = ""
    value: Result | None = None
    prediction: Prediction | None = None  # of an image, without its features
    error: str = ""
    bag: BagRow | None = None  # that of the bag which this file completes


def find_images(
    paths: Sequence[Path],
    out: Path,
    fail: Callable[[str], None],
    videos: bool = False,
    features_only: bool = False,
    progress: Progress = SILENT,
) -> dict[Path, Path]:
    """Each image with its name below the path that was given. Explanations and `out` are not taken for input."""
    names: dict[Path, Path] = {}
    for path in paths:
        if not path.is_dir():
            names.setdefault(path, Path(path.name))
            continue
        folders = walk(
            path, lambda error: fail(f"{error.filename}: {error.strerror}."), partial(_is_input, out.resolve())
        )
        found = sorted(folder / name for folder, files in folders for name in files)
        found = [one for one in found if (videos and is_video(one)) or is_slide_or_features(one) or is_image(one)]
        why, skipped = _skipped(found, features_only)
        for warning in note(why, (one.relative_to(path) for one in sorted(skipped))):
            progress.warn(warning)
        if not (inside := one_for_each_slide([one for one in found if one not in skipped])):
            fail(f"{path}: the folder holds no {'feature files' if features_only else 'images'}.")
        for file in inside:
            if len(file.parts) > len(path.parts) + MAX_DEPTH:
                fail(f"{path}: {file.name} is nested past the limit of {MAX_DEPTH} folders.")
            else:
                names.setdefault(file, file.relative_to(path))
        check_file_count(len(names), path)
    return names


def explain_all(
    model: Model,
    names: Mapping[Path, Path],
    finish: Callable[[Evidence], Result],
    progress: Progress,
    scale: int | None = None,
    ordinary_pixels: int = 0,
) -> Iterator[Outcome[Result]]:
    """The outcome of each image, in order. `finish` runs in the image's own thread.

    An image of up to `ordinary_pixels` is shrunk without a warning, unless the task looks for small objects.
    """
    if not names:
        return
    batch_size, size_warnings = model.backbone(progress).batch_size, set[str]()
    left_out: dict[str, set[Path]] = defaultdict(set)  # the images that have each warning

    def explain_batch(paths: Sequence[Path]) -> list[Outcome[Result]]:
        try:
            photos = list(decoders.map(model.read, paths))
            found = explain_photos(model, photos, scale, progress if len(names) == 1 else SILENT)
            done = list(zip(paths, photos, found, strict=True))
            for path, photo, evidence in done:
                matters = photo.width * photo.height > ordinary_pixels or model.task.finds_peaks(evidence.grid)
                if evidence.size_warning and matters:
                    size_warnings.add(f"{_shown(path, names)}: {evidence.size_warning}")
                for warning in photo.warnings:
                    left_out[warning].add(_shown(path, names))
            return [
                Outcome(path, names[path], photo.digest, finish(one), without_features(one.prediction))
                for path, photo, one in done
            ]
        except Exception as error:
            if len(paths) == 1:
                fault = _fault_of(paths[0], error).replace(str(paths[0]), str(_shown(paths[0], names)))
                return [Outcome(paths[0], names[paths[0]], error=fault)]
        return [outcome for path in paths for outcome in explain_batch([path])]  # to tell which of them failed

    # An image's tiles fill the threads, and two such images might not fit in memory.
    if any(is_tiled(model.encoders[0], path) for path in names):
        batches: Iterator[list[Outcome[Result]]] = (explain_batch([path]) for path in names)
    else:
        batches = parallel_map(explain_batch, list(names), batch_size)
    with ThreadPoolExecutor(DECODERS) as decoders:
        for count, result in enumerate(chain.from_iterable(batches), 1):
            yield result
            progress.step("Images", count, len(names))
    for warning, paths in sorted(left_out.items()):
        progress.warn(f"{some(sorted(paths), 3)}: {warning}")
    if size_warnings:
        others = f" Images as large: {len(size_warnings) - 1:,} more." if len(size_warnings) > 1 else ""
        progress.warn(f"{min(size_warnings)} Turn tiling on (--tile auto).{others}")


def _shown(path: Path, names: Mapping[Path, Path]) -> Path:
    """An image's path in messages. A frame's or a page's own path would not say which file it came from."""
    return names[path] if path.parent.parent == stored_data_folder() / f"frames-{frames.FORMAT}" else path


def _skipped(files: list[Path], features_only: bool) -> tuple[str, set[Path]]:
    """Why some of a folder's files are not input, and those files. Extractors write thumbnails beside features."""
    if features_only:
        return "Skipped these, because the model reads only feature files", set(filterfalse(is_feature_file, files))
    with_images = {file.parent for file in files if file.name.lower().endswith(IMAGE_SUFFIXES)}
    arrays = {file for file in files if file.suffix.lower() in (".pt", ".npz") and file.parent in with_images}
    return "Skipped these, because beside images they may not be feature files", arrays


def _is_input(out: Path, folder: Path) -> bool:
    results = (os.path.exists(folder / name) for name in ("evidence.json", "clip.json"))  # noqa: PTH110
    return folder.resolve() != out and not any(results)


def _fault_of(path: Path, error: Exception) -> str:
    """The message for one image's error. Any other error is raised, since every image would meet it."""
    if isinstance(error, WslVizError) and str(path) in str(error):
        return str(error)
    if is_out_of_memory(error.__cause__ or error):
        return f"{path}: there is not enough memory for this image."
    raise error
