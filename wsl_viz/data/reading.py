"""Reads a labelled data set from any supported layout."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from wsl_viz.data.accounting import account
from wsl_viz.data.class_folders import read_class_folders
from wsl_viz.data.coco import instance_files, read_coco
from wsl_viz.data.dataset import UNSPLIT, Dataset, Listing
from wsl_viz.data.files import absolute, some, storable
from wsl_viz.data.finding import ImageTree
from wsl_viz.data.label_tables import read_label_tables
from wsl_viz.data.names import split_of_file
from wsl_viz.data.options import AUTOMATIC, LAYOUTS, Reading
from wsl_viz.data.shapes import SHAPES, shapes_folder
from wsl_viz.data.tables import TABLE_SUFFIXES
from wsl_viz.data.uploads import store_upload, unpack_zip
from wsl_viz.data.voc import annotation_files, read_voc
from wsl_viz.data.yolo import YAML_SUFFIXES, read_yolo
from wsl_viz.errors import WslVizError
from wsl_viz.progress import SILENT, Progress

__all__ = ["SHAPES", "Reading", "read_dataset", "store_upload"]

_EXPECTED = "a folder per class (two or more), a table of file names and labels, PASCAL VOC, COCO JSON or YOLO"
_UNREAD = {".arff": "ARFF files are not read; save the table as CSV"} | dict.fromkeys(
    (".ppm", ".pgm", ".pbm", ".pnm"), "PPM and PGM images are not read; convert them to PNG"
)


def read_dataset(source: str | Path, progress: Progress = SILENT, reading: Reading = AUTOMATIC) -> Dataset:
    """Read a folder, a zip, a file of labels, or the word "shapes". docs/data.md gives the layouts.

    What was left out or assumed, broken images included, is in the data set's `warnings`. `reading` overrules it.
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
        tree = ImageTree(path if path.is_dir() else _folder_around(path), reading.encoding)
        listing = _list_folder(tree, reading) if path.is_dir() else _list_file(tree, path, reading)
        return account(path, tree, listing, reading, progress)
    except OSError as error:
        raise WslVizError(storable(f"{error.filename or source}: {error.strerror or error}.")) from error
    except WslVizError as error:
        error.args = (storable(str(error)),)
        raise


def _folder_around(file: Path) -> Path:
    return file.parents[1] if file.parent.name.lower() in ("annotations", "labels") else file.parent


def _list_file(tree: ImageTree, file: Path, reading: Reading) -> Listing:
    suffix = file.suffix.lower()
    if suffix == ".json":
        return read_coco(tree, [file])
    if suffix in TABLE_SUFFIXES:
        return read_label_tables(tree, [file])
    if suffix in YAML_SUFFIXES:
        if listing := read_yolo(tree, file):
            return listing
        raise WslVizError(f"{file}: found no YOLO label files beside it.")
    kinds = f"a table ({some(sorted(TABLE_SUFFIXES), 9)}), a COCO .json file or a YOLO .yaml file"
    raise WslVizError(f"{file}: {_UNREAD.get(suffix, f'not a folder, a zip, {kinds}')}.")


def _list_folder(tree: ImageTree, reading: Reading) -> Listing:
    layout = reading.layout or ("table" if reading.file_column or reading.label_columns else None)
    if layout in (None, "voc") and (files := annotation_files(tree)):
        return read_voc(tree, files)
    if layout in (None, "coco") and (files := instance_files(tree)):
        return read_coco(tree, files)
    if layout in (None, "yolo") and (listing := read_yolo(tree)):
        return listing
    by_folder = read_class_folders(tree) if layout in (None, "folders") else None
    by_table, faults = _list_tables(tree, by_folder is not None) if layout in (None, "table") else (None, [])
    if listing := by_table or by_folder:
        return replace(listing, warnings=[f"Ignored {fault}" for fault in faults] + listing.warnings)
    raise WslVizError(_why_unread(tree, faults, layout))


def _why_unread(tree: ImageTree, faults: list[str], layout: str | None) -> str:
    unread = Counter(_UNREAD[path.suffix.lower()] for path in tree.with_suffix(_UNREAD))
    if unread.total() > len(tree.images):
        return f"{tree.root}: {unread.most_common(1)[0][0]}."
    if faults:
        return faults[0]
    folders = sorted({tree.short(path.parent) for path in tree.photos} - {"."})
    seen = f" Nothing gives a class to the images in {some(folders)}." if folders else ""
    return f"{tree.root}: found no labelled images; expected {LAYOUTS[layout] if layout else _EXPECTED}.{seen}"


def _list_tables(tree: ImageTree, has_class_folders: bool) -> tuple[Listing | None, list[str]]:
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
