"""Parsing a cell of labels: a yes-or-no flag, one class name, or several."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from wsl_viz.data.names import NEGATIONS, is_unlabelled
from wsl_viz.data.tables import is_number, to_number

_UNKNOWN = re.compile(r"\?+|[-–—]|n/a|<?na>?|nan|null|#(n/a|(ref|value|num|null|div/0)!|name\?)")
_FLAGS: dict[str, int | None] = {
    **dict.fromkeys(["1", "true", "yes", "y", "x", "✓", "✔", "wahr", "vrai", "ja", "oui"], 1),
    **dict.fromkeys(["0", "false", "no", "n", "falsch", "faux", "nein", "non"], 0),
    "": None,
    "-1": -1,
}
_SURE_SEPARATORS = ";；|\n"
_COMMAS = (",", "，", "、")
_DOUBTFUL_SEPARATORS = (*_COMMAS, "/", "\\", "+", "&", " - ")
_LABEL_KEY = re.compile(r"choices|taxonomy|\w*labels?|class(es)?|tags?|value", re.IGNORECASE)


def is_unknown(text: str) -> bool:
    """Whether a cell says that nobody has labelled the image."""
    return bool(_UNKNOWN.fullmatch(text.lower())) or is_unlabelled(text)


def is_filled(text: str) -> bool:
    return bool(text) and not is_unknown(text)


def cell_name(text: str) -> str:
    """A class's or a bag's name in one spelling, or "" if it is unknown. pandas writes 1 as 1.0 beside a gap."""
    name = " ".join(re.sub("[\u200b\ufeff]", "", text).split())
    return re.sub(r"^(-?\d+)(\.0+|,0)$", r"\1", name) if is_filled(name) else ""


def is_flag(text: str) -> bool:
    return _spelled(text) in _FLAGS or is_unknown(text)


def flag_of(text: str) -> int | None:
    """1, 0 or -1 as the cell says, or None if it says none of them."""
    return _FLAGS.get(_spelled(text))


def is_flags(cells: list[str]) -> bool:
    """Whether most of a column's filled cells say yes or no, so that a typo in it is reported instead of ignored."""
    counts = Counter(filter(is_filled, cells))
    slips = [text for text in counts if not is_flag(text)]
    if any(map(str.isdecimal, slips)):  # 0, 1 and a few 2 are grades
        return False
    return 3 * sum(counts[text] for text in slips) < counts.total() or not counts


@lru_cache(4096)
def _spelled(text: str) -> str:
    """A cell as _FLAGS spells it: "1" for "1,0" or "1e+00"."""
    return f"{to_number(text):g}" if is_number(text) else text.lower()


def choose_separators(cells: Iterable[str], given: str | None, several: bool | None) -> tuple[list[str], list[str]]:
    """What separates the labels in these cells, and warnings where that is a guess.

    The user may have `given` the separator, or said whether an image can have `several` labels.
    """
    if given is not None or several is False:
        return [given] if given else [], []
    texts = sorted({cell.casefold() for cell in set(cells) if is_filled(cell) and _listed(cell) is None})
    separators, warnings = list(_SURE_SEPARATORS), []
    for mark in (*_DOUBTFUL_SEPARATORS, " "):
        names = sorted({name for text in texts for name in names_in(text, separators)})
        joined = [name for name in names if mark in name]
        if not joined or (mark == " " and names != sorted({" ".join(text.split()) for text in texts})):
            continue  # where another separator is in use, spaces belong to the names
        splits = _spaces_separate(names) if mark == " " else _mark_separates(names, mark, several)
        shown = "spaces" if mark == " " else f'"{mark}"'
        if splits:
            separators.append(mark)
        if splits and mark not in _COMMAS:
            warnings.append(f'Read the {shown} in labels such as "{joined[0]}" as separating classes.')
        elif splits is None:
            advice = f"if the {shown} separate classes, name the separator (--separator)"
            warnings.append(f'Kept labels such as "{joined[0]}" whole; {advice}.')
    return separators, warnings


def _mark_separates(names: list[str], mark: str, several: bool | None) -> bool | None:
    """True for "cat/dog" beside "cat". None (unsure) if the parts occur nowhere else, as in "tench, Tinca tinca"."""
    parted = [set(names_in(name, [mark])) for name in names]
    if all(len(parts) < 2 for parts in parted):  # such as "C++"
        return False
    if mark == " - ":  # it usually joins a class to its subclass, as in "apple - scab"
        return set().union(*parted) <= set(names)
    uses = Counter(part for parts in parted for part in parts)
    shared = [parts for parts in parted if len(parts) > 1 and any(uses[part] > 1 for part in parts)]
    is_alone = any(part in names for parts in shared for part in parts)
    return True if several or (shared and (mark in _COMMAS or is_alone)) else None


def _spaces_separate(names: list[str]) -> bool | None:
    """True if a few words recombine ("cat", "dog", "cat dog"), None for "dog" and "hot dog", False for "no dog"."""
    parts = {part for name in names for part in name.split()}
    if parts & NEGATIONS or not all(any(map(str.isalnum, part)) for part in parts):
        return False
    alone, is_long = parts & set(names), any(len(name.split()) > 2 for name in names)
    recombines = len(parts) < len(names) and (2 * len(alone) > len(parts) or (alone and is_long))
    if recombines or alone == parts or all(map(str.isdecimal, parts)):
        return True
    return None if any(part in alone for name in names if " " in name for part in name.split()) else False


def names_in(cell: str, separators: list[str]) -> list[str]:
    """The classes in a cell."""
    names = _listed(cell)
    if names is None:
        names = re.split("|".join(map(re.escape, separators)), cell) if separators else [cell]
    return list(filter(None, map(cell_name, names)))


def _listed(cell: str) -> list[str] | None:
    """The names in JSON, or in a list as Python or NumPy prints it. None for any other text."""
    if cell in ("()", "set()"):
        return []
    if cell[:1] + cell[-1:] not in ("[]", "{}", "()"):
        return None
    with suppress(ValueError, RecursionError):
        return _names_within(json.loads(cell))
    if keyed := re.findall(r"""['"](\w+)['"]: *(\[.*?\]|'.*?')""", cell):
        cell = " ".join(value for key, value in keyed if _LABEL_KEY.fullmatch(key))
    if quoted := re.findall(r"""(['"])(.*?)\1""", cell):
        return [name for _, name in quoted]
    return re.split("," if "," in cell or re.search(r"[^\W\d]", cell) else " ", cell[1:-1]) if cell[:1] == "[" else None


def _names_within(value: object) -> list[str]:
    if isinstance(value, dict):
        value = [inner for key, inner in value.items() if len(value) == 1 or _LABEL_KEY.fullmatch(key)]
    if isinstance(value, list):
        return [name for inner in value for name in _names_within(inner)]
    return [] if value is None else [str(value)]
