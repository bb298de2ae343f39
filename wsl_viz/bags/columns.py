"""Which column of a table holds the bag, which the label, and which the features."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wsl_viz.bags.bagset import Column, group_rows, label_key
from wsl_viz.data.label_cells import is_filled
from wsl_viz.data.tables import Table, is_number
from wsl_viz.errors import WslVizError

# Titles, compared by their letters and digits alone. The first pattern that a table has wins.
_TITLES = {
    "bag": (r"bags?(id|ids|name|no|number|index)?", r"(molecule|image|slide|document|patient|group)(id|name)?"),
    "label": (r"(bag)?(labels?|class|target)(name|id)?", r"category|outcome|diagnosis"),
}
_INSTANCE_TITLE = r"(instance|conformation)(id|name|no|number|index|label)?|id|index|row|unnamed\d*"
_QUANTITY = re.compile(r"[-+−($€£]{0,2}\d[\d.,]*\s?[^\d_]{0,4}")  # 12%, 3.5 mm, $4
_MOSTLY = 0.6
ALL = "all"


@dataclass(frozen=True)
class Columns:
    """Which columns of a table are what, each by title or by number from 1. What is left out is found from the table.

    Parameters
    ----------
    bag : str, optional
        The column that names each row's bag.
    label : str, optional
        The column of the bags' labels.
    ignore : list of str, optional
        Columns that are not features.
    keep : list of str, optional
        Features to use although they look like identifiers or copies of the label, or ["all"].
    """

    bag: str | None = None
    label: str | None = None
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()


@dataclass(frozen=True)
class Roles:
    bag: int
    label: int | None
    features: list[int]
    ignored: list[int]
    counters: list[int]  # those of the ignored that number the instances
    kept: list[int]


def find_header(table: Table) -> Table:
    """The table with its header, if it has one."""
    row = table.first_row(
        lambda cells: all(any(re.fullmatch(titles[0], _key(cell)) for cell in cells) for titles in _TITLES.values())
    )
    if row is not None:
        return table.with_header(row)
    first, last = table.cells[[0, -1]].tolist()
    titled = [not is_number(above) for above, below in zip(first, last, strict=True) if is_number(below)]
    counting = first[-3:] == [str(number) for number in range(len(first))][-3:]  # as pandas titles unnamed columns
    named = any(re.fullmatch(_TITLES["bag"][0], _key(cell)) for cell in first)
    return table.with_header() if 2 * sum(titled) > len(titled) or named or (counting and len(first) > 3) else table


def find_roles(
    table: Table, chosen: Columns, c45: bool = False, n_features: int | None = None, titles: Sequence[str] = ()
) -> Roles:
    """When a model is applied, `n_features` and `titles` are those of its features.

    A table with only one more column than that is taken to have no labels.
    """
    wanted = {title.casefold() for title in titles if title}
    kept = [_position(table, column) for column in chosen.keep if column != ALL]
    kept += [column for column, title in enumerate(table.header) if title.casefold() in wanted]
    ignored = [_position(table, column) for column in chosen.ignore]
    bag = _position(table, chosen.bag) if chosen.bag else _titled(table, "bag", ignored)
    label = _position(table, chosen.label) if chosen.label else _titled(table, "label", [*ignored, bag])
    if bag is not None and bag == label:
        raise WslVizError(f"{table.name}: {describe(table, bag)} cannot be both the bag and the label.")
    free = [column for column in range(table.cells.shape[1]) if column not in (*ignored, bag, label)]
    if label is None and n_features is not None and len(free) > n_features + (bag is None):
        label = next((column for column in (*free[:2], free[-1]) if _says_nothing(table, column)), None)
    if label is not None and _says_nothing(table, label):
        ignored, label = [*ignored, label], None
        n_features = len(free)
    naming = [
        column
        for column in free
        if column not in (*kept, *ignored) and _names_instances(table, column, bag is not None, c45)
    ]
    ignored += naming
    free = [column for column in free if column not in ignored]
    numeric = [column for column in free if not _is_remarks(table.cells[:, column])]

    def may_be_labelled(bag: int) -> bool:
        """If not, a column that the model does not know is left among the features, for the model to name."""
        return not wanted or any(_agreement(table, bag, column) > _MOSTLY for column in free if column not in kept)

    if label is None and n_features is not None and len(free if bag is None else [bag, *numeric]) <= n_features + 1:
        bag = free[0] if bag is None and free else bag or 0
    elif bag is None or (label is None and may_be_labelled(bag)):
        bag, label = _by_content(table, free, bag, free[-1] if c45 and label is None and free else label)
    features = [column for column in numeric if column not in (bag, label)]
    ignored += sorted(set(free) - {bag, label, *numeric})
    if not features:
        raise WslVizError(f"{table.name}: there is no column of features beside the bag and the label.")
    counters = [column for column in naming if is_number(table.cells[0, column])]
    return Roles(bag, label, features, ignored, counters, features if ALL in chosen.keep else kept)


def describe(table: Table, column: int, feature: int | None = None) -> Column:
    return Column(int(table.columns[column]), table.title(column), feature)


def _key(title: str) -> str:
    return re.sub(r"[\W_]", "", title.casefold())


def _position(table: Table, column: str) -> int:
    found = table.titled(column)
    if len(found) != 1:
        raise WslVizError(f"{table.name}: {len(found) or 'no'} columns have the title or number {column!r}.")
    return found[0]


def _titled(table: Table, role: str, taken: Sequence[int | None]) -> int | None:
    for pattern in _TITLES[role]:
        found = [at for at, title in enumerate(table.header) if at not in taken and re.fullmatch(pattern, _key(title))]
        if len(found) > 1:
            raise WslVizError(
                f"{table.name}: {describe(table, found[0])} and {describe(table, found[1])} could each be the {role}; "
                f"choose the {role} column (--{role}-column), and ignore the other (--ignore-column)."
            )
        if found:
            return found[0]
    return None


def _names_instances(table: Table, column: int, bag_is_known: bool, c45: bool) -> bool:
    """Whether a column only names or counts the rows. As a feature it would give away labels that are sorted."""
    if table.header and bag_is_known and re.fullmatch(_INSTANCE_TITLE, _key(table.header[column])):
        return True
    if 2 < column < table.cells.shape[1] - 1:
        return False
    cells = table.texts(column)
    if c45 and column == 1 and _discrete(cells):
        return len(set(zip(table.texts(0), cells, strict=True))) == len(cells)
    if column == 0 and not bag_is_known and table.header and _key(table.header[0]) not in ("", "index", "row"):
        return False  # it may name bags of one instance each
    is_text_id = len(set(cells)) == len(cells) and _is_remarks(cells)
    return is_text_id or (table.counts_rows(column) and (column == 0 or not table.title(column)))


def is_unlabelled(cell: str) -> bool:
    return not is_filled(cell.removesuffix("."))


def _says_nothing(table: Table, column: int) -> bool:
    return all(map(is_unlabelled, set(table.texts(column))))


def _is_remarks(cells: np.ndarray | list[str]) -> bool:
    """Whether a column is free text. A column of gaps, or of numbers with units, is a feature with errors."""
    if any(map(is_number, cells)):
        return False
    return not all(map(_QUANTITY.fullmatch, filter(is_filled, cells)))


def _by_content(table: Table, free: list[int], bag: int | None, label: int | None) -> tuple[int, int]:
    """The columns of the bag and the label: of their usual positions, the one that gives each bag one label."""
    if len(free) < 2:
        raise WslVizError(f"{table.name}: a table of bags needs columns for the bag, the label and the features.")
    first, second, last = free[0], free[1], free[-1]
    if bag is not None:
        layouts = [(bag, first), (bag, last)]
    elif label is not None:
        layouts = [(first, label), (last, label)]
    else:
        layouts = [(first, second), (second, first), (first, last)]
    agreement = {layout: _agreement(table, *layout) for layout in layouts}
    # A near miss is a slip in the data, and the reader will point to its row.
    fitting = [one for one in agreement if agreement[one] == 1] or [
        one for one in agreement if agreement[one] > _MOSTLY
    ]
    if len(fitting) == 1:
        return fitting[0]
    if not fitting and bag is not None:
        raise WslVizError(
            f"{table.name}: no column of labels was found; title it label, or choose it (--label-column)."
        )
    options = ", or ".join(f"bags in {describe(table, b)} with labels in {describe(table, y)}" for b, y in fitting)
    fault = f"the columns are ambiguous: {options}" if fitting else "no columns look like bags with one label each"
    raise WslVizError(
        f"{table.name}: {fault}; title them bag and label, or choose them (--bag-column, --label-column)."
    )


def _agreement(table: Table, bag: int, label: int) -> float:
    """The share of bags whose rows have one label; 0 if the columns cannot be bags and labels."""
    ids, labels = table.texts(bag), table.texts(label)
    if not (_discrete(ids) and _discrete(labels)):
        return 0.0
    codes = {text: label_key(text) for text in set(labels)}
    groups = group_rows(ids)
    if not 2 <= len(set(codes.values())) < len(groups):
        return 0.0
    shared = [rows for rows in groups if len(rows) > 1] or groups
    return float(np.mean([len({codes[labels[row]] for row in rows}) == 1 for rows in shared]))


def _discrete(cells: list[str]) -> bool:
    """Whether a column holds only text and whole numbers."""
    return all(label_key(cell)[1].is_integer() for cell in set(cells))
