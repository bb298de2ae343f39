"""Bags in MATLAB files."""

import io
import warnings

import numpy as np
from scipy import sparse
from scipy.io import loadmat

from wsl_viz.bags.bagset import BagSet, bag_targets, encode_labels, group_rows
from wsl_viz.errors import WslVizError, reading_file
from wsl_viz.limits import MAX_TABLE_CELLS
from wsl_viz.svm.bag_index import Matrix

_LAYOUTS = "a cell array with a row {instances, label} for each bag, or the variables features, bag_ids and labels"


def read_matlab(data: bytes, name: str, positive: str | None) -> BagSet:
    variables = _variables(data, name)
    cells = {key: value for key, value in variables.items() if value.dtype == object and value.ndim == 2 and value.size}
    labels = next((variables[key] for key in ("labels", "label", "bag_labels", "y") if key in variables), None)
    cells = {key: value for key, value in cells.items() if value is not labels}
    if {"features", "bag_ids"} <= variables.keys():
        return _from_rows(variables["features"], variables["bag_ids"], labels, name, positive)
    if len(cells) != 1:
        found = f"the cell arrays {', '.join(cells)} could each hold the bags" if cells else "no bags were found"
        raise WslVizError(f"{name}: {found}; save {_LAYOUTS}.")

    [(variable, table)] = cells.items()
    table = table.T if len(table) == 1 and table.shape[1] > 3 else table
    labels = table[:, 1] if table.shape[1] > 1 else labels
    bags = [_matrix(bag, f"{name}, {variable}{{{row}}}") for row, bag in enumerate(table[:, 0], 1)]
    for row, bag in enumerate(bags, 1):
        if bag.shape[1] != bags[0].shape[1]:
            raise WslVizError(
                f"{name}, {variable}{{{row}}}: {bag.shape[1]} columns, where the first bag has {bags[0].shape[1]}; "
                "a bag has a row for each instance and a column for each feature."
            )
    texts = [] if labels is None else _texts(labels, len(bags), f"{name}, label")
    ids = tuple(str(row) for row in range(1, len(bags) + 1))
    return BagSet(name, ids, bags, *encode_labels(name, texts, positive), reading=f"Bags: cell array {variable}.")


def _variables(data: bytes, name: str) -> dict[str, Matrix]:
    with reading_file(name, _cause), warnings.catch_warnings(action="ignore"):
        return {key.casefold(): value for key, value in loadmat(io.BytesIO(data)).items() if hasattr(value, "dtype")}


def _cause(error: Exception) -> str:
    if isinstance(error, NotImplementedError):
        return "MATLAB 7.3 files cannot be read; save it with the option -v7"
    return f"not a readable MATLAB file ({error})"


def _from_rows(features: Matrix, bag_ids: Matrix, labels: Matrix | None, name: str, positive: str | None) -> BagSet:
    instances = _matrix(features, f"{name}, features")
    ids = _texts(bag_ids, instances.shape[0], f"{name}, bag id")
    groups = group_rows(ids)
    texts = [] if labels is None else _texts(labels, len(ids), f"{name}, label")
    classes, targets = encode_labels(name, texts, positive)
    targets = bag_targets(
        groups, targets, lambda one, other: f"{name}: bag {ids[one]} has two labels, in rows {one + 1} and {other + 1}."
    )
    return BagSet(name, tuple(ids[rows[0]] for rows in groups), [instances[rows] for rows in groups], classes, targets)


def _matrix(value: Matrix, place: str) -> Matrix:
    if value.dtype.kind not in "fiub" or value.ndim != 2 or 0 in value.shape:
        raise WslVizError(f"{place}: not a matrix of numbers with a row for each instance.")
    if value.size > MAX_TABLE_CELLS:
        raise WslVizError(f"{place}: past the limit of {MAX_TABLE_CELLS:,} values.")
    matrix = sparse.csr_array(value, dtype=float) if sparse.issparse(value) else value.astype(float)
    if not np.isfinite(matrix.data if sparse.issparse(matrix) else matrix).all():
        entries = sparse.coo_array(matrix)
        at = np.isfinite(entries.data).argmin()
        raise WslVizError(f"{place}, row {entries.row[at] + 1}, column {entries.col[at] + 1}: a number is missing.")
    return matrix


def _texts(vector: Matrix, count: int, place: str) -> list[str]:
    """Numbers, strings, or cells of either."""
    if np.prod(vector.shape) != count:
        raise WslVizError(f"{place}: there are {np.prod(vector.shape):,} values, where {count:,} are needed.")
    texts = []
    for row, cell in enumerate((vector.toarray() if sparse.issparse(vector) else vector).ravel(), 1):
        values = np.ravel(cell)
        if len(values) != 1 or values.dtype.kind not in "fiubU" or values[0] != values[0]:
            raise WslVizError(f"{place} {row}: missing, or not a single value.")
        texts.append(str(values[0]).strip() if values.dtype.kind == "U" else f"{float(values[0]):.15g}")
    return texts
