"""Reads a labelled data set from any supported layout."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from wsl_viz.data.beetles import BEETLES, beetles_folder
from wsl_viz.data.bursts import BURSTS, bursts_folder
from wsl_viz.data.class_folders import read_class_folders
from wsl_viz.data.coco import instance_files, read_coco
from wsl_viz.data.dataset import Dataset, Listing, map_samples
from wsl_viz.data.faults import FAULTS, faults_folder, with_fault_boxes
from wsl_viz.data.files import absolute, is_label_set, some, storable
from wsl_viz.data.image_bags import HINT, as_bags, bag_hints
from wsl_viz.data.label_tables import open_label_table, read_label_tables
from wsl_viz.data.options import AUTOMATIC, FOLDER, LAYOUTS, Reading
from wsl_viz.data.path_resolution import ImageTree
from wsl_viz.data.seeds import SEEDS, seeds_folder, with_seed_boxes
from wsl_viz.data.shapes import SHAPES, shapes_folder
from wsl_viz.data.slide_sets import SlideTree, slide_tree
from wsl_viz.data.table_search import find_label_tables, read_with_folders
from wsl_viz.data.tables import TABLE_SUFFIXES
from wsl_viz.data.uploads import store_upload, unpack_zip
from wsl_viz.data.validation import build_dataset
from wsl_viz.data.videos import is_video
from wsl_viz.data.voc import annotation_files, mask_files, read_voc
from wsl_viz.data.yolo import YAML_SUFFIXES, read_yolo, yolo_tree
from wsl_viz.errors import WslVizError
from wsl_viz.progress import SILENT, Progress
from wsl_viz.storage import MANIFEST

__all__ = ["EMBEDDED", "FAULTS", "SEEDS", "SHAPES", "Reading", "read_dataset", "store_upload"]

EMBEDDED = {
    SHAPES: shapes_folder,
    FAULTS: faults_folder,
    BEETLES: beetles_folder,
    BURSTS: bursts_folder,
    SEEDS: seeds_folder,
}
_NAMED_TABLES = 10
_EXPECTED = "a folder per class (two or more), a table of file names and labels, PASCAL VOC, COCO JSON or YOLO"
_ARFF = "ARFF files are not read; save the table as CSV."


def read_dataset(source: str | Path, progress: Progress = SILENT, reading: Reading = AUTOMATIC) -> Dataset:
    """Read a labelled set of images, in any layout of docs/data.md.

    Parameters
    ----------
    source : str or Path
        A folder, a zip, a table of labels, a COCO or YOLO file, or a built-in data set's name, such as "shapes".
    progress : Progress, optional
        Receives progress reports and warnings. By default nothing is shown.
    reading : Reading, optional
        Overrides what would be inferred from the files.

    Returns
    -------
    Dataset
        What was left out or assumed, broken images included, is in its `warnings`.
    """
    if not str(source).strip():
        raise WslVizError(f'No data was given: name a folder, a zip, a table, a COCO file or "{SHAPES}".')
    if source == SEEDS:
        reading = replace(reading, target=reading.target or "count")
    try:
        path = EMBEDDED[source](progress) if isinstance(source, str) and source in EMBEDDED else absolute(source)
        if not os.path.exists(path):  # noqa: PTH110
            raise WslVizError(f"{source}: no such file or folder.")
        if path.is_file() and path.suffix.lower() == ".zip":
            with path.open("rb") as file:
                path = unpack_zip(file, str(source), progress, reading.name_encoding)
        tree = ImageTree(path if path.is_dir() else _folder_around(path), reading)
        if path.is_dir():
            tree = _with_own_labels(tree)
        elif path.suffix.lower() in YAML_SUFFIXES:
            tree = yolo_tree(tree, path)
        if isinstance(tree := slide_tree(tree, look=path.is_dir()), SlideTree):
            return _read_slides(path, tree, progress)
        try:
            listing = _list(tree, path)
        except WslVizError:
            # Only now is a table's folder listed, which may be a large one.
            if path.suffix.lower() in TABLE_SUFFIXES and isinstance(tree := slide_tree(tree, look=True), SlideTree):
                return _read_slides(path, tree, progress)
            raise
        dataset = build_dataset(path, tree, listing, progress)
        if source == FAULTS or (source == SEEDS and dataset.target):
            dataset = map_samples(dataset, with_fault_boxes if source == FAULTS else with_seed_boxes)
        if reading.bag_by or source == BURSTS or any(is_video(sample.path) for _, sample in listing.samples):
            return as_bags(dataset, reading.bag_by or FOLDER, progress, reading.normal_class)
        hints = [] if reading.group_by else bag_hints(dataset)
        if dataset.read_as.startswith("class folders") and tree.videos:
            hints = hints or [f"{HINT} in part: its videos were skipped, but can be read as bags (--bag-by {FOLDER})."]
            again = partial(read_dataset, source, SILENT, replace(reading, bag_by=FOLDER))
            dataset = replace(dataset, with_videos=again)
        return replace(dataset, warnings=(*hints, *dataset.warnings))
    except OSError as error:
        raise WslVizError(storable(f"{error.filename or source}: {error.strerror or error}.")) from error
    except WslVizError as error:
        error.args = (storable(str(error)),)
        raise


def _with_own_labels(tree: ImageTree) -> ImageTree:
    """The tree without the sets that `label` wrote below its root, if it has other labels."""
    outputs = (file.parent for file in tree.with_suffix([MANIFEST]))
    if sets := [folder for folder in outputs if folder != tree.root and is_label_set(folder)]:
        own = ImageTree(tree.root, tree.reading, label_sets=False)
        own.unreadable += own.note("Skipped model-labelled sets, because the data has labels of its own", sets)
        with suppress(WslVizError):
            return own if _list_folder(own).samples else tree
    return tree


def _read_slides(path: Path, tree: SlideTree, progress: Progress) -> Dataset:
    try:
        listing = _list(tree, path)
    except WslVizError as error:
        cause = str(error).replace(f"the images in {tree.root}", f"the {tree.kind}s in {tree.folder}")
        raise WslVizError(cause) from error
    dataset = build_dataset(path, tree, listing, progress)
    read_as = dataset.read_as.replace("(images ", "(slides ")
    warnings = tuple(map(tree.reworded, dataset.warnings))
    if tree.reading.bag_by:
        warnings += (
            f"Each {tree.kind} is a bag by itself, so none were joined. Several can share a fold (--group-by).",
        )
    return replace(dataset, warnings=warnings, read_as=read_as, kind=tree.kind)


def _folder_around(file: Path) -> Path:
    return file.parents[1] if file.parent.name.lower() in ("annotations", "labels") else file.parent


def _list(tree: ImageTree, file: Path) -> Listing:
    if file.is_dir():
        return _list_folder(tree)
    suffix = file.suffix.lower()
    if suffix == ".json":
        return read_coco(tree, [file])
    if suffix in TABLE_SUFFIXES:
        return read_label_tables(tree, {file: open_label_table(tree, file)})
    if suffix in YAML_SUFFIXES:
        if (listing := read_yolo(tree, file)) and (listing.samples or listing.explained):
            return listing
        raise WslVizError(f"{file}: found no YOLO label files for its images.")
    kinds = f"a table ({some(sorted(TABLE_SUFFIXES), 9)}), a COCO .json file or a YOLO .yaml file"
    raise WslVizError(f"{file}: {_ARFF}" if suffix == ".arff" else f"{file}: not a folder, a zip, {kinds}.")


def _list_folder(tree: ImageTree) -> Listing:
    layout = tree.reading.layout or ("table" if tree.reading.file_column or tree.reading.label_columns else None)
    if layout in (None, "voc") and (files := annotation_files(tree)):
        return read_voc(tree, files)
    if layout in (None, "coco") and (files := instance_files(tree)):
        return read_coco(tree, files)
    if layout in (None, "yolo") and (listing := read_yolo(tree)):
        return listing
    by_folder = read_class_folders(tree) if layout in (None, "folders", "inner-folders") else None
    tables, faults = find_label_tables(tree, by_folder) if layout in (None, "table") else ({}, [])
    if listing := read_with_folders(tree, tables, by_folder) if tables else by_folder:
        return replace(listing, warnings=listing.warnings + [f"Ignored {fault}" for fault in faults[:_NAMED_TABLES]])
    # With nothing else to go by, a few XML files will do, or masks alone.
    if layout in (None, "voc") and ((files := annotation_files(tree, share=0)) or mask_files(tree)):
        return read_voc(tree, files)
    raise WslVizError(_why_unread(tree, faults, layout))


def _why_unread(tree: ImageTree, faults: list[str], layout: str | None) -> str:
    if faults:
        return faults[0]
    if arff := tree.with_suffix({".arff"}):
        return f"{arff[0]}: {_ARFF}"
    folders = sorted({one.parent for one in tree.photos} - {tree.root})
    hints = tree.note("Nothing gives a class to the images in", folders)
    hints += tree.note("These are in none of those forms", tree.with_suffix({".json", ".jsonl", ".xml"}))
    expected = LAYOUTS[layout] if layout else _EXPECTED
    return " ".join([f"{tree.root}: found no labelled images; expected {expected}.", *hints])
