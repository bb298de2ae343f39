"""Where a data set's marks come from: a table of points and boxes, or its own boxes and masks."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np

from wsl_viz.data.dataset import Dataset, Sample
from wsl_viz.data.files import folded, note, path_parts, some
from wsl_viz.data.images import measure
from wsl_viz.data.label_cells import cell_name, is_filled
from wsl_viz.data.mark_set import mark_labels
from wsl_viz.data.marks import BACKGROUND, BACKGROUND_NAME, MASK_SIDE, Mark
from wsl_viz.data.names import is_normal
from wsl_viz.data.options import AUTOMATIC
from wsl_viz.data.path_resolution import ImageTree
from wsl_viz.data.tables import Table, is_number, read_table, to_number
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_MARKS
from wsl_viz.progress import SILENT, Progress

_TITLES = {
    "file": "(image|img|photo|picture|file)(file)?(name|path|id)?|path",
    "class": "(class|label|category)(name)?",
    "x": "(cent(er|re))?x(0|min|cent(er|re))?|left",
    "y": "(cent(er|re))?y(0|min|cent(er|re))?|top",
    "x1": "x([12]|max)|right",
    "y1": "y([12]|max)|bottom",
}
_SIZE_TITLE = re.compile("(image|img|b?box)?(w|width|h|height)")
_COUNTED_FROM_ONE = {"x1": "x", "y1": "y"}  # beside x2 and y2
_EXPECTED = "a table of marks has the columns file, class, x and y, and x1 and y1 for boxes"
_LARGEST_SHARE = 1.1  # a box may hang over the edge a little


def holds_marks(path: Path) -> bool:
    """Whether a file is a table of marks, by having no other columns or by its name."""
    with suppress(WslVizError):
        table, columns = _read_marks_table(path)
        return "mark" in path.stem.lower() or (len(columns) == len(table.header) and table.rows[0] > 1)
    return False


def table_marks(path: Path, dataset: Dataset, split: str = "", progress: Progress = SILENT) -> dict[str, list[Mark]]:
    """Each image's marks, by its digest. A name that several splits have means the image in `split`."""
    table, columns = _read_marks_table(path)
    if len(table.cells) > MAX_MARKS:
        raise WslVizError(f"{path}: {len(table.cells):,} marks is past the limit of {MAX_MARKS:,}.")
    if "class" not in columns and len(dataset.classes) > 1:
        raise WslVizError(f"{path}: there is no column 'class', to say which of the data's classes each mark shows.")
    gaps = [row for row, file in enumerate(table.texts(columns["file"])) if row and not file]
    table = table.filled_down(gaps, [columns[role] for role in ("file", "class") if role in columns])
    corners = _corners(table, columns)
    unused = (title for column, title in enumerate(table.header) if title and column not in columns.values())
    warnings = note(f"{path}: these columns are not used", unused)
    warnings += note(f"{path}: joined rows with no file name to the image above them", table.rows[gaps])
    if in_shares := np.nanmax(corners) <= _LARGEST_SHARE and np.nanmax(corners % 1) > 0:
        warnings.append(f"{path}: the coordinates lie from 0 to 1, so they are read as fractions of each image's size.")
    for warning in warnings:
        progress.warn(warning)
    names = table.texts(columns["class"]) if "class" in columns else [dataset.classes[0]] * len(table.cells)
    images = _marked_images(path, table, columns["file"], names, dataset, split)
    labels = mark_labels(dataset.classes)
    sizes = [column for column, title in enumerate(table.header) if _SIZE_TITLE.fullmatch(_bare(title))]
    marks = defaultdict[str, dict[Mark, None]](dict)
    for row, (cells, name, image) in enumerate(zip(table.cells.tolist(), names, images, strict=True)):
        file = cells[columns["file"]]
        if (label := labels.get(folded(name), labels.get(folded(cell_name(name))))) is None:
            fault = f"there is no class {name[:60]!r}" if name else "the class is missing"
            choices = f"{some(dataset.classes, 10)}, or {BACKGROUND_NAME}"
            raise WslVizError(f"{table.where(row, columns['class'])}: {fault}; choose from {choices}.")
        size = measure(image.path)[:2]
        extent = "{} × {} pixels".format(*size)
        for column in sizes:
            known = np.r_[size, np.abs(corners[row, 2:] - corners[row, :2])]  # the image's sides and the box's
            if is_number(cells[column]) and not (np.abs(known - to_number(cells[column])) <= 1).any():
                raise WslVizError(
                    f"{table.where(row, column)}: {file} has {extent}, so {cells[column]} is not its size. Give a box "
                    "by its corners x, y, x1 and y1 in the image's own pixels, and remove this column."
                )
        if (mark := _mark(label, corners[row], (1, 1) if in_shares else size)) is None:
            place = ", ".join(f"{one:g}" for one in corners[row] if np.isfinite(one))
            raise WslVizError(f"{path}, row {table.rows[row]}: ({place}) lies outside {file}, which has {extent}.")
        marks[image.digest][mark] = None
    return {digest: list(own) for digest, own in marks.items()}


def own_marks(sample: Sample) -> list[Mark]:
    """Marks from a sample's mask, or else its boxes. The rest of the image is marked as background."""
    if sample.mask and (mask := sample.mask()).max() > 0:
        return [Mark.of_mask(value - 1, mask == value) for value in np.unique(mask[mask >= 0]).tolist()]
    if not sample.boxes:
        return []
    size = measure(sample.path)[:2]
    boxes = [(box, _mark(box.label, np.array([box.x0, box.y0, box.x1, box.y1]), size)) for box in sample.boxes]
    outside = np.ones((MASK_SIDE, MASK_SIDE), dtype=bool)
    for mark in (mark for _, mark in boxes if mark):
        outside &= ~mark.pixels(MASK_SIDE, MASK_SIDE)
    marks = [mark for box, mark in boxes if mark and not box.difficult]
    return [*marks, Mark.of_mask(BACKGROUND, outside)] if marks and outside.any() else marks


def _marked_images(
    path: Path, table: Table, column: int, names: list[str], dataset: Dataset, split: str
) -> list[Sample]:
    """Each row's image. `names` are the rows' classes, which tell apart images that have the same file name."""
    samples, files = {sample.path: sample for sample in dataset.samples}, table.texts(column)
    tree = ImageTree(dataset.root or Path(os.path.commonpath([one.parent for one in samples])), AUTOMATIC)
    added = [sample.path for sample in samples.values() if sample.added]

    @cache
    def candidates(file: str, name: str) -> set[Path]:
        """The data's own image of this name, and any added ones whose paths end in it."""
        hint, parts = "" if folded(name) == BACKGROUND_NAME else name, path_parts(folded(file))
        found = tree.find_image(file, tree.root / path.name, hint, split) or tree.find_image(file, path, hint, split)
        own = {found} if found else set()
        if found == tree.root.joinpath(*path_parts(file)):  # its whole path leaves no doubt
            return own
        return {one for one in (*own, *added) if path_parts(folded(str(one)))[-len(parts) :] == parts} or own

    # Any image has a background, so such a row is about the image that the other rows of its name are about.
    on_object = [folded(name) != BACKGROUND_NAME and not is_normal(name) for name in names]
    objects = defaultdict[str, set[Path]](set)
    for file, name in compress(zip(files, names, strict=True), on_object):
        objects[folded(file)] |= candidates(file, name)
    images = []
    for row, (file, name) in enumerate(zip(files, names, strict=True)):
        found = sorted((not on_object[row] and objects[folded(file)]) or candidates(file, name))
        if len(found) != 1 or found[0] not in samples:
            fault = "has no label, or cannot be read" if found else f"is not an image in {tree.root}"
            if found[1:]:
                fault = f"may be {tree.short(found[0])} or {tree.short(found[1])}; give its path"
            raise WslVizError(f"{table.where(row, column)}: {file[:200]!r} {fault}.")
        images.append(samples[found[0]])
    return images


def _read_marks_table(path: Path) -> tuple[Table, dict[str, int]]:
    """The table under its header, and each role's column. Without a header, the columns are in the usual order."""
    table = read_table(path)
    row = table.first_row(_is_header)
    header = table.cells[row or 0].tolist()
    if row is None and len(header) in (4, 6) and all(map(is_number, header[2:4])):
        roles = tuple(_TITLES)[: len(header)]
        return replace(table, header=roles), {role: column for column, role in enumerate(roles)}
    titles = list(map(_bare, header))
    if "x2" in titles and not any(re.fullmatch(_TITLES["x"], title) for title in titles):
        titles = [_COUNTED_FROM_ONE.get(title, title) for title in titles]
    columns = {}
    for role, pattern in _TITLES.items():
        if len(found := [column for column, title in enumerate(titles) if re.fullmatch(pattern, title)]) > 1:
            raise WslVizError(f"{table.name}: {some(header[one] for one in found)} could each be {role!r}; keep one.")
        if found:
            columns[role] = found[0]
    needed = ("file", "x", "y", *("x1", "y1") * bool(columns.keys() & {"x1", "y1"}))
    if missing := [role for role in needed if role not in columns]:
        raise WslVizError(f"{table.name}: there is no column {missing[0]!r} among {some(header, 8)}; {_EXPECTED}.")
    return table.with_header(row).without_totals(), columns


def _is_header(cells: list[str]) -> bool:
    has_y = any(re.fullmatch(f"{_TITLES['y']}|y1", _bare(cell)) for cell in cells)
    return has_y and not any(map(is_number, cells))


def _bare(title: str) -> str:
    """A title's letters and digits, without the unit of pixels: "x1" for "X_1 (pixels)". Any other unit stays."""
    return re.sub(r"(px|pixels?)\W*$|[^\w%]|_", "", folded(title))


def _corners(table: Table, columns: dict[str, int]) -> np.ndarray:
    """[rows, (x, y, x1, y1)], with NaN for the second corner of a point."""
    table.check_row_lengths(columns["y"])
    corners = np.full((len(table.cells), 4), np.nan)
    corners[:, :2] = table.numbers([columns["x"], columns["y"]])
    if "x1" in columns:
        far = [columns["x1"], columns["y1"]]
        boxes = np.array([any(is_filled(cell) and cell != "None" for cell in row) for row in table.cells[:, far]])
        corners[boxes, 2:] = table.part(boxes).numbers(far)
        corners[~corners[:, 2:].any(axis=1), 2:] = np.nan  # a point's empty cells, filled with 0
    return corners


def _mark(label: int, corners: np.ndarray, size: Sequence[int]) -> Mark | None:
    """None for a point outside the image, or a box whose middle is. The rest of a box is cut off at the edge."""
    ends = corners.reshape(2, 2) / size
    middle = np.nanmean(ends, axis=0)
    if middle.min() < 0 or middle.max() > 1:
        return None
    if np.isnan(ends).any():
        in_pixel = 0.5 * (corners[:2] % 1 == 0) * (max(size) > 1) / size  # a whole number names a pixel
        return Mark(label, *(middle + in_pixel).clip(0, 1).tolist())
    return Mark(label, *np.sort(ends, axis=0).clip(0, 1).ravel().tolist())
