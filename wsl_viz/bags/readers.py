"""Reading bags from a text table, a spreadsheet, a C4.5 file or a MATLAB file."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from wsl_viz.bags.bagset import UNLABELLED, BagSet, Column, bag_targets, encode_labels, group_rows
from wsl_viz.bags.columns import ALL, Columns, Roles, describe, find_header, find_roles, is_unlabelled
from wsl_viz.bags.leakage import screen, without
from wsl_viz.bags.matlab import read_matlab
from wsl_viz.data.files import folded, table_bytes
from wsl_viz.data.label_cells import cell_name
from wsl_viz.data.tables import TABLE_SUFFIXES, Table, read_table
from wsl_viz.errors import WslVizError

BAG_SUFFIXES = TABLE_SUFFIXES | {".data", ".mat"}
_START_BYTES = 2**15
_ARFF = re.compile(rb"^\s*@relation\s", re.IGNORECASE | re.MULTILINE)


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
        The name to use in messages. Its suffix gives the format, so bytes need one.
    columns : Columns, optional
        Overrides which columns are the bag, the label and the features.
    positive : str, optional
        The label of the positive class. By default the higher number, or the one that is not a word like "no".
    n_features : int, optional
        A model's number of features, to read bags that may have no labels. No feature is then left out.
    titles : list of str, optional
        The titles of that model's features.

    Returns
    -------
    BagSet
        The bags, their labels, and how they were read.
    """
    name = name or ("bags" if isinstance(source, bytes) else str(source))
    suffix = Path(name).suffix.casefold()
    columns = columns or Columns()
    content = table_bytes(source, name)
    if suffix == ".arff" or _ARFF.search(content[:_START_BYTES]):
        raise WslVizError(f"{name}: ARFF files are not read; save it as CSV, with a row for each instance.")
    if suffix == ".names":
        raise WslVizError(f"{name}: this only describes a C4.5 data set; choose its .data file.")
    if suffix == ".mat":
        return _chosen_features(read_matlab(content, name, positive), columns, screened=n_features is None)
    table = find_header(read_table(content, name)).without_totals()
    c45 = suffix == ".data" and not table.header
    roles = find_roles(table, columns, c45, n_features, titles)
    data = _from_table(table, roles, positive, c45, training=n_features is None)
    features = [describe(table, column, at) for at, column in enumerate(roles.features)]
    kept = {at for at, column in enumerate(roles.features) if column in roles.kept}
    return screen(data, features, kept) if n_features is None else data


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
    ids = list(map(cell_name, table.texts(roles.bag)))
    if "" in ids:
        raise WslVizError(f"{table.where(ids.index(''), roles.bag)}: the bag is missing.")
    groups = group_rows([folded(bag) for bag in ids])
    labels = [] if roles.label is None else _labels(table, roles.label, groups, c45, training)
    classes, targets = encode_labels(table.name, labels, positive)
    targets = bag_targets(
        groups,
        targets,
        lambda one, other: (
            f"{table.where(other, roles.label or 0)}: bag {ids[other]!r} has two labels, {labels[other]!r} here and "
            f"{labels[one]!r} in row {table.rows[one]}."
        ),
    )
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
    """Each row's label. When a model is applied, a whole bag may be unlabelled, but part of a bag may not."""
    labels = [UNLABELLED if is_unlabelled(cell) else cell.removesuffix("." * c45) for cell in table.texts(column)]
    for rows in groups:
        gaps = [row for row in rows if labels[row] == UNLABELLED]
        if gaps and (training or len(gaps) < len(rows)):
            raise WslVizError(f"{table.where(gaps[0], column)}: the label is missing.")
    return labels


def _in_words(table: Table, roles: Roles) -> str:
    parts = [f"Bags: {describe(table, roles.bag)}"]
    parts.append("no labels" if roles.label is None else f"labels: {describe(table, roles.label)}")
    if roles.ignored:
        parts.append(f"ignored: {', '.join(str(describe(table, column)) for column in roles.ignored)}")
    return "; ".join(parts) + "."
