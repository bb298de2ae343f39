"""VOC's masks: which class each value or colour stands for."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from wsl_viz.colours import voc_palette
from wsl_viz.data.files import Tree
from wsl_viz.data.images import opened
from wsl_viz.data.names import words
from wsl_viz.errors import WslVizError

_VOID = 255
_VOID_COLOUR = (224, 224, 192)
_LEGEND_FILES = ("labelmap.txt", "class_names.txt", "labels.txt", "classes.txt")  # CVAT's, labelme's and others'

Colour = tuple[int, ...]


@dataclass(frozen=True)
class Legend:
    """The class of each mask value in turn, None for background; and its colour, if masks are painted in their own."""

    names: tuple[str | None, ...]
    colours: tuple[Colour, ...] = ()


def read_legend(tree: Tree, mask: Path) -> Legend | None:
    """From the list that lies above the masks, if there is one. CVAT's lines are name:r,g,b:parts:actions."""
    files = [
        file for folder in mask.parents for file in tree.folders.get(folder, ()) if file.name.lower() in _LEGEND_FILES
    ]
    if not files:
        return None
    file = min(files, key=lambda file: _LEGEND_FILES.index(file.name.lower()))
    lines = [line for line in tree.lines(file) if not line.startswith("#") and line != "__ignore__"]
    fields = [line.rsplit(":", 3) for line in lines]
    colours: list[Colour] = []
    if all(len(one) == 4 for one in fields):
        lines = [name.strip() for name, *_ in fields]
        try:
            colours = [tuple(bytes(map(int, one[1].split(",")))) for one in fields if one[1]]
        except ValueError as error:
            raise WslVizError(f"{tree.short(file)}: a colour must be three numbers from 0 to 255.") from error
    names = [None if words(name) == ["background"] else name for name in lines]
    if None not in names:
        names, colours = [None, *names], [(0, 0, 0), *colours]
    is_painted = len(set(colours)) == len(names) and all(len(colour) == 3 for colour in colours)
    return Legend(tuple(names), tuple(colours) if is_painted else ())


def read_mask(path: Path, values: tuple[int, ...], colours: tuple[Colour, ...] = ()) -> np.ndarray:
    """As `Sample.mask` gives it. `values` and `colours` are those of each entry of the legend."""
    with opened(path, str(path)) as image:
        if colours and (image.mode in ("RGB", "RGBA") or _is_painted_in(image, colours)):
            entries = _exactly(image.convert("RGB"), colours)
        elif image.mode in ("RGB", "RGBA"):
            entries = np.asarray(image.convert("RGB").quantize(palette=voc_palette(), dither=Image.Dither.NONE))
        else:
            entries = np.asarray(image).astype(np.int32)
    is_void = entries == _VOID
    if entries.ndim != 2 or (entries[~is_void] >= len(values)).any():
        raise WslVizError(f"{path}: a mask holds 0, a class's number from 1 to {len(values) - 1}, or {_VOID} for void.")
    return np.where(is_void, -1, np.take(values, entries, mode="clip")).astype(np.int16)


def _is_painted_in(image: Image.Image, colours: tuple[Colour, ...]) -> bool:
    used = image.convert("RGB").getcolors() if image.mode == "P" else None
    return bool(used) and all(colour in (*colours, _VOID_COLOUR) for _, colour in used or ())


def _exactly(image: Image.Image, colours: tuple[Colour, ...]) -> np.ndarray:
    """Each pixel's entry in the legend. Any other colour is void."""
    weights = np.array([65536, 256, 1], dtype=np.int32)
    packed = np.asarray(image) @ weights
    entries = np.full(packed.shape, _VOID)
    for entry, colour in enumerate(colours):
        entries[packed == np.dot(colour, weights)] = entry
    return entries
