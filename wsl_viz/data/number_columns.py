"""Columns of numbers as labels: telling them from classes, and reading them as spreadsheets write them."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from wsl_viz.data.label_cells import is_filled, is_flag
from wsl_viz.data.names import words
from wsl_viz.data.tables import Table, is_number
from wsl_viz.errors import WslVizError

FEW = 10  # different values, which may be classes or grades
_SUFFIXED = re.compile(r"(.*\d)\s*([%‰$€£¥]|[^\W\d_][^\s\d,;]{0,7}[23]?|°\w?)")
_PREFIXED = re.compile(r"([-+−]?)([$€£¥])\s*(.+)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # or three decimals
_TITLE_UNIT = re.compile(r"(.+?)[\s,_]*(?:\((.+)\)|\[(.+)\]|(?:in )?(%))")
_CLASS_WORDS = {"class", "classes", "classe", "klasse", "clase", "category", "id", "code", "species", "type"}
_LABEL_WORDS = {"label", "labels", "target", "targets", "tag", "tags", "y"}
_GRADE_WORDS = {"grade", "grading", "severity", "stage", "rating", "level"}
_QUANTITY_WORDS = _GRADE_WORDS | {"count", "counts", "amount"}


def name_and_unit(title: str) -> tuple[str, str]:
    """("area", "mm²") for "area (mm²)"."""
    match = _TITLE_UNIT.fullmatch(title)
    return (match[1], next(filter(None, match.groups()[1:]))) if match else (title, "")


def names_a_quantity(title: str) -> bool:
    return not _QUANTITY_WORDS.isdisjoint(words(title))


def is_numeric(cells: Sequence[str]) -> bool:
    """Whether most filled cells, or most of many different ones, are numbers. Text among them is then an error."""
    counts = Counter(filter(is_filled, cells))
    numbers = [count for text, count in counts.items() if is_number(_number_and_unit(text)[0])]
    return 3 * sum(numbers) > 2 * counts.total() or len(numbers) > max(FEW, 2 * len(counts) / 3)


def assumed_target(title: str, cells: Sequence[str]) -> str | None:
    """What a column holds if the user does not say: "amount", "grade", or None for classes."""
    filled = list(filter(is_filled, cells))
    said = set(words(title))
    if not is_numeric(filled) or all(map(is_flag, filled)):
        return None
    texts = Counter(re.sub(r"\.0+$", "", _number_and_unit(text)[0]) for text in filled)
    whole = [int(text) for text in texts if re.fullmatch(r"-?\d{1,18}", text)]
    if said & _GRADE_WORDS and 2 < len(whole) == len(texts) <= FEW and max(whole) <= FEW:
        return "grade"
    if said & _CLASS_WORDS:
        return None
    if not said or said & _LABEL_WORDS:
        # Classes are numbered without gaps, and each has several images. "1,5" and "1 5" are then two classes.
        numbered = len(whole) == len(texts) == max(whole, default=0) - min(whole, default=0) + 1
        listed = any(re.search(r"\d\D+\d", text) and not re.fullmatch(r"-?\d*\.\d+|0,\d\d+", text) for text in texts)
        if (numbered and min(texts.values()) > 1) or listed:
            return None
    fractions = any(is_number(text) and re.search(r"[.,]\d", text) for text in texts)
    seldom_repeated = 2 * len(texts) > len(filled) and max(whole, default=0) > FEW
    constant = len(texts) == 1 and bool(said - _LABEL_WORDS)
    return "amount" if len(texts) > FEW or seldom_repeated or constant or (fractions and len(texts) > 2) else None


def column_numbers(table: Table, column: int, target: str) -> tuple[np.ndarray, str]:
    """A column's values, with NaN for a blank, and the unit that its cells are written with."""
    table.check_row_lengths(column)
    rows = np.flatnonzero(list(map(is_filled, table.texts(column))))
    filled = table.part(rows)  # a copy
    parted = list(map(_number_and_unit, filled.texts(column)))
    units = {unit for text, unit in parted if unit or text.strip("0.,")}
    units -= {unit for unit in units if unit and unit + "s" in units}  # "1 tree" beside "2 trees"
    # Beside "12%", a bare 15 is in per cent too, while 0.15 could be either.
    if units == {"%", ""} and not any(re.match(r"0?[.,]\d*[1-9]", text) for text, unit in parted if not unit):
        units = {"%"}
    if len(units) == 1:
        filled.cells[:, column] = [text for text, _ in parted]
    filled.cells[:, column] = _without_thousands(filled, column, target)
    values = np.full(len(table.cells), np.nan)
    values[rows] = filled.numbers([column])[:, 0]
    faults = {"a count cannot be negative": (values < 0) & (target == "count"), "it is too large": abs(values) > 1e15}
    for fault, where in faults.items():
        for row in np.flatnonzero(where)[:1].tolist():
            raise WslVizError(f"{table.where(row, column)}: {fault} ({table.cells[row, column]}).")
    return values, units.pop() if len(units) == 1 else ""


def _without_thousands(table: Table, column: int, target: str) -> list[str]:
    """A column's cells. Beside 987, the 1.204 of a count is 1204, and that of another target is ambiguous."""
    texts = table.texts(column)
    marked = [row for row, text in enumerate(texts) if not text.isdecimal()]
    has_hundreds = any(text.isdecimal() and len(text) == 3 for text in texts)
    if not marked or not all(_THOUSANDS.fullmatch(texts[row]) for row in marked):
        return texts
    if target == "count" and has_hundreds:
        return [re.sub("[.,]", "", text) for text in texts]
    if has_hundreds or (target == "count" and len(marked) == len(texts)):
        raise table.ambiguous(marked[0], column)
    return texts


def _number_and_unit(text: str) -> tuple[str, str]:
    """("12", "mm") for "12 mm". A spreadsheet writes an apostrophe before a number that it keeps as text."""
    if match := _PREFIXED.fullmatch(text):
        return match[1] + match[3], match[2]
    match = _SUFFIXED.fullmatch(text)
    return (match[1], match[2]) if match and not is_number(text) else (text.removeprefix("'"), "")
