"""YOLO: a text file of boxes or polygons for each image, in shares of its sides, and a file of class names."""

import os
import re
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from wsl_viz.data.dataset import UNIT_FRAME, UNSPLIT, Box, Listing, boxed_sample
from wsl_viz.data.files import IMAGE_SUFFIXES, absolute, folded, note, path_parts, some
from wsl_viz.data.geometry import draw_mask
from wsl_viz.data.images import measure
from wsl_viz.data.names import ClassNames, is_only_split, split_named, split_of_folder
from wsl_viz.data.path_resolution import ImageTree
from wsl_viz.errors import WslVizError

YAML_SUFFIXES = (".yaml", ".yml")
_NAME_LISTS = (".names", ".labels", "classes.txt", "labels.txt")
_KINDS = frozenset({"images", "jpegimages", "labels", "label", "annotations"})  # folders that only say what files are
_FIRST_LINE = re.compile(rb"[\xef\xbb\xbf\s]*\d[\d.]*([ \t,]+-?[\d.][\d.eE+-]*){4}")
_NULL = ("", "null", "~")
_CLASSES_KEY = re.compile(rb"names|\bnc\s*:", re.IGNORECASE)
_SLACK = 0.5  # tools let a box hang over the edge, but one in pixels lies far outside

Instance = tuple[Box, np.ndarray | None]  # with the corners [n, 2] of its polygon


def yolo_tree(beside: ImageTree, config: Path) -> ImageTree:
    """The folders that a YAML file points to, wherever they are. If they are not there, those `beside` the file."""
    settings = _settings(beside, [config], [])[1]
    top = absolute(config.parent / os.path.expanduser(str(settings.get("path", ""))))  # noqa: PTH111
    places = [place for _, entry in _entries(settings) if (place := _exact_place(config, settings, entry))]
    if beside.is_upload or not places:
        return beside
    for listed in [place for place in places if place.is_file()]:
        folders = {absolute(listed.parent / line).parent for line in beside.lines(listed)}
        places += filter(os.path.isdir, folders)

    def around(place: Path) -> Path:
        """The folder that holds these images and their labels."""
        kind = next((one for one in (place, *place.parents) if one.name.lower() in _KINDS), None)
        return top if place.is_relative_to(top) else kind.parent if kind else place.parent if place.is_file() else place

    tops = sorted(set(map(around, places)))
    return ImageTree(Path(os.path.commonpath(tops)), beside.reading, tops)


def read_yolo(tree: ImageTree, config: Path | None = None) -> Listing | None:
    """None unless images have label files that start as YOLO's do, or `config` says that they should."""
    texts = {_key(tree, file): file for file in tree.with_suffix({".txt"})}
    in_labels = any("labels" in map(str.lower, tree.parts(file)[:-1]) for file in texts.values())
    yaml_files = [config] if config else tree.with_suffix(YAML_SUFFIXES)
    configs = [file for file in yaml_files if config or _CLASSES_KEY.search(file.read_bytes())]
    name_lists = tree.with_suffix(_NAME_LISTS)
    if not config and not (
        texts and (configs or name_lists or in_labels or len({one.parent for one in tree.photos}) == 1)
    ):
        return None
    files = {path: texts[key] for path in tree.photos if (key := _key(tree, path)) in texts}
    if not config and not any(_FIRST_LINE.match(file.read_bytes()) for file in files.values()):
        return None
    source, settings = _settings(tree, configs, name_lists)
    names = _names(settings.get("names"), source)
    splits, warnings = _splits(tree, source, settings, files)
    # A split with no label file at all is unlabelled, not empty.
    annotated = {split for path in files for split in splits.get(path, ())}
    found = {}
    faults = {}
    for path in tree.photos:
        where = [one for one in splits.get(path, ()) if one in annotated or tree.reading.unlabelled == "negative"]
        if not where or (path not in files and tree.reading.unlabelled == "skip"):
            continue
        try:
            lines = dict.fromkeys(tree.lines(files[path]) if path in files else ())  # Ultralytics drops repeats too
            found[path] = where, [_parse(line, names, "kpt_shape" in settings) for line in lines]
        except ValueError as error:
            faults[path] = f"{tree.short(files[path])} ({error})"

    used = {box.label for _, instances in found.values() for box, _ in instances}
    warnings += [] if names else ["No data.yaml or classes.txt names the classes, so they are named by their numbers."]
    names = names or {number: str(number) for number in used}
    classes = ClassNames((names[number] for number in sorted(names)), source or tree.root, in_order=True)
    has_masks = any(polygon is not None for _, instances in found.values() for _, polygon in instances)
    samples = []
    for path, (where, instances) in found.items():
        instances = [(replace(box, label=classes.index(names[box.label])), corners) for box, corners in instances]
        outlined = has_masks and all(polygon is not None for _, polygon in instances)
        mask = partial(_draw_mask, path, instances) if outlined else None
        samples += [(split, boxed_sample(path, [box for box, _ in instances], mask)) for split in where]
    paired = {*files.values(), *name_lists}
    folders = {files[path].parent for path in found.keys() & files.keys()}
    orphans = [file for file in texts.values() if file.parent in folders and file not in paired]
    absent = [path for path in found if path not in files and not tree.reading.unlabelled]
    warnings += note("Skipped images whose label file is faulty", faults.values())
    warnings += tree.note("Assumed that images with no label file show no class", absent)
    warnings += tree.note("Skipped label files whose image is missing", orphans)
    read_as = f"YOLO, with the classes of {source.name if config else tree.short(source)}" if source else "YOLO"
    lacks = (
        "have no label file"
        if tree.reading.unlabelled == "skip"
        else "are in no split that is listed and has label files"
    )
    return Listing(classes.names, samples, warnings, read_as, lacks, set(faults), dict.fromkeys(found, UNIT_FRAME))


def _key(tree: ImageTree, path: Path) -> tuple[str, ...]:
    """The key that pairs an image with its label file: the path without its suffix, "images" and "labels"."""
    named = (re.split(r"[ _-]", folded(part)) for part in tree.parts(path)[:-1])
    folders = filter(None, (" ".join(word for word in part if word not in _KINDS) for part in named))
    stem = folded(path.stem)
    return *folders, stem.rpartition(".")[0] if stem.endswith(IMAGE_SUFFIXES) else stem  # some tools write 1.jpg.txt


def _settings(tree: ImageTree, configs: list[Path], name_lists: list[Path]) -> tuple[Path | None, dict[str, Any]]:
    """The data set's YAML file, or else its list of class names, and the settings in it."""
    found: dict[Path, dict[str, Any]] = {}
    for file in configs:
        try:
            settings = yaml.load(tree.text(file), yaml.BaseLoader)  # all text, so that the class "no" is not False
        except (yaml.YAMLError, RecursionError) as error:
            raise WslVizError(f"{tree.short(file)}: not valid YAML ({' '.join(str(error).split())}).") from error
        settings = {key.lower(): value for key, value in settings.items()} if isinstance(settings, dict) else {}
        if "names" in settings:
            found[file] = settings
        elif "nc" in settings and "train" in settings:  # a model's YAML file has "nc" too
            found[file] = settings | {"names": tree.lines(name_lists[0]) if name_lists else None}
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


def _entries(settings: dict[str, Any]) -> list[tuple[str, str]]:
    """Each split of a YAML file, with each folder or list of images that it names."""
    values = [(key, value if isinstance(value, list) else [value]) for key, value in settings.items()]
    named = [(key, entry) for key, entries in values if is_only_split(key) for entry in entries]
    return [
        (split_named(key) or UNSPLIT, entry) for key, entry in named if isinstance(entry, str) and entry not in _NULL
    ]


def _splits(
    tree: ImageTree, source: Path | None, settings: dict[str, Any], labelled: dict[Path, Path]
) -> tuple[dict[Path, list[str]], list[str]]:
    """Each image's splits, and warnings. The YAML file decides; without one, train.txt and its like, or the folders."""
    stated = _entries(settings)
    lists = (
        {file.stem: file.name for file in tree.folders.get(source.parent, ()) if file.suffix == ".txt"}
        if source
        else {}
    )
    photos = set(tree.photos)
    splits: dict[Path, list[str]] = defaultdict(list)
    missing = []
    for split, entry in stated or _entries(lists):
        if not (place := source and _place(tree, source, settings, entry)):
            missing.append(entry)
            continue
        if place in tree.folders:
            paths = [path for folder, files in tree.folders.items() if folder.is_relative_to(place) for path in files]
        else:
            named = {line: tree.find_image(line, place) for line in tree.lines(place)}
            paths = list(filter(None, named.values()))
            missing += [line for line, path in named.items() if not path]
        for path in photos.intersection(paths):
            splits[path] += [split] * (split not in splits[path])
    if stated and not splits:
        raise WslVizError(f"{source}: there are no images in {some(entry for _, entry in stated)}; correct its paths.")
    has_lists = bool(splits)
    unstated = {"train", "val"} - {split for split, _ in stated}  # YOLO requires both
    for path in photos - splits.keys():
        split = split_of_folder(tree.parts(path)[:-1])
        if split in unstated if stated else (path in labelled or not has_lists):
            splits[path] = [split]
    return splits, note("Skipped what is listed for a split but missing", missing)


def _exact_place(source: Path, settings: dict[str, Any], entry: str) -> Path | None:
    """Where Ultralytics would look. Roboflow starts its paths with a spurious "..", which is tried without."""
    top, entry = (os.path.expanduser(one.replace("\\", "/")) for one in (str(settings.get("path", "")), entry))  # noqa: PTH111
    places = [source.parent / top / one for one in (entry.removeprefix("../"), entry)]
    places += [folder / "datasets" / top / entry for folder in source.parents[:2] if top]
    return next(filter(os.path.exists, map(absolute, places)), None)


def _place(tree: ImageTree, source: Path, settings: dict[str, Any], entry: str) -> Path | None:
    """A folder or a list in the tree: at that very path, or else at the longest end of a path from another computer."""
    parts = path_parts(f"{settings.get('path', '')}/{entry}")
    ends = [base.joinpath(*parts[start:]) for start in range(len(parts)) for base in (source.parent, tree.root)]
    for place in filter(None, [_exact_place(source, settings, entry), *ends]):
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
        raise ValueError("coordinates must be fractions of the image's size, from 0 to 1")
    corners = (points[0] + [[-0.5], [0.5]] * points[1] if is_box else points).clip(0, 1)
    return Box(int(label), *corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()), None if is_box else points


def _draw_mask(path: Path, instances: list[Instance]) -> np.ndarray:
    width, height, _ = measure(path)
    polygons = [(box.label + 1, corners * (width, height)) for box, corners in instances if corners is not None]
    return draw_mask(path, height, width, [(value, [corners.ravel().tolist()]) for value, corners in polygons])
