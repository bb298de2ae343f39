"""Reads a labelled data set from any supported layout."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path

from wsl_viz.data.class_folders import read_class_folders
from wsl_viz.data.coco import instance_files, read_coco
from wsl_viz.data.dataset import UNSPLIT, Dataset, Listing
from wsl_viz.data.files import Tree, absolute, some
from wsl_viz.data.images import check_image
from wsl_viz.data.label_tables import read_label_tables
from wsl_viz.data.names import SPLITS, split_of_file
from wsl_viz.data.shapes import SHAPES, shapes_folder
from wsl_viz.data.tables import TABLE_SUFFIXES
from wsl_viz.data.uploads import store_upload, unpack_zip
from wsl_viz.data.voc import annotation_files, read_voc
from wsl_viz.errors import WslVizError
from wsl_viz.progress import SILENT, Progress

__all__ = ["SHAPES", "read_dataset", "store_upload"]

_LAYOUTS = "a folder per class (two or more), a table of file names and labels, PASCAL VOC or COCO JSON"
_NAMED_FAULTS = 50


def read_dataset(source: str | Path, progress: Progress = SILENT) -> Dataset:
    """Read a folder, a zip, a table of labels, a COCO file, or the word "shapes". docs/data.md gives the layouts.

    Every image is opened once. Those that are broken are left out, and named in the data set's `warnings`.
    """
    if not str(source).strip():
        raise WslVizError(f'No data was given: name a folder, a zip, a table, a COCO file or "{SHAPES}".')
    try:
        path = shapes_folder(progress) if source == SHAPES else absolute(source)
        if not os.path.exists(path):  # noqa: PTH110
            raise WslVizError(f"{source}: no such file or folder.")
        if path.is_file() and path.suffix.lower() == ".zip":
            with path.open("rb") as file:
                path = unpack_zip(file, str(source), progress)
        tree, listing = _list_folder(path) if path.is_dir() else _list_file(path)
    except OSError as error:
        raise WslVizError(f"{error.filename or source}: {error.strerror or error}.") from error
    return _checked(path.name if path.is_dir() else path.stem, tree, listing, progress)


def _list_file(file: Path) -> tuple[Tree, Listing]:
    suffix = file.suffix.lower()
    tree = Tree(file.parents[1] if file.parent.name.lower() in ("annotations", "labels") else file.parent)
    if suffix == ".json":
        return tree, read_coco(tree, [file])
    if suffix in TABLE_SUFFIXES:
        return tree, read_label_tables(tree, [file])
    raise WslVizError(f"{file}: not a folder, a zip, a table ({some(sorted(TABLE_SUFFIXES), 9)}) or a COCO .json file.")


def _list_folder(folder: Path) -> tuple[Tree, Listing]:
    tree = Tree(folder)
    if files := annotation_files(tree):
        return tree, read_voc(tree, files)
    if files := instance_files(tree):
        return tree, read_coco(tree, files)
    by_folder = read_class_folders(tree)
    by_table, faults = _list_tables(tree, has_class_folders=by_folder is not None)
    if listing := by_table or by_folder:
        return tree, replace(listing, warnings=[f"Ignored {fault}" for fault in faults] + listing.warnings)
    raise WslVizError(faults[0] if faults else f"{folder}: found no labelled images; expected {_LAYOUTS}.")


def _list_tables(tree: Tree, has_class_folders: bool) -> tuple[Listing | None, list[str]]:
    """The labels in a folder's tables, and why any gave none. Beside class folders, a table may be a mere list."""

    def is_surely_labels(file: Path) -> bool:
        return not has_class_folders or "label" in file.stem.lower()

    files = [
        file for file in tree.with_suffix(TABLE_SUFFIXES) if file.suffix.lower() != ".txt" or is_surely_labels(file)
    ]
    depth = min((len(file.parts) for file in files), default=0)
    listings: dict[Path, Listing] = {}
    faults = []
    for file in sorted(files, key=lambda file: file.suffix.lower() == ".txt"):
        is_text = file.suffix.lower() == ".txt"
        if len(file.parts) > depth + 1 or (is_text and any(one.suffix.lower() != ".txt" for one in listings)):
            continue
        try:
            listings[file] = read_label_tables(tree, [file], guess=is_surely_labels(file))
        except WslVizError as error:
            if not is_text or "label" in file.stem.lower():  # a README is not a faulty table
                faults.append(str(error))
    if len(listings) < 2:
        return next(iter(listings.values()), None), faults
    by_split = [file for file in listings if split_of_file(file.relative_to(tree.root)) != UNSPLIT]
    if not by_split:
        raise WslVizError(f"{tree.root}: {some(map(tree.short, listings))} all hold labels; give the path of one.")
    faults += [f"{tree.short(file)}: its name gives no split." for file in listings if file not in by_split]
    return read_label_tables(tree, by_split), faults


def _checked(name: str, tree: Tree, listing: Listing, progress: Progress) -> Dataset:
    """Leave out broken images and empty classes, and say so."""
    checked = _check_images(list(dict.fromkeys(sample.path for _, sample in listing.samples)), tree.short, progress)
    faults = {path: found for path, found in checked.items() if isinstance(found, WslVizError)}
    warnings = (
        tree.unreadable + listing.warnings + [f"Skipped {fault}" for fault in islice(faults.values(), _NAMED_FAULTS)]
    )
    if len(faults) > _NAMED_FAULTS:
        warnings.append(f"Skipped {len(faults) - _NAMED_FAULTS:,} more images that cannot be read.")
    samples = [
        (split, replace(one, digest=digest))
        for split, one in listing.samples
        if isinstance(digest := checked[one.path], str)
    ]
    used = sorted({label for _, sample in samples for label in sample.labels})
    if not used:
        raise WslVizError(" ".join([f"{tree.root}: no labelled image can be read.", *warnings[:1]]))

    classes = listing.classes
    if empty := [classes[index] for index in sorted(set(range(len(classes))) - set(used))]:
        # Boxes and masks number the classes as their data does, so those sets keep all of theirs.
        if any(sample.boxes is not None or sample.mask or sample.ignored for _, sample in samples):
            warnings.append(f"No image shows these classes: {some(empty, 10)}.")
        else:
            warnings.append(f"Left out classes that have no image: {some(empty, 10)}.")
            classes, numbers = tuple(classes[index] for index in used), {old: new for new, old in enumerate(used)}
            samples = [
                (split, replace(one, labels=tuple(numbers[old] for old in one.labels))) for split, one in samples
            ]

    splits = {split: tuple(sample for where, sample in samples if where == split) for split in (*SPLITS, UNSPLIT)}
    if splits[UNSPLIT] and len(splits[UNSPLIT]) < len(samples):
        known = {sample.path for split, sample in samples if split != UNSPLIT}
        if loose := tuple(sample for sample in splits.pop(UNSPLIT) if sample.path not in known):
            warnings.append(
                f"Added images that are in no split to train: {some(tree.short(one.path) for one in loose)}."
            )
            splits["train"] += loose
    multi_label = len(classes) == 1 or any(len(sample.labels) != 1 or sample.ignored for _, sample in samples)
    return Dataset(name, classes, multi_label, {split: one for split, one in splits.items() if one}, tuple(warnings))


def _check_images(paths: list[Path], short: Callable[[Path], str], progress: Progress) -> dict[Path, str | WslVizError]:
    """Each image's digest, or its fault."""

    def check(path: Path) -> str | WslVizError:
        try:
            return check_image(path, short(path))
        except WslVizError as error:
            return error

    checked: dict[Path, str | WslVizError] = {}
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        for start in range(0, len(paths), 64):
            batch = paths[start : start + 64]
            checked |= zip(batch, pool.map(check, batch), strict=True)
            progress.step("Checking images", start + len(batch), len(paths))
    return checked
