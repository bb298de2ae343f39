"""Tables of file names and labels: one label, several in a cell, or a column per class."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from wsl_viz.data.dataset import UNSPLIT, Listing, Sample
from wsl_viz.data.files import check_file_count, note, some, undecodable
from wsl_viz.data.finding import ImageTree
from wsl_viz.data.label_cells import choose_separators, flag_of, is_flag, is_unknown, names_in
from wsl_viz.data.names import ClassNames, split_of_file, split_of_folder
from wsl_viz.data.table_columns import Columns, choose_columns, splits_in
from wsl_viz.data.tables import read_table
from wsl_viz.errors import WslVizError


@dataclass
class _Row:
    """The classes shown and those not known. If none is shown, `said` tells a stated "none" from an empty cell."""

    shown: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    said: bool = False
    is_unlabelled: bool = False


def open_label_table(tree: ImageTree, file: Path, guess: bool = True) -> Columns:
    try:
        table = read_table(file, tree.short(file), tree.reading.encoding)
    except WslVizError as error:
        if isinstance(error.__cause__, UnicodeError):
            raise undecodable(tree.short(file), tree.reading.encoding) from error
        raise
    check_file_count(len(table.cells) - 1, table.name)
    columns = choose_columns(table, file, tree, guess)
    check_file_count(len(columns.table.cells), table.name)
    if all(not text or is_unknown(text) for text in set(columns.table.cells[:, columns.labels].ravel().tolist())):
        raise WslVizError(f"{table.name}: no row has a label.")
    return columns


def read_label_tables(tree: ImageTree, tables: dict[Path, Columns]) -> Listing:
    """Join one table, or one for each split."""
    named = [one.table.cells[:, one.labels].ravel().tolist() for one in tables.values() if not one.flags]
    separators, warnings = choose_separators((cell for cells in named for cell in cells), tree.reading)
    found: dict[tuple[str, Path], list[_Row]] = defaultdict(list)
    declared: list[str] = []
    for file, columns in tables.items():
        table, missing = columns.table, []
        rows = _flag_rows(columns, tree.reading.unlabelled) if columns.flags else _named_rows(columns, separators)
        splits = splits_in(table, columns.split) if columns.split is not None else [None] * len(rows)
        usual = split_of_file(file.relative_to(tree.root))
        for number, name, row, split in zip(
            table.rows, table.cells[:, columns.file].tolist(), rows, splits, strict=True
        ):
            if path := tree.find_image(name, file, hint=row.shown[0] if row.shown else "", split=split or usual):
                found[split or usual, path].append(row)
            else:
                missing.append(f"{name or 'no name'} (row {number})")
        warnings += note(f"Skipped rows of {table.name} whose image is missing", missing) + columns.warnings
        declared += [table.header[column] for column in columns.labels if columns.flags]

    mentions = declared + [name for rows in found.values() for row in rows for name in row.shown]
    classes = ClassNames(mentions, next(iter(tables)))
    samples = _samples(found, classes, tree, warnings)
    if len(classes.names) > max(10, len(samples) / 2) and not declared:
        warnings.append(
            f"Found {len(classes.names):,} classes for {len(samples):,} images; check the column of labels."
        )
    read_as = f"the {'table' if len(tables) == 1 else 'tables'} {some(tables.values(), 3)}"
    lacks = f"have no row in {some(map(tree.short, tables))}"
    return Listing(
        classes.names, _split_by_folder(samples, tree), warnings, read_as, lacks, {path for _, path in found}
    )


def _named_rows(columns: Columns, separators: list[str]) -> list[_Row]:
    table = columns.table
    cells = table.cells[:, columns.labels].tolist()
    names = {
        text: [] if is_unknown(text) else names_in(text, separators) for text in {one for row in cells for one in row}
    }
    rows = []
    for index, texts in enumerate(cells):
        shown = [name for text in texts for name in names[text]]
        if len(shown) > 2 and set(shown) <= {"0", "1"}:
            raise WslVizError(
                f"{table.where(index, columns.labels[0])}: a list of 0 and 1 needs a titled column a class."
            )
        is_denied = columns.presence is not None and flag_of(table.cells[index, columns.presence]) == 0
        rows.append(_Row([] if is_denied else shown, [], any(texts), not shown and any(map(is_unknown, texts))))
    return rows


def _flag_rows(columns: Columns, unlabelled: str | None) -> list[_Row]:
    """In a table that says no with 0, an empty cell is not known. In one that only ticks, it is a no."""
    table = columns.table
    cells = table.cells[:, columns.labels].tolist()
    titles = [table.header[column] for column in columns.labels]
    flags = {text: flag_of(text) for text in {one for row in cells for one in row}}
    is_doubtful = {0, -1} <= set(flags.values())
    faulty = {text for text, flag in flags.items() if not is_flag(text) or (is_doubtful and flag == -1)}
    says_no = unlabelled != "negative" and not {0, -1}.isdisjoint(flags.values())
    rows = []
    for index, texts in enumerate(cells):
        for column, text in zip(columns.labels, texts, strict=True):
            if text in faulty:
                cause = "with both 0 and -1 in use, either may mean absent; use 0, and ? for unknown"
                raise WslVizError(
                    f"{table.where(index, column)}: {cause if is_flag(text) else f'{text!r} is neither 1 nor 0'}."
                )
        shown = [title for title, text in zip(titles, texts, strict=True) if flags[text] == 1]
        unknown = [
            title for title, text in zip(titles, texts, strict=True) if flags[text] is None and (text or says_no)
        ]
        rows.append(_Row(shown, unknown, any(texts), len(unknown) == len(titles)))
    return rows


def _samples(
    found: dict[tuple[str, Path], list[_Row]], classes: ClassNames, tree: ImageTree, warnings: list[str]
) -> list[tuple[str, Sample]]:
    """An empty cell shows no class where an image may have several, and is unlabelled where each has one."""
    labels = {key: {classes.index(name) for row in rows for name in row.shown} for key, rows in found.items()}
    is_multi = tree.reading.multi_label or len(classes.names) == 1 or any(len(own) > 1 for own in labels.values())
    keeps_empty = tree.reading.unlabelled == "negative" if tree.reading.unlabelled else is_multi
    samples, skipped, negative, partly, joined = [], [], [], [], []
    for (split, path), rows in found.items():
        own, is_empty = labels[split, path], not any(row.said for row in rows)
        if all(row.is_unlabelled for row in rows) or (is_empty and not keeps_empty):
            skipped.append(path)
            continue
        unknown = {classes.index(name) for row in rows for name in row.unknown} - own
        samples.append((split, Sample(path, tuple(sorted(own)), tuple(sorted(unknown)))))
        negative += [path] * (is_empty and not tree.reading.unlabelled)
        partly += [path] * bool(unknown)
        joined += [path] * (len(own) > max(len(row.shown) for row in rows) and not tree.reading.multi_label)
    for what, paths in [
        ("Skipped images that have no label", skipped),
        ("Took images whose labels are empty to show no class", negative),
        ("Took empty cells for unknown, not for 0, so those classes do not count in", partly),
        ("Joined the labels of images whose rows differ", joined),
    ]:
        warnings += note(what, map(tree.short, paths))
    return samples


def _split_by_folder(samples: list[tuple[str, Sample]], tree: ImageTree) -> list[tuple[str, Sample]]:
    """Where the table gives no splits, images that all lie in train, val and test folders keep those."""
    if any(split != UNSPLIT or not sample.path.is_relative_to(tree.root) for split, sample in samples):
        return samples
    placed = [(split_of_folder(tree.parts(sample.path)[:-1]), sample) for _, sample in samples]
    return samples if any(split == UNSPLIT for split, _ in placed) else placed
