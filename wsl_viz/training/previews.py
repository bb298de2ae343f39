"""A few validation images, drawn with their evidence after each epoch."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from wsl_viz.colours import paint_heat
from wsl_viz.data.dataset import Sample
from wsl_viz.storage import replacing

COUNT, SIDE, GAP = 5, 200, 6
SHOWN = "shown.json"


def choose_previews(samples: Sequence[Sample]) -> list[int]:
    """The first image of each of the first few classes."""
    first = {sample.labels[0]: index for index, sample in reversed(list(enumerate(samples))) if sample.labels}
    return [first[label] for label in sorted(first)[:COUNT]]


def write_preview(path: Path, tiles: Sequence[tuple[Image.Image, np.ndarray]]) -> None:
    """Square thumbnails under their signed maps, all on one scale, in a row."""
    strip = Image.new("RGBA", (len(tiles) * (SIDE + GAP) - GAP, SIDE))
    limit = max(float(np.abs(heat).max()) for _, heat in tiles) or 1.0
    for place, (thumbnail, heat) in enumerate(tiles):
        strip.paste(paint_heat(thumbnail, heat / limit), (place * (SIDE + GAP), 0))
    with replacing(path) as temporary:
        strip.save(temporary, method=0)


def write_shown(folder: Path, samples: Sequence[Sample], classes: Sequence[str]) -> None:
    """Note which images the previews show, and for which class."""
    with replacing(folder / SHOWN) as temporary:
        temporary.write_text(json.dumps([(str(one.path), classes[one.labels[0]]) for one in samples]))


def read_shown(folder: Path) -> list[tuple[Path, str]]:
    """Nothing before the first note is written."""
    try:
        return [(Path(path), name) for path, name in json.loads((folder / SHOWN).read_bytes())]
    except (OSError, ValueError, TypeError):
        return []
