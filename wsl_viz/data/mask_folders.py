"""Finding the files that are segmentation masks, and pairing each with its photograph."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from wsl_viz.data.files import Tree, folded
from wsl_viz.data.images import opened
from wsl_viz.data.names import NEGATIONS, is_container, is_normal, words
from wsl_viz.errors import WslVizError

_SURE = re.compile(r"groundtruths?|segmentation(class|object)\w*")
_PLURAL = frozenset({"masks", "labels", "annotations", "segmentations", "trimaps", "gt"})
_LIKELY = _PLURAL | {"mask", "label", "annotation", "segmentation", "seg", "truth"}
_MASK_SUFFIX = re.compile(r"[_\-. ](mask|gt|seg|segmentation|label)([_\- ]?\d+)?$")
_THUMBNAIL_SIDE, _FEW_COLOURS = 64, 8


@dataclass(frozen=True)
class MaskFiles:
    """Every file that is a mask, and those `of` each photograph."""

    files: set[Path]
    of: dict[Path, list[Path]]


def find_masks(tree: Tree) -> MaskFiles:
    """Masks fill a folder such as ground_truth or masks, or lie beside their photograph as 1_mask.png or 1.png."""
    images = set(tree.images)
    inside = {folder: [path for path in files if path in images] for folder, files in tree.folders.items()}
    tops: dict[Path, Path] = {}
    candidates: dict[Path, list[Path]] = defaultdict(list)
    filled = [folder for folder, paths in inside.items() if paths] or [tree.root]
    around_all = len(Path(os.path.commonpath([filled[0], filled[-1]])).parts)  # such a folder names the set
    for folder, paths in inside.items():
        is_top = len(folder.parts) > around_all and (_may_hold_masks(folder) or _look_like_masks(paths))
        is_top |= filled == [folder] and is_surely_masks(folder.name) and all(map(_is_flat, _few(paths)))  # no photos
        if top := tops.get(folder.parent) or (folder if is_top else None):
            tops[folder] = top
            candidates[top] += paths
    plain = {folder: paths for folder, paths in inside.items() if folder not in tops}
    pairs = {mask: photo for paths in plain.values() for mask, photo in _pairs_within(paths).items()}
    files = set(pairs)
    index = _PhotoIndex(tree, [path for paths in plain.values() for path in paths if path not in files] if tops else [])
    for top, paths in candidates.items():
        by_number = _may_hold_masks(top) and all(map(_is_flat, _few(paths)))
        found = {path: photo for path in paths if (photo := index.of(path, top, by_number))}
        if paths and _holds_masks(top, paths, found, tree):
            files.update(paths)
            pairs |= found
    of = defaultdict(list)
    for mask, photo in pairs.items():
        of[photo].append(mask)
    return MaskFiles(files, dict(of))


def is_surely_masks(name: str) -> bool:
    return bool(_SURE.fullmatch("".join(words(name))))


def read_binary_masks(files: list[Path], label: int) -> np.ndarray:
    """The union of two-valued masks, as `Sample.mask` gives it. A soft edge is cut at half of the brightest value."""
    shown = []
    for file in files:
        with opened(file, str(file)) as image:
            values = np.asarray(image.convert("RGB") if len(image.getbands()) > 1 else image)
            is_grey = image.mode != "P"
        values = values.max(axis=2) if values.ndim == 3 else values
        shown.append(values > (values.max() / 2 if is_grey and values.max() > 32 else 0))  # low values number things
    if len({one.shape for one in shown}) > 1:
        raise WslVizError(f"{files[0]}: the masks of one image differ in size.")
    return np.any(shown, axis=0).astype(np.int16) * np.int16(label + 1)


def _may_hold_masks(folder: Path) -> bool:
    return is_surely_masks(folder.name) or not _LIKELY.isdisjoint(words(folder.name))


def _holds_masks(top: Path, paths: list[Path], photos: dict[Path, Path], tree: Tree) -> bool:
    """Whether a folder holds masks. Beside "no_mask", the folder "mask" is a class of photographs."""
    if is_surely_masks(top.name):
        return True
    is_paired = 2 * len(photos) > len(paths)
    if not _may_hold_masks(top):
        return is_paired and not any(_is_flat(photo, 0.5) for photo in _few(list(photos.values())))
    beside = [folder.name for folder in tree.folders if folder.parent == top.parent]
    if any(NEGATIONS & set(words(name)) and _LIKELY & set(words(name)) for name in beside):
        return False
    if top.name.lower() in _LIKELY and any(map(is_container, beside)):
        return True
    if is_paired and (_PLURAL & set(words(top.name)) or all(_MASK_SUFFIX.search(path.stem) for path in photos)):
        return True
    return all(map(_is_flat, _few(paths))) and (is_paired or words(top.name.removesuffix("dir"))[-1] in _LIKELY)


def _pairs_within(paths: list[Path]) -> dict[Path, Path]:
    """The masks among one folder's images, each with its photograph."""
    stems = {path: folded(path.stem) for path in paths}
    photos = {stems[path]: path for path in sorted(paths, key=lambda path: path.suffix.lower() != ".png")}
    marked = {
        path: photos[bare]
        for path in paths
        if (bare := _MASK_SUFFIX.sub("", stems[path])) != stems[path] and bare in photos
    }
    same_stem = {path: photos[stems[path]] for path in paths if photos[stems[path]] != path}
    tried = list(same_stem)[:3]
    return marked | (same_stem if all(_is_flat(path) and not _is_flat(same_stem[path]) for path in tried) else {})


def _few(paths: list[Path]) -> list[Path]:
    return paths[:: len(paths) // 3 + 1]


def _is_flat(path: Path, share: float = 0.9) -> bool:
    """Whether a few colours fill this share of an image."""
    return sum(sorted(_colours(path).values())[-_FEW_COLOURS:]) > share * _THUMBNAIL_SIDE**2


def _look_like_masks(paths: list[Path]) -> bool:
    """Whether PNG files show shapes of a few colours on black, as masks under any name do."""
    counts = []
    for path in _few(paths):
        colours = _colours(path) if path.suffix.lower() == ".png" else {}
        if (0, 0, 0) not in colours or len(colours) > _FEW_COLOURS:
            return False
        counts.append(len(colours))
    return max(counts, default=0) > 1


def _colours(path: Path) -> dict[object, int]:
    """The colour histogram of a thumbnail. It is empty if the image cannot be read."""
    try:
        with opened(path, path.name) as image:
            thumbnail = image.resize((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE), Image.Resampling.NEAREST)
            if thumbnail.mode.startswith(("I", "F")):  # converting would clip a deep photograph to white
                return Counter((value,) * 3 for value in np.asarray(thumbnail).ravel().tolist())
            thumbnail = thumbnail.convert("RGB")
    except WslVizError:
        return {}
    return {colour: count for count, colour in thumbnail.getcolors(_THUMBNAIL_SIDE**2) or ()}


def _numbers_in(path: Path) -> str:
    """A key made of the numbers in a file's name. Its slashes keep it from equalling any file name."""
    return "/" + "/".join(re.findall(r"\d+", path.stem)) if re.search(r"\d", path.stem) else f"/{path}"


class _PhotoIndex:
    """Photographs by stem or number, alone and with each folder above them, to look up a mask's photograph."""

    def __init__(self, tree: Tree, photos: list[Path]) -> None:
        self._tree = tree
        self._named: dict[tuple[str, ...], set[Path]] = defaultdict(set)
        self._folders: set[str] = set()
        for path in photos:
            folders = list(map(folded, tree.parts(path)[:-1]))
            self._folders.update(folders)
            for stem in (folded(path.stem), _numbers_in(path)):
                for key in [(stem,), *((stem, folder) for folder in folders)]:
                    self._named[key].add(path)

    def of(self, mask: Path, top: Path, by_number: bool) -> Path | None:
        """With `by_number`, mask4.png may be that of image4.png."""
        *folders, _ = map(folded, self._tree.parts(mask))
        # An image's several masks may fill a folder that is named after it.
        stems = [*({folders[-1]} - self._folders), folded(mask.stem), _MASK_SUFFIX.sub("", folded(mask.stem))]
        stems += [_numbers_in(mask)] * by_number
        stem = next((stem for stem in stems if (stem,) in self._named), "")
        found = self._named.get((stem,), set())
        for folder in self._folders.intersection([*folders, *words(top.name)]):  # train_masks mirrors train
            found = found & self._named.get((stem, folder), set())
        if len(found) > 1:  # a normal image has nothing to outline
            found = {path for path in found if not is_normal(path.parent.name.lower().replace("test", ""))}
        if len(found) > 1:  # MVTec numbers the images of train and test alike, and outlines those of test
            found = found & self._named.get((stem, "test"), set())
        return next(iter(found)) if len(found) == 1 else None
