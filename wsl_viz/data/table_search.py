"""Which of a folder's tables hold its labels, and how they go with its class folders."""

from dataclasses import replace
from pathlib import Path

from wsl_viz.data.added_labels import holds_picks
from wsl_viz.data.dataset import UNSPLIT, Listing, Sample
from wsl_viz.data.files import folded, some
from wsl_viz.data.label_tables import open_label_table, read_label_tables
from wsl_viz.data.mark_sources import holds_marks
from wsl_viz.data.names import ClassNames, split_of_file
from wsl_viz.data.path_resolution import ImageTree
from wsl_viz.data.table_columns import Columns
from wsl_viz.data.tables import TABLE_SUFFIXES
from wsl_viz.errors import WslVizError


def find_label_tables(tree: ImageTree, by_folder: Listing | None) -> tuple[dict[Path, Columns], list[str]]:
    """The tables that hold labels, and why the others do not."""
    files = [file for file in tree.with_suffix(TABLE_SUFFIXES) if not _is_text(file) or not by_folder or _says_so(file)]
    if by_folder or len(files) > 1:  # with nothing else to go by, a table of marks gives the labels too
        files = [file for file in files if not (holds_marks(file) or holds_picks(file))]
    depth = min((len(file.parts) for file in files), default=0)
    tables: dict[Path, Columns] = {}
    faults = []
    for file in sorted(files, key=_is_text):
        if _is_text(file) and not all(map(_is_text, tables)):
            continue
        try:
            if "submission" in file.stem.lower():
                raise WslVizError(f"{tree.short(file)}: a submission's labels are placeholders.")
            if len(file.parts) > depth + 1:
                raise WslVizError(f"{tree.short(file)}: it lies deeper than the other tables.")
            tables[file] = _opened(tree, file, by_folder)
        except WslVizError as error:
            if not _is_text(file) or _says_so(file):  # a README is not a faulty table
                faults.append(str(error))
    if len(tables) < 2:
        return tables, faults
    by_split = {file: one for file, one in tables.items() if split_of_file(file.relative_to(tree.root)) != UNSPLIT}
    if not by_split:
        raise WslVizError(f"{tree.root}: {some(map(tree.short, tables))} all hold labels; give the path of one.")
    return by_split, faults + [
        f"{tree.short(file)}: its name gives no split." for file in tables if file not in by_split
    ]


def read_with_folders(tree: ImageTree, tables: dict[Path, Columns], by_folder: Listing | None) -> Listing:
    """Tables overrule folders. If they name the same classes for some splits only, the folders give the others."""
    by_table = read_label_tables(tree, tables)
    if by_folder is None or by_table.target:
        return by_table
    in_table = {sample.path: _names(by_table, sample) for _, sample in by_table.samples}
    changed = [one.path for _, one in by_folder.samples if in_table.get(one.path) not in (None, _names(by_folder, one))]
    warnings = by_table.warnings + tree.note("Followed the table, not the folder's name, for", changed)
    splits = {split for split, _ in by_table.samples}
    rest = [
        (split, one) for split, one in by_folder.samples if split not in splits and one.path not in by_table.explained
    ]
    if not rest or UNSPLIT in splits or set(map(folded, by_table.classes)).isdisjoint(map(folded, by_folder.classes)):
        return replace(by_table, warnings=warnings)
    classes = ClassNames(by_folder.classes + by_table.classes, tree.root)
    samples = []
    for listing, own in (by_folder, rest), (by_table, by_table.samples):
        numbers = dict(enumerate(map(classes.index, listing.classes)))
        samples += [(split, replace(sample.relabelled(numbers), mask=None)) for split, sample in own]
    read_as = f"class folders and {by_table.read_as}"
    lacks = f"{by_folder.lacks} and {by_table.lacks}"
    return Listing(classes.names, samples, by_folder.warnings + warnings, read_as, lacks, by_table.explained)


def _is_text(file: Path) -> bool:
    return file.suffix.lower() == ".txt"


def _says_so(file: Path) -> bool:
    return "label" in file.stem.lower() or "annotation" in file.stem.lower()


def _opened(tree: ImageTree, file: Path, by_folder: Listing | None) -> Columns:
    """Beside class folders, a table holds labels only if its name, its titles or its values show that."""
    if by_folder is None or _says_so(file):
        return open_label_table(tree, file)
    try:
        return open_label_table(tree, file, guess=False)
    except WslVizError:
        columns = open_label_table(tree, file)
        values = set(columns.table.cells[:, columns.labels].ravel().tolist())
        if set(map(folded, values)).isdisjoint(map(folded, by_folder.classes)):
            raise
        return columns


def _names(listing: Listing, sample: Sample) -> set[str]:
    return {folded(listing.classes[label]) for label in sample.labels}
