"""What each column of a table of labels is for."""

import re
from dataclasses import dataclass
from pathlib import Path

from wsl_viz.data.files import IMAGE_SUFFIXES, folded, note, some
from wsl_viz.data.finding import ImageTree
from wsl_viz.data.label_cells import flag_of, is_flags
from wsl_viz.data.names import is_only_split, split_named, words
from wsl_viz.data.tables import Table, is_number
from wsl_viz.errors import WslVizError

_FILE_TITLE = re.compile(r"(file|image|img|photo|picture)?(file)?(name|fname|path|id|index)?s?")
_LABEL_WORD = re.compile(
    r"(label|class|classe|category|cat[eé]gorie|tag|target|choice|klasse|kategorie|clase|[eé]tiquet(te|a)|класс|标签|类别)"
    r"s?(name|id)?s?"
)
_RANKS = {"primary", "secondary", "main", "first", "second", "third", "other", "extra", "additional", "a", "b", "c"}
_SPLIT_TITLE = re.compile(r"(data)?(split|set|subset|partition)")
_BOOKKEEPING = re.compile(
    r"(is|has|was|needs?|to|for)?(checked|verified|review(ed)?|approved|confirmed|done|labell?ed|annotated|keep|use"
    r"|include|exclude|skip|ignore|flagged|duplicate|q[ac](pass(ed)?|ok)?|geprüft|vérifié|revisado"
    r"|difficult|crowd|occluded|truncated)|(annotat|label|review)\w*(or|er|id|by)|\w*(created|updated)(at|on|by)?"
    r"|unnamed|index|id|row|k?fold|notes?|comments?|date|leadtime|width|height|[xy](min|max)|url|licen[cs]e|confidence"
)
_NOT_TRUTH = {"predicted", "pred", "confidence", "score", "count", "num", "n", "source", "by"}
_PRESENCE_TITLE = re.compile(r"(is)?(present|presence|positive|value|confidence)")
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Columns:
    """Indices into `table`, which has its header. With `flags`, each column of `labels` is a class.

    `presence` says of each row whether its label is shown, in a table with a row for each image and class.
    """

    table: Table
    file: int
    split: int | None
    labels: list[int]
    flags: bool
    presence: int | None
    warnings: list[str]

    def __str__(self) -> str:
        file, labels = name_of(self.table, self.file), some(name_of(self.table, one) for one in self.labels)
        split = "" if self.split is None else f", splits from {name_of(self.table, self.split)}"
        kind = "a class each" if self.flags else "labels"
        return f"{self.table.name} (images from {file}{split}, {kind} from {labels})"


def choose_columns(table: Table, file: Path, tree: ImageTree, guess: bool) -> Columns:
    """Unless `guess` is set, labels must be titled as such, or be several columns of 1 and 0."""
    table, file_column, warnings = _with_file_column(table, file, tree)
    others = [column for column in range(len(table.columns)) if column != file_column]
    chosen = [column for text in tree.reading.label_columns for column in _named_columns(table, text)]
    if file_column in chosen:
        raise WslVizError(f"{table.name}: {name_of(table, file_column)} names the images, so it cannot hold labels.")
    split = _split_column(table, [column for column in others if column not in chosen])
    others = [column for column in others if column != split]
    labels = chosen or _label_columns(table, others, guess)
    flags = bool(table.header) and all(table.header[one] and is_flags(_values(table, one)) for one in labels)
    flags &= len(labels) > 1 or not _says_label(table, labels[0])
    if split is not None and is_flags(_values(table, split)):
        warnings.append(f"Read {name_of(table, split)} of {table.name} as the split, not as a class.")
    unused = [one for one in others if one not in labels and (_title(table, one) or not _is_row_count(table, one))]
    presence = None if flags else _presence_column(table, file_column, unused)
    if presence is not None:
        warnings.append(f"Read {name_of(table, presence)} of {table.name} as whether each row's label is shown.")
    if not chosen:
        warnings += note(f"Ignored columns of {table.name}", (name_of(table, one) for one in unused if one != presence))
        doubtful = [name_of(table, one) for one in labels if flags and _may_mark_a_split(table, one)]
        warnings += note("Read as a class, though its name could be a split's", doubtful)
    return Columns(table, file_column, split, labels, flags, presence, warnings)


def name_of(table: Table, column: int) -> str:
    return (table.header and table.header[column]) or f"column {table.columns[column]}"


def splits_in(table: Table, column: int) -> list[str | None]:
    """Each row's split, or None where its cell is empty."""
    values = _values(table, column)
    if is_flags(values):
        marked = split_named(table.header[column])
        return [marked if flag_of(text) == 1 else "val" if marked == "train" else "train" for text in values]
    for row, text in enumerate(values):
        if text and not split_named(text):
            raise WslVizError(f"{table.where(row, column)}: {text!r} is not train, val or test.")
    return list(map(split_named, values))


def _values(table: Table, column: int) -> list[str]:
    return table.cells[:, column].tolist()


def _words(table: Table, column: int) -> list[str]:
    return words(table.header[column]) if table.header else []


def _title(table: Table, column: int) -> str:
    """A column's title with only its letters: "label" for "Label 2"."""
    return "".join(_words(table, column))


def _named_columns(table: Table, text: str) -> list[int]:
    """The columns that a user means by a title or a number, or by several with commas between."""
    text = text.strip()
    if titled := [column for column, title in enumerate(table.header) if folded(title) == folded(text)]:
        return titled
    if text.isdecimal() and int(text) in table.columns:
        return [table.columns.tolist().index(int(text))]
    if "," in text:
        return [column for part in text.split(",") if part.strip() for column in _named_columns(table, part)]
    known = some((name_of(table, column) for column in range(len(table.columns))), 20)
    raise WslVizError(f"{table.name}: there is no column {text!r}; it has {known}.")


def _with_file_column(table: Table, file: Path, tree: ImageTree) -> tuple[Table, int, list[str]]:
    """Find the column that names images. The header, if there is one, lies above the first such name."""
    wanted = (tree.reading.file_column or "").strip()
    top = table.cells[:_SAMPLE_ROWS].tolist()
    if wanted and not wanted.isdecimal():
        table = table.with_header(
            next((row for row, cells in enumerate(top) if folded(wanted) in map(folded, cells)), 0)
        )
        return table.without_totals(), _named_columns(table, wanted)[0], []
    columns = _named_columns(table, wanted) if wanted else range(len(table.columns))
    images = _image_names({column: {cells[column] for cells in top} for column in columns}, file, tree)
    most = max(map(len, images.values()))
    if not most:
        raise WslVizError(f"{table.name}: no column names the images in {tree.root}.")
    rivals = [column for column, names in images.items() if 2 * len(names) > most]
    first, name = next(
        (row, cells[one]) for row, cells in enumerate(top) for one in rivals if cells[one] in images[one]
    )
    if first:
        titled = [row for row in range(first) for column in rivals if _is_file_title(top[row][column])]
        table = table.with_header(titled[-1] if titled else first - 1 if _has_suffix(name) else 0)

    def merit(column: int) -> tuple[bool, bool, bool, int]:
        title = _title(table, column)
        is_titled = _is_file_title(title) and title != "index"
        is_index = _values(table, column) in (_counting(table, 0), _counting(table, 1))
        return is_titled, is_titled and title != "id", not is_index, len(images[column])

    column, *others = sorted(rivals, key=merit, reverse=True)
    doubtful = [
        name_of(table, one)
        for one in others
        if len(images[one]) >= len(images[column]) and _title(table, one) not in ("", "unnamed", "index")
    ]
    if not tree.has_image(table.cells[-1, column], file):
        table = table.without_totals(slice(column + 1))
    taken = f"Took {name_of(table, column)} of {table.name} to name the images, though these could too"
    return table, column, note(taken, doubtful)


def _image_names(cells: dict[int, set[str]], file: Path, tree: ImageTree) -> dict[int, set[str]]:
    """Each column's names of images. Those with a suffix come first, so that a label "1" is not taken for 1.jpg."""
    suffixed = {column: set(filter(_has_suffix, names)) for column, names in cells.items()}
    if real := {column: names for column, names in suffixed.items() if any(tree.has_image(one, file) for one in names)}:
        return real
    stems = {column: set(filter(tree.has_image, names)) for column, names in cells.items()}
    return stems if any(stems.values()) else suffixed


def _has_suffix(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def _is_file_title(text: str) -> bool:
    return bool(words(text) and _FILE_TITLE.fullmatch("".join(words(text))))


def _counting(table: Table, start: int) -> list[str]:
    return list(map(str, range(start, start + len(table.cells))))


def _is_row_count(table: Table, column: int) -> bool:
    values = _values(table, column)
    return len(values) > 2 and len(set(values)) == len(values) and all(map(str.isdigit, values))


def _split_column(table: Table, columns: list[int]) -> int | None:
    for column in columns:
        values, title = set(_values(table, column)), _words(table, column)
        if _SPLIT_TITLE.fullmatch("".join(title)) and any(map(split_named, values)):
            return column
        if len(columns) > 1 and not _says_label(table, column) and all(map(is_only_split, values)):
            return column
        # A bare "train" or "test" may be a class; fastai's is_valid is not.
        is_marker = title[:1] in (["is"], ["in"]) and is_only_split(" ".join(title[1:]))
        is_plain = split_named("".join(title)) and "".join(title) not in ("train", "test")
        if (is_marker or is_plain) and is_flags(list(values)):
            return column
    return None


def _may_mark_a_split(table: Table, column: int) -> bool:
    """Few photographs show a train, and most are in the training split."""
    split, ticks = split_named(table.header[column]), list(map(flag_of, _values(table, column))).count(1)
    return bool(split) and (split != "train" or 2 * ticks > len(table.cells))


def _presence_column(table: Table, file_column: int, columns: list[int]) -> int | None:
    if len(set(_values(table, file_column))) == len(table.cells):
        return None
    titled = (column for column in columns if _PRESENCE_TITLE.fullmatch(_title(table, column)))
    return next((column for column in titled if set(map(flag_of, set(_values(table, column)))) == {0, 1}), None)


def _says_label(table: Table, column: int) -> bool:
    title = _words(table, column)
    return any(map(_LABEL_WORD.fullmatch, title)) and _NOT_TRUTH.isdisjoint(title)


def _label_columns(table: Table, columns: list[int], guess: bool) -> list[int]:
    titled = [column for column in columns if _says_label(table, column)]
    plain = [column for column in titled if _is_plain_label(table, column)]
    if plain:
        return _among_titled(table, plain, columns)
    columns = [one for one in columns if not _is_row_count(table, one)] or columns
    if table.header:
        columns = [one for one in columns if table.header[one] and not _BOOKKEEPING.fullmatch(_title(table, one))]
        flags = _class_columns(table, columns)
        if len(flags) > 1 and set(titled) <= set(flags):
            return flags
        if titled:
            return _among_titled(table, titled, columns)
        columns = flags if flags and all(is_flags(_values(table, one)) for one in columns) else columns
    elif len(columns) > 1 and guess:
        if texts := [column for column in columns if not _is_numbers(table, column)]:
            return texts
        raise WslVizError(f"{table.name}: add a header row that names each column's class.")
    if guess and len(columns) == 1:
        return columns
    raise _unclear(table, columns)


def _is_plain_label(table: Table, column: int) -> bool:
    """The titles "Class name" and "second label" are; "label_cat" and "class_weight" may be something else."""
    return bool(_LABEL_WORD.fullmatch("".join(word for word in _words(table, column) if word not in _RANKS)))


def _is_numbers(table: Table, column: int) -> bool:
    return all(map(is_number, set(_values(table, column)) - {""}))


def _among_titled(table: Table, titled: list[int], columns: list[int]) -> list[int]:
    """One column of labels, or a numbered or ranked run of them."""
    # A column of names beats one of their numbers, unless it is merely empty.
    titled = [column for column in titled if not _is_numbers(table, column)] or titled
    kinds = {"".join(word.removesuffix("s") for word in _words(table, one) if word not in _RANKS) for one in titled}
    if len(kinds) > 1:
        rows = {tuple(row) for row in table.cells[:, titled].tolist()}
        if any(len(set(values)) < len(rows) for values in zip(*rows, strict=True)):
            raise _unclear(table, titled)
        titled = titled[:1]  # the others spell the same classes in another way
    # Labels typed with commas and no quotation marks spill into columns that have no title.
    last = titled[-1]
    return titled + [column for column in columns if column > last and not any(table.header[last + 1 : column + 1])]


def _class_columns(table: Table, columns: list[int]) -> list[int]:
    """The columns of yes and no, but for one that is ticked throughout, or in words where the classes have digits."""
    flags = [column for column in columns if is_flags(_values(table, column))]
    digits = [column for column in flags if _is_numbers(table, column)]
    worded = [one for one in flags if one not in digits and not any(map(is_number, set(_values(table, one))))]
    if len(digits) > max(1, len(worded)):
        flags = [column for column in flags if column not in worded]
    varied = [column for column in flags if {flag_of(text) for text in set(_values(table, column))} != {1}]
    return varied if len(varied) > 1 and len(table.cells) > 10 else flags


def _unclear(table: Table, columns: list[int]) -> WslVizError:
    among = f" among {some((name_of(table, column) for column in columns), 10)}" if columns else ""
    return WslVizError(f"{table.name}: cannot tell which column holds the labels{among}; name it (--label-columns).")
