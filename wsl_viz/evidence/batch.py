"""Going through the images under some paths, where one bad file does not stop the rest."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from wsl_viz.data.images import is_image
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import explain_files
from wsl_viz.limits import MAX_FILES
from wsl_viz.models.model import Model
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.progress import Progress


def find_images(paths: Sequence[Path], out: Path, fail: Callable[[str], None]) -> dict[Path, Path]:
    """Each image with the relative name of its results. Earlier results under `out` are not taken for input."""
    names: dict[Path, Path] = {}
    for path in paths:
        if not path.is_dir():
            names.setdefault(path, Path(path.name))
            continue
        inside = [file for file in _visible_files(path, out.resolve()) if is_image(file)]
        if not inside:
            fail(f"{path}: the folder holds no images.")
        names |= {file: file.relative_to(path) for file in inside if file not in names}
    if len(names) > MAX_FILES:
        raise WslVizError(f"{len(names):,} images is past the limit of {MAX_FILES:,}.")
    seen: Counter[str] = Counter()
    for file, name in names.items():
        seen[str(name).casefold()] += 1
        if (repeat := seen[str(name).casefold()]) > 1:
            names[file] = name.with_name(f"{name.name} ({repeat})")
    return names


def explain_all(
    model: Model,
    names: dict[Path, Path],
    progress: Progress,
    fail: Callable[[str], None],
    scale: int | None = None,
    adjustment: Adjustment | None = None,
) -> Iterator[tuple[Path, Evidence]]:
    """(relative name, evidence) for each image that can be read."""
    model.backbone(progress)
    for done, (path, result) in enumerate(explain_files(model, list(names), scale), 1):
        if isinstance(result, Evidence):
            yield names[path], result.adjusted(adjustment or Adjustment())
        else:
            fail(str(result))
        progress.step("Images", done, len(names))


def _visible_files(folder: Path, out: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if not entry.is_dir():
            yield entry
        elif not entry.is_symlink() and entry.resolve() != out and not (entry / "evidence.json").exists():
            yield from _visible_files(entry, out)
