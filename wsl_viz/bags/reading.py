"""Reading bags from a text table, a spreadsheet, a C4.5 file or a MATLAB file."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from wsl_viz.bags.bagset import UNLABELLED, BagSet, Column, encode_labels, first_conflict, folded, group_rows
from wsl_viz.bags.columns import ALL, MISSING, Columns, Roles, describe, find_header, find_roles, is_unlabelled
from wsl_viz.bags.matlab import read_matlab
from wsl_viz.bags.screening import screen, without
from wsl_viz.data.tables import TABLE_SUFFIXES, Table, read_table
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_TABLE_BYTES

BAG_SUFFIXES = TABLE_SUFFIXES | {".data", ".mat"}
_START_BYTES = 2**15
_ARFF = re.compile(rb"^\s*@relation\s", re.IGNORECASE | re.MULTILINE)
_WHOLE_NUMBER = re.compile(r"^(\d+)[.,]0$")


def read_bags(
    source: str | Path | bytes,
    name: str | None = None,
    columns: Columns | None = None,
    positive: str | None = None,
    n_features: int | None = None,
    *,
    titles: Sequence[str] = (),
) -> BagSet:
    """Read a file of bags, in any format of docs/bags.md. Features that name rows or give the label away are left out.

    Parameters
    ----------
    source : str, Path or bytes
        A table with a row for each instance, a C4.5 file or a MATLAB file.
    name : str, optional
        What messages call it. Its suffix gives the format, so bytes need one.
    columns : Columns, optional
        Overrules which columns are the bag, the label and the features.
    positive : str, optional
        The label of the positive class. By default the higher number, or the one that is not a word like "no".
    n_features : int, optional
        A model's, to read bags that may have no labels. No feature is then left out.
    titles : list of str, optional
        The titles of that model's features.

    Returns
    -------
    BagSet
        The bags, their labels, and how they were read.
    """
    name = name or ("bags" if isinstance(source, bytes) else str(source))
    suffix, columns = Path(name).suffix.casefold(), columns or Columns()
    if suffix == ".arff" or _ARFF.search(_start(source)):
        raise WslVizError(f"{name}: ARFF files are not read; save it as CSV, with a row for each instance.")
    if suffix == ".names":
        raise WslVizError(f"{name}: this only describes a C4.5 data set; choose its .data file.")
    if suffix == ".mat":
        if (len(source) if isinstance(source, bytes) else Path(source).stat().st_size) > MAX_TABLE_BYTES:
            raise WslVizError(f"{name}: past the limit of {MAX_TABLE_BYTES // 2**20} MB a file.")
        data = read_matlab(source if isinstance(source, bytes) else Path(source).read_bytes(), name, positive)
        return _chosen_features(data, columns, screened=n_features is None)
    table = find_header(read_table(source, name)).without_totals()
    c45 = suffix == ".data" and not table.header
    roles = find_roles(table, columns, c45, n_features, titles)
    data = _from_table(table, roles, positive, c45, training=n_features is None)
    features = [describe(table, column, at) for at, column in enumerate(roles.features)]
    kept = {at for at, column in enumerate(roles.features) if column in roles.kept}
    return screen(data, features, kept) if n_features is None else data


def _start(source: str | Path | bytes) -> bytes:
    if isinstance(source, bytes):
        return source[:_START_BYTES]
    with suppress(OSError), Path(source).open("rb") as file:  # the reader names the fault
        return file.read(_START_BYTES)
    return b""


def _chosen_features(data: BagSet, chosen: Columns, screened: bool) -> BagSet:
    """A MATLAB file's columns are all features, and are chosen by number."""
    numbers = {str(at + 1): at for at in range(data.n_features)}
    for column in (*chosen.ignore, *(one for one in chosen.keep if one != ALL)):
        if column.strip() not in numbers:
            raise WslVizError(f"{data.name}: its columns are numbered 1 to {data.n_features}, not {column!r}.")
    ignored = {numbers[column.strip()] for column in chosen.ignore}
    rest = [at for at in numbers.values() if at not in ignored]
    if not rest:
        raise WslVizError(f"{data.name}: every feature is ignored.")
    if ignored:
        data = replace(without(data, ignored), reading=f"{data.reading} Ignored: column {', '.join(chosen.ignore)}.")
    features = [Column(number + 1, feature=at) for at, number in enumerate(rest)]
    keep = {column.strip() for column in chosen.keep}
    kept = {at for at, column in enumerate(features) if keep & {ALL, str(column.number)}}
    return screen(data, features, kept) if screened else data


def _from_table(table: Table, roles: Roles, positive: str | None, c45: bool, training: bool) -> BagSet:
    ids = _bag_names(table, roles.bag)
    groups = group_rows([folded(bag) for bag in ids])
    labels = [] if roles.label is None else _labels(table, roles.label, groups, c45, training)
    classes, targets = encode_labels(table.name, labels, positive)
    if roles.label is not None and classes:
        if conflict := first_conflict(groups, targets):
            first, second = conflict
            raise WslVizError(
                f"{table.where(second, roles.label)}: bag {ids[second]!r} has two labels, {labels[second]!r} here and "
                f"{labels[first]!r} in row {table.rows[first]}."
            )
        targets = targets[[rows[0] for rows in groups]]
    instances = table.numbers(roles.features)
    return BagSet(
        name=table.name,
        ids=tuple(ids[rows[0]] for rows in groups),
        bags=np.split(instances[np.concatenate(groups)], np.cumsum([len(rows) for rows in groups])[:-1]),
        classes=classes,
        targets=targets,
        features=tuple(table.header[column] for column in roles.features) if table.header else (),
        reading=_in_words(table, roles),
        left_out=tuple(describe(table, column) for column in roles.counters),
    )


def _labels(table: Table, column: int, groups: list[np.ndarray], c45: bool, training: bool) -> list[str]:
    """Each row's. A whole bag that a model is applied to may be unlabelled, but a gap within one is a slip."""
    cells = table.cells[:, column].tolist()
    labels = [UNLABELLED if is_unlabelled(cell) else cell.removesuffix("." * c45) for cell in cells]
    for rows in groups:
        gaps = [row for row in rows if labels[row] == UNLABELLED]
        if gaps and (training or len(gaps) < len(rows)):
            raise WslVizError(f"{table.where(gaps[0], column)}: the label is missing.")
    return labels


def _bag_names(table: Table, column: int) -> list[str]:
    cells = table.cells[:, column].tolist()
    for row, cell in enumerate(cells):
        if cell.casefold() in MISSING:
            raise WslVizError(f"{table.where(row, column)}: the bag is missing.")
    return [_WHOLE_NUMBER.sub(r"\1", cell) for cell in cells]


def _in_words(table: Table, roles: Roles) -> str:
    parts = [f"Bags: {describe(table, roles.bag)}"]
    parts.append("no labels" if roles.label is None else f"labels: {describe(table, roles.label)}")
    if roles.ignored:
        parts.append(f"ignored: {', '.join(str(describe(table, column)) for column in roles.ignored)}")
    return "; ".join(parts) + "."
