"""Tables of file names and labels: one label, several in a cell, or a column per class."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from wsl_viz.data.dataset import UNSPLIT, Listing, Sample
from wsl_viz.data.files import ENCODING_ADVICE, check_file_count, note, some
from wsl_viz.data.label_cells import choose_separators, flag_of, is_filled, is_flag, is_unknown, names_in
from wsl_viz.data.names import ClassNames, are_splits, split_folder, split_named, split_of_file
from wsl_viz.data.number_columns import assumed_target, column_numbers, is_numeric, target_names
from wsl_viz.data.options import CLASS, TARGETS
from wsl_viz.data.path_resolution import ImageTree
from wsl_viz.data.table_columns import Columns, choose_columns, splits_in
from wsl_viz.data.tables import read_table
from wsl_viz.data.targets import numbered
from wsl_viz.data.videos import is_video
from wsl_viz.errors import WslVizError

Place = tuple[str, Path]  # a split and an image


@dataclass
class _Row:
    """The classes that a row shows, and those that it leaves unknown."""

    shown: list[str]
    unknown: list[str]
    is_empty: bool  # all its cells of labels are
    is_unlabelled: bool  # it says so, as with "?"


def open_label_table(tree: ImageTree, file: Path, guess: bool = True) -> Columns:
    table = read_table(file, tree.short(file), tree.reading.encoding, ENCODING_ADVICE)
    check_file_count(len(table.cells) - 1, table.name)
    columns = choose_columns(table, file, tree, guess)
    check_file_count(len(columns.table.cells), table.name)
    if not any(map(is_filled, columns.table.cells[:, columns.labels].flat)):
        raise WslVizError(f"{table.name}: no row has a label.")
    return _unmerged(columns, tree.reading.bag_by or tree.reading.model_bag_by)


def read_label_tables(tree: ImageTree, tables: dict[Path, Columns]) -> Listing:
    """Join one table, or one for each split."""
    target, assumed = _target_of(tree, list(tables.values()))
    listing = _read_numbers(tree, tables, target) if target else _read_classes(tree, tables)
    return replace(
        listing,
        samples=_split_by_folder(listing.samples, tree),
        warnings=assumed + listing.warnings,
        read_as=f"the {'table' if len(tables) == 1 else 'tables'} {some(tables.values(), 3)}",
        lacks=f"have no row in {some(map(tree.short, tables))}",
    )


def _read_classes(tree: ImageTree, tables: dict[Path, Columns]) -> Listing:
    named = [one.table.cells[:, one.labels].ravel().tolist() for one in tables.values() if not one.flags]
    separators, warnings = choose_separators(chain(*named), tree.reading.separator, tree.reading.multi_label)
    found: dict[Place, list[_Row]] = defaultdict(list)
    cells: dict[Place, dict[str, str]] = {}
    for file, columns in tables.items():
        rows = _flag_rows(columns, tree.reading.unlabelled) if columns.flags else _named_rows(columns, separators)
        hints = [row.shown[0] if row.shown else "" for row in rows]
        for row, place in _locate_rows(tree, file, columns, hints, cells, warnings):
            found[place].append(rows[row])
    declared = [one.table.header[column] for one in tables.values() if one.flags for column in one.labels]
    mentions = declared + [name for rows in found.values() for row in rows for name in row.shown]
    classes = ClassNames(mentions, next(iter(tables)))
    samples = _samples(found, cells, classes, tree, warnings)
    if len(classes.names) > max(10, len(samples) / 2) and not declared:
        warnings.append(
            f"Found {len(classes.names):,} classes for {len(samples):,} images; check the column of labels."
        )
    return Listing(classes.names, samples, warnings, explained={path for _, path in found})


def _locate_rows(
    tree: ImageTree,
    file: Path,
    columns: Columns,
    hints: Sequence[str],
    cells: dict[Place, dict[str, str]],
    warnings: list[str],
) -> Iterator[tuple[int, Place]]:
    """Each row whose image is found, with its place. `cells` gains each image's first row, by column title."""
    table = columns.table
    splits = splits_in(table, columns.split) if columns.split is not None else [None] * len(hints)
    usual = split_of_file(file.relative_to(tree.root))
    missing, videos = list[str](), list[str]()
    for row, (name, hint, split) in enumerate(zip(table.texts(columns.file), hints, splits, strict=True)):
        if path := tree.find_image(name, file, hint, split or usual):
            cells.setdefault((split or usual, path), dict(zip(table.header, table.cells[row].tolist(), strict=False)))
            yield row, (split or usual, path)
        else:
            skipped = videos if is_video(name) and tree.videos and not tree.takes_videos else missing
            skipped.append(f"{name or 'no name'} (row {table.rows[row]})")
    warnings += note(f"Skipped rows of {table.name} that name videos, which need bags (--bag-by folder)", videos)
    warnings += note(f"Skipped rows of {table.name} whose image is missing", missing) + columns.warnings


def _target_of(tree: ImageTree, tables: list[Columns]) -> tuple[str | None, list[str]]:
    """The kind of number that the labels are, or None for classes, and a sentence if that is assumed."""
    reading = tree.reading
    if reading.target:
        return (None if reading.target == CLASS else reading.target), []
    if reading.multi_label is not None or reading.separator is not None:
        return None, []
    cells = defaultdict[str, list[str]](list)
    for one in tables:
        for column in one.labels:
            cells[one.table.title(column)] += one.table.texts(column)
    kinds = {assumed_target(*one) for one in cells.items()}
    names = some(map(tables[0].table.name_of, tables[0].labels))
    if kinds == {None} or not all(map(is_numeric, cells.values())):
        ordered = not tables[0].flags and all(is_numeric(one) and len(set(one) - {""}) > 2 for one in cells.values())
        warning = f"Read the numbers in {names} as unrelated classes; they may be grades or counts (--target)."
        return None, [warning] if ordered else []
    kind = "grade" if kinds == {"grade"} else "amount"
    others = "a count or classes" if kind == "amount" else "a count, an amount or classes"
    return kind, [f"Read the numbers in {names} as {TARGETS[kind]}; they may be {others} instead (--target)."]


def _read_numbers(tree: ImageTree, tables: dict[Path, Columns], target: str) -> Listing:
    """Each column of labels is a target, and the tables' columns are matched by title."""
    units: dict[str, str] = {}
    found: dict[Place, dict[str, float]] = defaultdict(dict)
    cells: dict[Place, dict[str, str]] = {}
    warnings: list[str] = []
    blank = 0.0 if tree.reading.unlabelled == "negative" else np.nan
    for file, columns in tables.items():
        located = dict(_locate_rows(tree, file, columns, [""] * len(columns.table.rows), cells, warnings))
        table = columns.table.part(np.array(list(located), dtype=int))  # a footer need not hold numbers
        names = target_names([title or target for title in map(table.title, columns.labels)])
        for column, (name, unit) in zip(columns.labels, names, strict=True):
            name = name if names.count((name, unit)) == 1 else f"{name} {table.columns[column]}"
            values, written = column_numbers(table, column, target)
            if unit == "%" and not written and 0 < np.nanmax(abs(values), initial=0) <= 1:
                unit = ""
                warnings.append(
                    f"Read {table.name_of(column)} of {table.name} with no unit, because no value is above 1. "
                    "A spreadsheet stores 12% as 0.12."
                )
            unit = written or unit
            if unit and units.get(name) not in (None, "", unit):
                raise WslVizError(f"{table.name} gives {name!r} in {unit}, and another table in {units[name]}.")
            units[name] = units.get(name) or unit
            labels = np.nan_to_num(values, nan=blank).tolist()
            for row, (place, label) in enumerate(zip(located.values(), labels, strict=True)):
                if not np.isnan(label) and (earlier := found[place].setdefault(name, label)) != label:
                    image = table.cells[row, columns.file]
                    raise WslVizError(f"{table.where(row, column)}: an earlier row gives {image} {earlier:g}.")
    samples = [
        (split, numbered(Sample(path, (), cells=own), tuple(found[split, path].get(name, np.nan) for name in units)))
        for (split, path), own in cells.items()
    ]
    warnings += tree.note("Skipped images that have no label", (one.path for _, one in samples if not one.labels))
    partial = (one.path for _, one in samples if 0 < len(one.labels) < len(units))
    warnings += tree.note("Read empty cells as unknown, and not as 0, in", partial)
    labelled = [(split, one) for split, one in samples if one.labels]
    explained = {path for _, path in cells}
    return Listing(tuple(units), labelled, warnings, explained=explained, target=target, units=tuple(units.values()))


def _unmerged(columns: Columns, bag_by: str | None) -> Columns:
    """Fill the gaps that merged cells leave in a text file: an image's name, a group's name, or a bag's labels."""
    table = columns.table
    has_label = (table.cells[:, columns.labels] != "").any(axis=1)
    gaps = [row for row, name in enumerate(table.texts(columns.file)) if row and not name and has_label[row]]
    warnings = list(columns.warnings)
    if len(gaps) >= min(2, len(table.cells) / 10):  # a lone gap in a long table is a mistake
        table = table.filled_down(gaps, [columns.file])
        warnings += note(f"Joined rows of {table.name} with no file name to the image above them", table.rows[gaps])
    for column in columns.groups:
        names = table.texts(column)
        gaps = [row for row, name in enumerate(names) if not name]
        if names[0] and len(gaps) > 1 and len(set(names) - {""}) + len(gaps) == len(names):  # no name is repeated
            table = table.filled_down(gaps, [column])
            what = f"Gave rows of {table.name} with no {table.name_of(column)} that of the row above"
            warnings += note(what, table.rows[gaps])
    names = table.texts(bags[0]) if bag_by and (bags := table.titled(bag_by)) else []
    labelled = {name: row for row, name in enumerate(names) if has_label[row]}
    if len(labelled) == has_label.sum():  # no bag has a label in two rows
        gaps = [row for row, name in enumerate(names) if name and name in labelled and not has_label[row]]
        table = replace(table, cells=table.cells.copy())
        for row in gaps:
            table.cells[row, columns.labels] = table.cells[labelled[names[row]], columns.labels]
        warnings += note(f"Gave rows of {table.name} with no label that of their bag", table.rows[gaps])
    return replace(columns, table=table, warnings=warnings)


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
                f"{table.where(index, columns.labels[0])}: 0 and 1 need one titled column per class, not a list."
            )
        is_denied = columns.presence is not None and flag_of(table.cells[index, columns.presence]) == 0
        rows.append(_Row([] if is_denied else shown, [], not any(texts), not shown and any(map(is_unknown, texts))))
    return rows


def _flag_rows(columns: Columns, unlabelled: str | None) -> list[_Row]:
    """An empty cell means unknown if the table uses 0 for absent. If it has only ticks, it means absent."""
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
        rows.append(_Row(shown, unknown, not any(texts), len(unknown) == len(titles)))
    return rows


def _samples(
    found: dict[Place, list[_Row]],
    cells: dict[Place, dict[str, str]],
    classes: ClassNames,
    tree: ImageTree,
    warnings: list[str],
) -> list[tuple[str, Sample]]:
    """An empty cell shows no class where an image may have several, and is unlabelled where each has one."""
    several = tree.reading.multi_label
    labels = {key: {classes.index(name) for row in rows for name in row.shown} for key, rows in found.items()}
    is_multi = several or len(classes.names) == 1 or any(len(own) > 1 for own in labels.values())
    keeps_empty = tree.reading.unlabelled == "negative" if tree.reading.unlabelled else is_multi
    samples, skipped, negative, partly, joined = [], [], [], [], []
    for (split, path), rows in found.items():
        own = labels[split, path]
        is_empty = all(row.is_empty for row in rows)
        if all(row.is_unlabelled for row in rows) or (is_empty and not keeps_empty):
            skipped.append(path)
            continue
        unknown = {classes.index(name) for row in rows for name in row.unknown} - own
        samples.append((split, Sample(path, tuple(sorted(own)), tuple(sorted(unknown)), cells=cells[split, path])))
        negative += [path] * (is_empty and not tree.reading.unlabelled)
        partly += [path] * bool(unknown)
        joined += [path] * (len(own) > max(len(row.shown) for row in rows) and not several)
    warnings += tree.note("Skipped images that have no label", skipped)
    warnings += tree.note("Assumed that images with empty labels show no class", negative)
    warnings += tree.note("Read empty cells as unknown, and not as 0, so those classes are ignored in", partly)
    warnings += tree.note("Joined the labels of images whose rows differ", joined)
    return samples


def _split_by_folder(samples: list[tuple[str, Sample]], tree: ImageTree) -> list[tuple[str, Sample]]:
    """Where the table gives no splits, images that all lie in train, val and test folders keep those."""
    if any(split != UNSPLIT or not sample.path.is_relative_to(tree.root) for split, sample in samples):
        return samples
    placed = [(split_folder(tree.parts(sample.path)[:-1]), sample) for _, sample in samples]
    if not are_splits(folder for folder, _ in placed):
        return samples
    return [(split_named(folder) or UNSPLIT, sample) for folder, sample in placed]
