"""YOLO: a text file of boxes or polygons for each image, in shares of its sides, and a file of class names."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from wsl_viz.data.dataset import UNIT_FRAME, UNSPLIT, Box, Listing, boxed_sample
from wsl_viz.data.files import IMAGE_SUFFIXES, folded, note, path_parts
from wsl_viz.data.finding import ImageTree
from wsl_viz.data.geometry import measure
from wsl_viz.data.names import check_class_count, is_only_split, split_named, split_of_folder
from wsl_viz.data.outlines import draw_mask
from wsl_viz.errors import WslVizError

YAML_SUFFIXES = (".yaml", ".yml")
_NAME_LISTS = (".names", ".labels", "classes.txt", "labels.txt")
_KINDS = frozenset({"images", "jpegimages", "labels", "label", "annotations"})  # folders that only say what files are
_FIRST_LINE = re.compile(rb"[\xef\xbb\xbf\s]*\d[\d.]*([ \t,]+-?[\d.][\d.eE+-]*){4}")
_SLACK = 0.5  # tools let a box hang over the edge, but one in pixels lies far outside

Instance = tuple[Box, np.ndarray | None]  # with the corners [n, 2] of its polygon


def read_yolo(tree: ImageTree, config: Path | None = None) -> Listing | None:
    """None unless images have label files that start as YOLO's do, or `config` says that they should."""
    texts = {_key(tree, file): file for file in tree.with_suffix({".txt"})}
    in_labels = any("labels" in map(str.lower, tree.parts(file)[:-1]) for file in texts.values())
    configs = (
        [config] if config else [file for file in tree.with_suffix(YAML_SUFFIXES) if b"names" in file.read_bytes()]
    )
    name_lists = tree.with_suffix(_NAME_LISTS)
    if not (texts and (configs or name_lists or in_labels or len({one.parent for one in tree.photos}) == 1)):
        return None
    files = {path: texts[key] for path in tree.photos if (key := _key(tree, path)) in texts}
    if not config and not any(_FIRST_LINE.match(file.read_bytes()) for file in files.values()):
        return None
    source, settings = _settings(tree, configs, name_lists)
    names = _names(settings.get("names"), source)
    splits = _listed_splits(tree, source, settings) if source else {}
    annotated = {split_of_folder(tree.parts(path)[:-1]) for path in files}
    found, faults, absent, broken = {}, [], [], set()
    for path in tree.photos:
        by_folder = split_of_folder(tree.parts(path)[:-1])
        is_unlabelled = by_folder not in annotated and tree.reading.unlabelled != "negative"
        if is_unlabelled or (splits and path not in splits and path not in files):
            continue  # a split with no label file at all is unlabelled, not empty
        if path not in files and tree.reading.unlabelled == "skip":
            continue
        try:
            lines = tree.lines(files[path]) if path in files else []
            found[path] = (
                splits.get(path, [by_folder]),
                [_parse(line, names, "kpt_shape" in settings) for line in lines],
            )
        except ValueError as error:
            faults.append(f"{tree.short(files[path])} ({error})")
            broken.add(path)
        if path not in files and not tree.reading.unlabelled:
            absent.append(tree.short(path))

    used = {box.label for _, instances in found.values() for box, _ in instances}
    warnings = [] if names else ["Found no data.yaml or classes.txt, so the classes are named by their numbers."]
    names = names or {number: str(number) for number in used}
    check_class_count(len(names), source or tree.root)
    spellings = {folded(name): name for _, name in sorted(names.items())}
    order = {key: index for index, key in enumerate(spellings)}
    indices = {number: order[folded(name)] for number, name in names.items()}
    has_masks = any(polygon is not None for _, instances in found.values() for _, polygon in instances)
    samples = []
    for path, (where, instances) in found.items():
        instances = [(Box(indices[box.label], box.x0, box.y0, box.x1, box.y1), corners) for box, corners in instances]
        outlined = has_masks and all(polygon is not None for _, polygon in instances)
        mask = partial(_draw_mask, path, instances) if outlined else None
        samples += [(split, boxed_sample(path, [box for box, _ in instances], mask)) for split in where]
    paired = {*files.values(), *name_lists}
    folders = {file.parent for file in files.values()}
    orphans = [file for file in texts.values() if file.parent in folders and file not in paired]
    warnings += note("Skipped images whose label file is faulty", faults)
    warnings += note("Took images that have no label file to show no class", absent)
    warnings += note("Skipped label files whose image is missing", map(tree.short, orphans))
    read_as = f"YOLO, with the classes of {tree.short(source)}" if source else "YOLO"
    lacks = "have no label file" if tree.reading.unlabelled == "skip" else "are in no split with label files"
    return Listing(
        tuple(spellings.values()), samples, warnings, read_as, lacks, broken, dict.fromkeys(found, UNIT_FRAME)
    )


def _key(tree: ImageTree, path: Path) -> tuple[str, ...]:
    """What an image and its label file share: their path, but for the suffix and a folder "images" or "labels"."""
    folders = [part for part in map(folded, tree.parts(path)[:-1]) if part not in _KINDS]
    stem = folded(path.stem)
    return *folders, stem.rpartition(".")[0] if stem.endswith(IMAGE_SUFFIXES) else stem  # some tools write 1.jpg.txt


def _settings(tree: ImageTree, configs: list[Path], name_lists: list[Path]) -> tuple[Path | None, dict[str, Any]]:
    """The file that names the classes, and what it says."""
    found: dict[Path, dict[str, Any]] = {}
    for file in configs:
        try:
            settings = yaml.load(tree.text(file), yaml.BaseLoader)  # all text, so that the class "no" is not False
        except (yaml.YAMLError, RecursionError) as error:
            raise WslVizError(f"{tree.short(file)}: not valid YAML ({' '.join(str(error).split())}).") from error
        if isinstance(settings, dict) and "names" in settings:
            found[file] = settings
    found = found or {file: {"names": tree.lines(file)} for file in name_lists}
    source = min(found, key=lambda file: (len(file.parts), file.stem != "data"), default=None)
    if source is None:
        return None, {}
    for other, settings in found.items():
        if _names(settings["names"], other) != _names(found[source]["names"], source):
            raise WslVizError(
                f"{tree.root}: {tree.short(source)} and {tree.short(other)} name different classes; "
                "give the path of one data set's folder or YAML file."
            )
    return source, found[source]


def _names(names: object, source: Path | None) -> dict[int, str]:
    if names is None:
        return {}
    pairs = list(names.items() if isinstance(names, dict) else enumerate(names) if isinstance(names, list) else [])
    if not pairs or not all(str(key).isdecimal() and isinstance(name, str) and name.strip() for key, name in pairs):
        raise WslVizError(f'{source}: "names" must list the classes, or give each under its number.')
    return {int(key): name.strip() for key, name in pairs}


def _listed_splits(tree: ImageTree, source: Path, settings: dict[str, Any]) -> dict[Path, list[str]]:
    """The splits of the images in the folders and lists that the YAML file names, or in train.txt and its like."""
    entries = {key: value for key, value in settings.items() if is_only_split(key)}
    entries = entries or {file.stem: file.name for file in tree.folders[source.parent] if file.suffix == ".txt"}
    photos, splits = set(tree.photos), defaultdict(list)
    for key, value in entries.items():
        for entry in value if isinstance(value, list) else [value]:
            if not (is_only_split(key) and isinstance(entry, str) and (place := _place(tree, source, settings, entry))):
                continue
            if place in tree.folders:
                paths = [
                    path for folder, files in tree.folders.items() if folder.is_relative_to(place) for path in files
                ]
            else:
                paths = [path for line in tree.lines(place) if (path := tree.find_image(line, place))]
            for path in photos.intersection(paths):
                splits[path].append(split_named(key) or UNSPLIT)
    return dict(splits)


def _place(tree: ImageTree, source: Path, settings: dict[str, Any], entry: str) -> Path | None:
    """The longest end of a path that lies beside the YAML file: Roboflow starts with "..", others with their disk."""
    parts = path_parts(f"{settings.get('path', '')}/{entry}") if entry else []
    for start in range(len(parts)):
        for base in (source.parent, tree.root):
            place = base.joinpath(*parts[start:])
            if place in tree.folders or (place.suffix == ".txt" and place in tree.folders.get(place.parent, ())):
                return place
    return None


def _parse(line: str, names: dict[int, str], has_key_points: bool) -> Instance:
    try:
        label, *values = map(float, line.replace(",", "." if " " in line and ", " not in line else " ").split())
    except ValueError:
        raise ValueError(f"{line[:40]!r} is not numbers") from None
    if not label.is_integer() or label < 0 or (names and label not in names):
        raise ValueError(f"there is no class {label:g}")
    if len(values) < 4:
        raise ValueError("a line needs a class and four numbers")
    is_box = len(values) < 6 or has_key_points
    points = np.reshape(values[: 4 if is_box else len(values) // 2 * 2], (-1, 2))  # an odd last value is a confidence
    if not (np.abs(points - 0.5) <= 0.5 + _SLACK).all():
        raise ValueError("places must be shares of the image's sides, from 0 to 1")
    corners = (points[0] + [[-0.5], [0.5]] * points[1] if is_box else points).clip(0, 1)
    return Box(int(label), *corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()), None if is_box else points


def _draw_mask(path: Path, instances: list[Instance]) -> np.ndarray:
    width, height, _ = measure(path)
    polygons = [(box.label + 1, corners * (width, height)) for box, corners in instances if corners is not None]
    return draw_mask(path, height, width, [(value, [corners.ravel().tolist()]) for value, corners in polygons])
