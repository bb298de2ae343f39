"""Columns of numbers as labels: telling them from classes, and reading them as spreadsheets write them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import mode

import numpy as np

from wsl_viz.data.label_cells import is_filled, is_flag
from wsl_viz.data.names import words
from wsl_viz.data.tables import Table, is_number, to_number
from wsl_viz.errors import WslVizError

FEW = 10  # different values, which may be classes or grades
_SUFFIXED = re.compile(r"(.*\d)\s*([%‰$€£¥]|[^\W\d_][^\s\d,;]{0,15}[23]?|°\w?)")
_PREFIXED = re.compile(r"([-+−]?)([$€£¥])\s*(.+)")
_NAMED_GRADE = re.compile(r"(?:[^\W\d]+[ -]?)?(\d{1,2})(?:\+|[ _:=(–-]+[^\W\d_][^\d?]*)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # or three decimals
_TITLE_UNIT = re.compile(r"(.+?)[\s,_]*(?:\((.+)\)|\[(.+)\]|(?:in )?(%))")
_SCALE = re.compile(r"\d+\s*([-–=]|to|\.\.)")  # in brackets, and no unit: "0-3", "0 = healthy"
_PER_CENT = re.compile(r"%|(?<![a-z])(pct|per ?cent(age)?)(?![a-z])", re.IGNORECASE)
_MISSING_CODES = (-99, -999, -9999)
_CLASS_WORDS = {"class", "classes", "classe", "klasse", "clase", "category", "id", "code", "species", "type"}
_LABEL_WORDS = {"label", "labels", "target", "targets", "tag", "tags", "y"}
_SERIAL_WORDS = {"index", "idx", "no", "nr", "num", "number", "name"}
_KIND_WORDS = {
    "grade": {"grade", "grading", "severity", "stage", "rating", "level"},
    "count": {"count", "counts"},
    "amount": {"amount"},
}


def name_and_unit(title: str) -> tuple[str, str]:
    """("area", "mm²") for "area (mm²)"."""
    if match := _TITLE_UNIT.fullmatch(title):
        unit = next(filter(None, match.groups()[1:]))
        return match[1], "%" if _PER_CENT.search(unit) else "" if _SCALE.match(unit) else unit
    return title, "%" if _PER_CENT.search(title) else ""


def target_names(titles: Sequence[str]) -> list[tuple[str, str]]:
    """Each title's name and unit. In "cells (live)" beside "cells (dead)", the brackets belong to the name."""
    parted = list(map(name_and_unit, titles))
    uses = Counter(name for name, _ in parted)
    return [one if uses[one[0]] == 1 else (title, "") for title, one in zip(titles, parted, strict=True)]


def names_a_quantity(title: str, kind: str | None = None) -> bool:
    """Whether a title says that its column holds this kind of number, or any kind."""
    return any(not own.isdisjoint(words(title)) for one, own in _KIND_WORDS.items() if kind in (None, one))


def names_classes(title: str) -> bool:
    """The titles "species" and "class no." do. "species count" and "number of species" do not."""
    said = words(name_and_unit(title)[0])
    is_about_them = bool(said) and said[-1] in _CLASS_WORDS | _LABEL_WORDS | _SERIAL_WORDS
    is_counted = len(said) > 1 and said[0] in {"n", "no", "num", "number", "total", "count"}
    return is_about_them and not is_counted and not _CLASS_WORDS.isdisjoint(said)


def is_numeric(cells: Sequence[str]) -> bool:
    """Whether most filled cells, or most of many different ones, are numbers. Text among them is then an error."""
    counts = Counter(filter(is_filled, cells))
    numbers = [count for text, count in counts.items() if is_number(_number_and_unit(text)[0])]
    return 3 * sum(numbers) > 2 * counts.total() or len(numbers) > max(FEW, 2 * len(counts) / 3)


def grade_numbers(names: Iterable[str]) -> dict[str, str]:
    """The number in each name such as "G2", "2+" or "2 - severe". Empty unless every name has one of its own."""
    found = {name: _NAMED_GRADE.fullmatch(name) for name in names}
    numbers = {name: str(int(match[1])) for name, match in found.items() if match}
    return numbers if len(set(numbers.values())) == len(found) else {}


def assumed_target(title: str, cells: Sequence[str]) -> str | None:
    """What a column holds if the user does not say: "amount", "grade", or None for classes."""
    filled = list(filter(is_filled, cells))
    said = set(words(title))
    if not is_numeric(filled) or all(map(is_flag, filled)):
        return None
    units = {_number_and_unit(text)[1].casefold().removesuffix("s") for text in filled} - {""}
    if len(units) > 1 and 3 * len(units) > len(set(filled)):  # such as 1a, 1b and 2a, which are names
        return None
    texts = Counter(re.sub(r"\.0+$", "", _number_and_unit(text)[0]) for text in filled)
    whole = [int(text) for text in texts if re.fullmatch(r"-?\d{1,18}", text)]
    if names_a_quantity(title, "grade") and 2 < len(texts) <= FEW + 1 and all(to_number(one) <= FEW for one in texts):
        is_stepped = len(whole) == len(texts) or 2 * len(texts) <= len(filled)  # such as 0, 0.5 and 1
        if is_stepped and name_and_unit(title)[1] != "%" and "%" not in "".join(filled):
            return "grade"
    if names_classes(title):
        return None
    if not said or said & _LABEL_WORDS:
        # Classes are numbered without gaps, and each has several images.
        numbered = len(whole) == len(texts) == max(whole, default=0) - min(whole, default=0) + 1
        if (numbered and min(texts.values()) > 1) or _lists_classes(set(filled)):
            return None
    fractions = any(is_number(text) and re.search(r"[.,]\d", text) for text in texts)
    seldom_repeated = 2 * len(texts) > len(filled) and max(whole, default=0) > FEW
    constant = len(texts) == 1 and bool(said - _LABEL_WORDS)
    return "amount" if len(texts) > FEW or seldom_repeated or constant or (fractions and len(texts) > 2) else None


def _lists_classes(texts: set[str]) -> bool:
    """Whether cells such as "1 5" or "1,5" name several classes. Many different ones may have decimal commas."""
    lists = {text: re.findall(r"\d+", text) for text in texts if re.fullmatch(r"\d+([^\w.]+\d+)+", text)}
    if not all(map(is_number, lists)):
        return True
    if any(len(set(parts)) < len(parts) or re.search(r"^0,\d\d|\D0\d", text) for text, parts in lists.items()):
        return False
    classes = set().union(*lists.values())
    return bool(lists) and (len(texts) <= FEW or 2 * len(classes & texts) > len(classes))


def column_numbers(table: Table, column: int, target: str) -> tuple[np.ndarray, str]:
    """A column's values, with NaN for a blank, and the unit that its cells are written with."""
    table.check_row_lengths(column)
    rows = np.flatnonzero(list(map(is_filled, table.texts(column))))
    filled = table.part(rows)  # a copy
    if target == "grade" and (grades := grade_numbers(filled.texts(column))):
        filled.cells[:, column] = [grades[text] for text in filled.texts(column)]
    filled.cells[:, column], unit = _without_unit(filled, column)
    filled.cells[:, column] = _without_thousands(filled, column, target)
    values = np.full(len(table.cells), np.nan)
    values[rows] = filled.numbers([column])[:, 0]
    is_code = np.isin(values, _MISSING_CODES) & (len(np.unique(values[values < 0])) == 1)
    faults = {
        "a count cannot be negative": (values < 0) & (target == "count"),
        "leave the cell empty for a missing value, in place of a code": is_code,
        "it is too large": abs(values) > 1e15,
    }
    for fault, where in faults.items():
        for row in np.flatnonzero(where)[:1].tolist():
            raise WslVizError(f"{table.where(row, column)}: {fault} ({table.cells[row, column]}).")
    return values, unit


def _without_unit(table: Table, column: int) -> tuple[list[str], str]:
    """A column's cells, and the unit that they share. A 0 needs none."""
    texts = table.texts(column)
    parted = list(map(_number_and_unit, texts))
    units = {row: unit for row, (text, unit) in enumerate(parted) if is_number(text) and (unit or to_number(text))}
    found = set(units.values())
    spelled = {unit: unit + "s" for unit in found if unit and unit + "s" in found}  # "1 tree" beside "2 trees"
    # Beside "12%", a bare 15 is in per cent too, while 0.15 could be either.
    if "%" in found and not any(re.match(r"0?[.,]\d*[1-9]", text) for text, unit in parted if not unit):
        spelled[""] = "%"
    units = {row: spelled.get(unit, unit) for row, unit in units.items()}
    usual = mode(units.values()) if units else ""
    for row in (row for row, unit in units.items() if unit != usual):
        other = next(texts[one] for one, unit in units.items() if unit == usual)
        raise WslVizError(f"{table.where(row, column)}: {texts[row]!r} does not have the unit of {other!r}.")
    return [number if is_number(number) else text for text, (number, _) in zip(texts, parted, strict=True)], usual


def _without_thousands(table: Table, column: int, target: str) -> list[str]:
    """A column's cells. Beside 987, the 1.204 of a count is 1204, and that of another target is ambiguous."""
    texts = table.texts(column)
    marked = [row for row, text in enumerate(texts) if not text.isdecimal()]
    has_hundreds = any(text.isdecimal() and len(text) == 3 for text in texts)
    if not marked or not all(_THOUSANDS.fullmatch(texts[row]) for row in marked):
        return texts
    if target == "count" and has_hundreds:
        return [re.sub("[.,]", "", text) for text in texts]
    if has_hundreds or (target == "count" and len(marked) + texts.count("0") == len(texts)):
        raise table.ambiguous(marked[0], column)
    return texts


def _number_and_unit(text: str) -> tuple[str, str]:
    """("12", "mm") for "12 mm". A spreadsheet writes an apostrophe before a number that it keeps as text."""
    if match := _PREFIXED.fullmatch(text):
        return match[1] + match[3], match[2]
    match = _SUFFIXED.fullmatch(text)
    return (match[1], match[2]) if match and not is_number(text) else (text.removeprefix("'"), "")
