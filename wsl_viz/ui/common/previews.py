"""The pictures of evidence that a training job leaves after each epoch."""

from pathlib import Path

from PIL import Image

from wsl_viz.jobs import Job
from wsl_viz.training.previews import GAP, SIDE, read_shown


def preview_epochs(job: Job) -> dict[int, Path]:
    return {int(path.stem): path for path in sorted((job.folder / "previews").glob("[0-9]*.webp"))}


def preview_tiles(file: Path) -> list[tuple[Image.Image, str]]:
    """One epoch's pictures, each with the class that it is shown for."""
    with Image.open(file) as row:
        return [
            (row.crop((place * (SIDE + GAP), 0, place * (SIDE + GAP) + SIDE, SIDE)).convert("RGB"), name)
            for place, (_, name) in enumerate(read_shown(file.parent))
        ]
