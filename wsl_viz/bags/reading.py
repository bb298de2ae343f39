"""Reading bags from a text table, a spreadsheet, a C4.5 file or a MATLAB file."""

import re
from pathlib import Path

import numpy as np

from wsl_viz.bags.bagset import BagSet, encode_labels, first_conflict, folded, group_rows
from wsl_viz.bags.columns import MISSING, Columns, Roles, describe, find_header, find_roles
from wsl_viz.bags.matlab import read_matlab
from wsl_viz.data.tables import TABLE_SUFFIXES, Table, read_table
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_TABLE_BYTES

BAG_SUFFIXES = TABLE_SUFFIXES | {".data", ".mat"}
_WHOLE_NUMBER = re.compile(r"^(\d+)[.,]0$")


def read_bags(
    source: str | Path | bytes,
    name: str | None = None,
    columns: Columns | None = None,
    positive: str | None = None,
    n_features: int | None = None,
) -> BagSet:
    """Read a path, or a file's bytes with its name. A table has a row for each instance.

    `positive` is the label of the positive class. Give a model's `n_features` to read bags that may have no labels.
    """
    name = name or ("bags" if isinstance(source, bytes) else str(source))
    suffix = Path(name).suffix.casefold()
    if suffix == ".names":
        raise WslVizError(f"{name}: this only describes a C4.5 data set; choose its .data file.")
    if suffix == ".mat":
        if (len(source) if isinstance(source, bytes) else Path(source).stat().st_size) > MAX_TABLE_BYTES:
            raise WslVizError(f"{name}: past the limit of {MAX_TABLE_BYTES // 2**20} MB a file.")
        return read_matlab(source if isinstance(source, bytes) else Path(source).read_bytes(), name, positive)
    table = find_header(read_table(source, name)).without_totals()
    c45 = suffix == ".data" and not table.header
    return _from_table(table, find_roles(table, columns or Columns(), c45, n_features), positive, c45)


def _from_table(table: Table, roles: Roles, positive: str | None, c45: bool) -> BagSet:
    ids = [_WHOLE_NUMBER.sub(r"\1", bag) for bag in _filled(table, roles.bag, "bag")]
    groups = group_rows([folded(bag) for bag in ids])
    labels = []
    if roles.label is not None and (table.cells[:, roles.label] != "").any():
        labels = [label.removesuffix(".") if c45 else label for label in _filled(table, roles.label, "label")]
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
    )


def _filled(table: Table, column: int, role: str) -> list[str]:
    cells = table.cells[:, column].tolist()
    for row, cell in enumerate(cells):
        if cell.casefold() in MISSING:
            raise WslVizError(f"{table.where(row, column)}: the {role} is missing.")
    return list(cells)


def _in_words(table: Table, roles: Roles) -> str:
    parts = [f"Bags: {describe(table, roles.bag)}"]
    if roles.label is not None:
        parts.append(f"labels: {describe(table, roles.label)}")
    if roles.ignored:
        parts.append(f"ignored: {', '.join(describe(table, column) for column in roles.ignored)}")
    return "; ".join(parts) + "."
