"""Tables of file names and labels: one label, several in a cell, or a column per class."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePath

import numpy as np

from wsl_viz.data.dataset import UNSPLIT, Listing, Sample
from wsl_viz.data.files import check_file_count, folded, some
from wsl_viz.data.finding import ImageTree
from wsl_viz.data.images import SUFFIXES
from wsl_viz.data.names import ClassNames, split_named, split_of_file, words
from wsl_viz.data.tables import Table, is_number, read_table
from wsl_viz.errors import WslVizError

_FILE_TITLE = re.compile(r"(file|image|img|photo|picture)?(file)?(name|path|id)?s?")
_LABEL_TITLE = re.compile(r"(label|class|classes|category|categories|tag|target)s?(name|id)?s?")
_SPLIT_TITLE = re.compile(r"split|set|subset|partition")
_FLAGS = (
    dict.fromkeys(["1", "true", "yes", "y", "x", "✓", "✔"], 1)
    | dict.fromkeys(["0", "false", "no", "n"], 0)
    | {"-1": -1, "": None}
)
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class _Labels:
    """The class names in each row. `complete` means that a row with none shows no class, and is not unlabelled."""

    rows: list[list[str]]
    declared: tuple[str, ...] = ()
    complete: bool = False
    warnings: tuple[str, ...] = ()


def read_label_tables(tree: ImageTree, files: list[Path], guess: bool = True) -> Listing:
    """Join one table, or one for each split. Unless `guess` is set, a column of labels must be titled as one."""
    found: dict[tuple[str, Path], list[str]] = defaultdict(list)
    declared: list[str] = []
    warnings: list[str] = []
    complete = False
    for file in files:
        table, file_column = _with_file_column(read_table(file, tree.short(file)), tree)
        check_file_count(len(table.cells), table.name)
        others = [column for column in range(len(table.columns)) if column != file_column]
        split_column = _split_column(table, others)
        labels = _labels(table, [column for column in others if column != split_column], guess)
        if not any(labels.rows):
            raise WslVizError(f"{table.name}: no row has a label.")
        missing = []
        for row, (name, names) in enumerate(zip(table.cells[:, file_column].tolist(), labels.rows, strict=True)):
            path = tree.find_image(name, file, hint=names[0] if names else "")
            if path is None:
                missing.append(f"{name or 'no name'} (row {table.rows[row]})")
            elif split_column is None:
                found[split_of_file(file.relative_to(tree.root)), path] += names
            else:
                found[_split_in(table, row, split_column), path] += names
        if missing:
            warnings.append(f"Skipped rows of {table.name} whose image is missing: {some(missing)}.")
        declared += labels.declared
        warnings += labels.warnings
        complete |= labels.complete

    classes = ClassNames(declared + [name for names in found.values() for name in names], files[0])
    samples = [
        (split, Sample(path, tuple(sorted(set(map(classes.index, names)))))) for (split, path), names in found.items()
    ]
    if not complete and len(classes.names) > 1 and all(len(sample.labels) < 2 for _, sample in samples):
        if unlabelled := [tree.short(sample.path) for _, sample in samples if not sample.labels]:
            warnings.append(f"Skipped images that have no label: {some(unlabelled)}.")
        samples = [(split, sample) for split, sample in samples if sample.labels]
    return Listing(
        classes.names,
        _split_by_folder(samples, tree),
        warnings,
        lacks=f"have no row in {some(map(tree.short, files))}",
        explained={path for _, path in found},
    )


def _title(table: Table, column: int) -> str:
    """A column's title with only its letters: "label" for "Label 2"."""
    return "".join(words(table.header[column])) if table.header else ""


def _has_suffix(name: str) -> bool:
    return PurePath(name).suffix.lower() in SUFFIXES


def _with_file_column(table: Table, tree: ImageTree) -> tuple[Table, int]:
    """Find the column that names images. The header, if there is one, lies above the first such name."""

    def names_image(name: str) -> bool:
        return _has_suffix(name) or (by_stem and tree.has_image(name))

    top = table.cells[:_SAMPLE_ROWS]
    by_stem = not any(map(_has_suffix, top.ravel().tolist()))
    counts = [len(set(filter(names_image, column.tolist()))) for column in top.T]
    if not any(counts):
        raise WslVizError(f"{table.name}: no column names the images in {tree.root}.")
    column = int(np.argmax(counts))
    names = top[:, column].tolist()
    first = next(row for row, name in enumerate(names) if names_image(name))
    titled = [row for row in range(first) if words(names[row]) and _FILE_TITLE.fullmatch("".join(words(names[row])))]
    if first:
        table = table.with_header(titled[-1] if titled else 0 if by_stem else first - 1)
    if not names_image(table.cells[-1, column]):
        table = table.without_totals(slice(column + 1))
    return table, column


def _split_column(table: Table, columns: list[int]) -> int | None:
    for column in columns:
        values = set(table.cells[:, column].tolist())
        title = _title(table, column)
        if _SPLIT_TITLE.fullmatch(title) and any(map(split_named, values)):
            return column
        if len(columns) > 1 and not _LABEL_TITLE.fullmatch(title) and all(_is_split(value) for value in values):
            return column
    return None


def _is_split(text: str) -> bool:
    return text.isalpha() and split_named(text) is not None


def _split_in(table: Table, row: int, column: int) -> str:
    if split := split_named(table.cells[row, column]):
        return split
    raise WslVizError(f"{table.where(row, column)}: {table.cells[row, column]!r} is not train, val or test.")


def _split_by_folder(samples: list[tuple[str, Sample]], tree: ImageTree) -> list[tuple[str, Sample]]:
    """Where the table gives no splits, images that all lie in train, val and test folders keep those."""
    splits = [split_of_file(PurePath(tree.short(sample.path)).with_name("_")) for _, sample in samples]
    if UNSPLIT in splits or any(split != UNSPLIT for split, _ in samples):
        return samples
    return [(split, sample) for split, (_, sample) in zip(splits, samples, strict=True)]


def _labels(table: Table, columns: list[int], guess: bool) -> _Labels:
    if titled := [column for column in columns if _LABEL_TITLE.fullmatch(_title(table, column))]:
        # A column of names beats one of their numbers.
        named = [column for column in titled if not all(map(is_number, set(table.cells[:, column].tolist()) - {""}))]
        titled = named or titled
        if len({_title(table, column) for column in titled}) == 1:
            # Labels typed with commas and no quotation marks spill into columns that have no title.
            spilled = [
                column
                for column in columns
                if column > titled[-1] and not any(table.header[titled[-1] + 1 : column + 1])
            ]
            return _named_labels(table, titled + spilled)
        columns = titled
    elif table.header:
        columns = [column for column in columns if table.header[column] and not _is_row_count(table, column)]
        flags = [column for column in columns if _is_flags(table, column)]
        if len(flags) > 1 or (guess and flags and flags == columns):
            return _flag_labels(table, flags, [column for column in columns if column not in flags])
        if guess and len(columns) == 1:
            return _named_labels(table, columns)
    elif guess and columns:
        columns = [column for column in columns if not _is_row_count(table, column)] or columns
        if len(columns) == 1 or not any(map(is_number, table.cells[0, columns].tolist())):
            return _named_labels(table, columns)
        raise WslVizError(f"{table.name}: add a header row that names each column's class.")
    among = f" among {some(table.header[column] for column in columns)}" if table.header and columns else ""
    raise WslVizError(f'{table.name}: cannot tell which column holds the labels{among}; title one alone "label".')


def _is_row_count(table: Table, column: int) -> bool:
    values = table.cells[:, column].tolist()
    return len(values) > 2 and len(set(values)) == len(values) and all(map(str.isdigit, values))


def _flag(text: str) -> str:
    """A cell as _FLAGS spells it: "1" for "1,0" or "1e+00"."""
    try:
        return f"{float(text.replace(',', '.').replace('−', '-')):g}"
    except ValueError:
        return text.lower()


def _is_flags(table: Table, column: int) -> bool:
    """Whether most of a column's filled cells say yes or no, so that a slip in it is reported and not passed over."""
    known = [_flag(text) in _FLAGS for text in table.cells[:_SAMPLE_ROWS, column].tolist() if text]
    return 3 * sum(known) > 2 * len(known) or not known


def _flag_labels(table: Table, columns: list[int], unused: list[int]) -> _Labels:
    rows: list[list[str]] = [[] for _ in table.cells]
    first_seen: dict[int | None, tuple[int, int]] = {}
    for column in columns:
        for row, text in enumerate(table.cells[:, column].tolist()):
            if _flag(text) not in _FLAGS:
                raise WslVizError(f"{table.where(row, column)}: {text!r} is neither 1 nor 0.")
            value = _FLAGS[_flag(text)]
            first_seen.setdefault(value, (row, column))
            if value == 1:
                rows[row].append(table.header[column])
    if 0 in first_seen and -1 in first_seen:
        raise WslVizError(f"{table.where(*first_seen[-1])}: with both 0 and -1 in use, either may mean absent; use 0.")
    notes = []
    if 0 in first_seen and None in first_seen:
        notes.append(f"Read empty cells as 0, starting with {table.where(*first_seen[None])}.")
    if titles := [table.header[column] for column in unused]:
        notes.append(f"Ignored columns of {table.name} that are not 1 or 0: {some(titles)}.")
    return _Labels(rows, tuple(table.header[column] for column in columns), True, tuple(notes))


def _named_labels(table: Table, columns: list[int]) -> _Labels:
    rows = [[name for cell in cells for name in _names_in(cell)] for cells in table.cells[:, columns].tolist()]
    names = {folded(name) for row in rows for name in row}
    parts = {part for name in names for part in name.split()}
    # "cat", "dog" and "cat dog" recombine a few words; "dog" and "hot dog" do not.
    if all(len(row) < 2 for row in rows) and len(parts) < len(names) and parts & names:
        note = f"Read the spaces in the labels of {table.name} as separating classes."
        return _Labels([" ".join(row).split() for row in rows], warnings=(note,))
    return _Labels(rows)


def _names_in(cell: str) -> list[str]:
    names = re.split(r"[;,|\n]", cell)
    if cell.startswith("[") and cell.endswith("]"):  # a list, as pandas writes it
        names = [name.strip(" []'\"") for name in names]
    return [" ".join(name.split()) for name in names if name.strip()]
