"""Inferring which columns of a table hold the file names, the labels and the split."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path

from wsl_viz.data.files import IMAGE_SUFFIXES, folded, note, some
from wsl_viz.data.folder_rows import folder_column, with_image_rows
from wsl_viz.data.label_cells import flag_of, is_filled, is_flags
from wsl_viz.data.names import are_splits, is_only_split, split_named, words
from wsl_viz.data.number_columns import (
    FEW,
    assumed_target,
    grade_numbers,
    is_numeric,
    name_and_unit,
    names_a_quantity,
    names_classes,
)
from wsl_viz.data.options import CLASS, Reading
from wsl_viz.data.path_resolution import ImageTree
from wsl_viz.data.tables import TOP_ROWS, Table, is_number, to_number
from wsl_viz.data.videos import is_video
from wsl_viz.errors import WslVizError

_FILE_TITLE = re.compile(r"(file|image|img|photo|picture|slide)?(file)?(name|fname|path|id|index)?s?")
_LABEL_WORD = re.compile(
    r"(label|class|classe|category|cat[eé]gorie|tag|target|choice|klasse|kategorie|clase|[eé]tiquet(te|a)|класс|标签|类别)"
    r"s?(name|id)?s?"
)
_RANKS = {"primary", "secondary", "main", "first", "second", "third", "other", "extra", "additional", "a", "b", "c"}
_ROW_TITLES = {"", "unnamed", "index", "idx", "id", "row", "line", "n", "no", "nr"}
_SPLIT_TITLE = re.compile(r"(data)?(split|set|subset|partition)")
_METADATA_TITLE = re.compile(
    r"(is|has|was|needs?|to|for)?(checked|verified|review(ed)?|approved|confirmed|done|labell?ed|annotated|keep|use"
    r"|include|exclude|skip|ignore|flagged|duplicate|q[ac](pass(ed)?|ok)?|geprüft|vérifié|revisado"
    r"|difficult|crowd|occluded|truncated)|(annotat|label|review)\w*(or|er|id|by)|\w*(created|updated)(at|on|by)?"
    r"|unnamed|index|id|row|k?fold|notes?|comments?|remarks?|date|leadtime|width|height|[xy](min|max)|url|licen[cs]e"
    r"|confidence"
)
# Numbers that say where, when or how an image was taken. They are targets only if there are no others.
_ORIGIN_TITLE = re.compile(
    r"lat(itude)?|lon(gitude)?|lng|year|month|week|day|hour|time(stamp|point)?|magnification|zoom|fold|no|nr"
    r"|(plot|site|camera|patient|subject|sample|plate|well|block|batch|rep(licate)?|image|frame|row|serial)(no|nr|number)?"
)
_SIZE_TITLE = re.compile(r"(image|img)?(width|height)")
_NOT_TRUTH = {"predicted", "pred", "confidence", "score", "count", "num", "n", "source", "by"}
_PRESENCE_TITLE = re.compile(r"(is)?(present|presence|positive|value|confidence)")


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
    groups: list[int]  # those that name a row's bag, case or group
    warnings: list[str]

    def __str__(self) -> str:
        file = self.table.name_of(self.file)
        labels = some(map(self.table.name_of, self.labels))
        split = "" if self.split is None else f", splits from {self.table.name_of(self.split)}"
        kind = "a class each" if self.flags else "labels"
        return f"{self.table.name} (images from {file}{split}, {kind} from {labels})"


def choose_columns(table: Table, file: Path, tree: ImageTree, guess: bool) -> Columns:
    """Unless `guess` is set, labels must be titled as such, or be several columns of 1 and 0."""
    bag_by = tree.reading.bag_by or tree.reading.model_bag_by
    if (folders := folder_column(table, file, tree) if bag_by else None) is None:
        table, file_column, warnings = _with_file_column(table, file, tree)
    else:
        table, file_column, warnings = with_image_rows(table, folders, file, tree), len(table.columns), []
    others = [column for column in range(len(table.columns)) if column != file_column]
    chosen = [column for text in tree.reading.label_columns for column in _named_columns(table, text)]
    if file_column in chosen:
        raise WslVizError(f"{table.name}: {table.name_of(file_column)} names the images, so it cannot hold labels.")
    split = _split_column(table, [column for column in others if column not in chosen])
    groups = [one for title in (tree.reading.group_by, bag_by) if title for one in table.titled(title)]
    groups += [column for column in others if column == folders or _title(table, column) in tree.case_titles]
    others = [column for column in others if column not in (split, *groups)]
    labels = chosen or _labels_or_numbers(table, others, guess, tree.reading)
    flags = all(table.title(one) and is_flags(table.texts(one)) for one in labels)
    flags &= len(labels) > 1 or not _says_label(table, labels[0])
    flags &= tree.reading.target in (None, CLASS)
    if split is not None and is_flags(table.texts(split)):
        warnings.append(f"Read {table.name_of(split)} of {table.name} as the split, not as a class.")
    unused = [one for one in others if one not in labels and (_title(table, one) or not _is_row_count(table, one))]
    presence = None if flags else _presence_column(table, file_column, unused)
    if presence is not None:
        warnings.append(f"Read {table.name_of(presence)} of {table.name} as whether each row's label is shown.")
    if not chosen:
        warnings += note(f"Ignored columns of {table.name}", (table.name_of(one) for one in unused if one != presence))
        doubtful = [table.name_of(one) for one in labels if flags and _may_mark_a_split(table, one)]
        warnings += note("Read as a class, although it could be the name of a split", doubtful)
    return Columns(table, file_column, split, labels, flags, presence, groups, warnings)


def splits_in(table: Table, column: int) -> list[str | None]:
    """Each row's split, or None where its cell is empty."""
    values = table.texts(column)
    if is_flags(values):
        marked = split_named(table.header[column])
        return [marked if flag_of(text) == 1 else "val" if marked == "train" else "train" for text in values]
    for row, text in enumerate(values):
        if text and not split_named(text):
            raise WslVizError(f"{table.where(row, column)}: {text!r} is not train, val or test.")
    return list(map(split_named, values))


def _words(table: Table, column: int) -> list[str]:
    return words(table.title(column))


def _title(table: Table, column: int) -> str:
    """A column's title with only its letters: "label" for "Label 2"."""
    return "".join(_words(table, column))


def _named_columns(table: Table, text: str) -> list[int]:
    """The columns that a user means by a title or a number, or by several with commas between."""
    if titled := table.titled(text) or _columns_of_target(table, text):
        return titled
    if "," in text:
        return [column for part in text.split(",") if part.strip() for column in _named_columns(table, part)]
    known = some(map(table.name_of, range(len(table.columns))), 20)
    raise WslVizError(f"{table.name}: there is no column {text.strip()!r}; it has {known}.")


def _columns_of_target(table: Table, name: str) -> list[int]:
    """Those that have this title, with or without a unit."""
    titles = ((column, (title, name_and_unit(title)[0])) for column, title in enumerate(table.header))
    return [column for column, own in titles if folded(name.strip()) in map(folded, own)]


def _with_file_column(table: Table, file: Path, tree: ImageTree) -> tuple[Table, int, list[str]]:
    """Find the column that names images. The header, if there is one, lies above the first such name."""
    wanted = (tree.reading.file_column or "").strip()
    top = table.cells[:TOP_ROWS].tolist()
    if wanted and not wanted.isdecimal():
        table = table.with_header(table.first_row(lambda cells: folded(wanted) in map(folded, cells)))
        return table.without_totals(), _named_columns(table, wanted)[0], []
    columns = _named_columns(table, wanted) if wanted else range(len(table.columns))
    images = _image_names({column: {cells[column] for cells in top} for column in columns}, file, tree)
    most = max(map(len, images.values()))
    if not most:
        cause = f"no column names the images in {tree.root}" if top[1:] else "it has one row, which names no image"
        if folder_column(table, file, tree) is not None:
            cause = "its rows name folders, and not images. To give each folder one label, read bags (--bag-by folder)"
        raise WslVizError(f"{table.name}: {cause}.")
    candidates = [column for column, names in images.items() if 2 * len(names) > most]
    first, name = next(
        (row, cells[one]) for row, cells in enumerate(top) for one in candidates if cells[one] in images[one]
    )
    if first:
        titled = [row for row in range(first) for column in candidates if _is_file_title(top[row][column])]
        table = table.with_header(titled[-1] if titled else first - 1 if _has_suffix(name) else 0)

    def rank(column: int) -> tuple[int, ...]:
        """Where images are named by numbers, row numbers and counts seem to name them too."""
        title, is_serial = _title(table, column), table.counts_rows(column)
        is_titled = _is_file_title(title) and title != "index"
        is_label = names_a_quantity(table.title(column))
        is_row_number = is_serial and title in _ROW_TITLES and len(table.columns) > 2
        return is_titled, is_titled and title != "id", not (is_label or is_row_number), len(images[column]), -is_serial

    column, *others = sorted(candidates, key=rank, reverse=True)
    doubtful = [
        table.name_of(one)
        for one in others
        if len(images[one]) >= len(images[column]) and _title(table, one) not in ("", "unnamed", "index")
    ]
    if not tree.has_image(table.cells[-1, column], file):
        table = table.without_totals(slice(column + 1))
    taken = f"Read file names from {table.name_of(column)} of {table.name}, although these columns also fit"
    return table, column, note(taken, doubtful)


def _image_names(cells: dict[int, set[str]], file: Path, tree: ImageTree) -> dict[int, set[str]]:
    """Each column's names of images. Those with a suffix come first, so that a label "1" is not taken for 1.jpg."""
    suffixed = {column: set(filter(_has_suffix, names)) for column, names in cells.items()}
    if real := {column: names for column, names in suffixed.items() if any(tree.has_image(one, file) for one in names)}:
        return real
    stems = {column: set(filter(tree.has_image, names)) for column, names in cells.items()}
    return stems if any(stems.values()) else suffixed


def _has_suffix(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES) or is_video(name)


def _is_file_title(text: str) -> bool:
    return bool(words(text) and _FILE_TITLE.fullmatch("".join(words(text))))


def _is_row_count(table: Table, column: int) -> bool:
    """Whether a column has a different whole number in each row, and its title or their order shows them to be ids."""
    values = table.texts(column)
    is_unique = len(values) > 2 and len(set(values)) == len(values)
    if not is_unique or not all(map(str.isdecimal, values)) or names_a_quantity(table.title(column)):
        return False
    return values == sorted(values, key=to_number) or not _title(table, column) or _is_context(table, column)


def _is_context(table: Table, column: int) -> bool:
    """Whether a column identifies an image, or says where, when or how it was taken."""
    title, values = table.title(column), table.texts(column)
    said = words(name_and_unit(title)[0])
    if names_a_quantity(title) or _says_label(table, column):
        return False
    if (table.header and not title) or {"id", "date"} & set(said) or _ORIGIN_TITLE.fullmatch("".join(said)):
        return True
    serials = {to_number(one) for one in values if one.isdecimal()}
    return len(serials) == len(values) > FEW * bool(said) and max(serials) - min(serials) == len(values) - 1


def _split_column(table: Table, columns: list[int]) -> int | None:
    for column in columns:
        values = set(table.texts(column))
        title = _words(table, column)
        if _SPLIT_TITLE.fullmatch("".join(title)) and any(map(split_named, values)):
            return column
        if (
            len(columns) > 1
            and not _says_label(table, column)
            and all(map(is_only_split, values))
            and are_splits(values)
        ):
            return column
        # A bare "train" or "test" may be a class; fastai's is_valid is not.
        is_marker = title[:1] in (["is"], ["in"]) and is_only_split(" ".join(title[1:]))
        is_plain = split_named("".join(title)) and "".join(title) not in ("train", "test")
        if (is_marker or is_plain) and is_flags(list(values)):
            return column
    return None


def _may_mark_a_split(table: Table, column: int) -> bool:
    """A column titled "train" marks the split, and not the vehicle, if most rows have it."""
    split = split_named(table.header[column])
    ticks = list(map(flag_of, table.texts(column))).count(1)
    return bool(split) and (split != "train" or 2 * ticks > len(table.cells))


def _presence_column(table: Table, file_column: int, columns: list[int]) -> int | None:
    if len(set(table.texts(file_column))) == len(table.cells):
        return None
    titled = (column for column in columns if _PRESENCE_TITLE.fullmatch(_title(table, column)))
    return next((column for column in titled if set(map(flag_of, set(table.texts(column)))) == {0, 1}), None)


def _says_label(table: Table, column: int) -> bool:
    title = _words(table, column)
    return any(map(_LABEL_WORD.fullmatch, title)) and _NOT_TRUTH.isdisjoint(title)


def _labels_or_numbers(table: Table, columns: list[int], guess: bool, reading: Reading) -> list[int]:
    """Several columns of numbers are several targets, if numbers were asked for or there is nothing else."""
    target, asked = reading.target, reading.target not in (None, CLASS)
    known = {one for name in reading.model_targets for one in _columns_of_target(table, name)}
    if asked and (named := [one for one in columns if one in known]):
        return named
    # A width with a height is the image's size. One of them alone is a measurement.
    sizes = [one for one in columns if _SIZE_TITLE.fullmatch(_title(table, one))]
    notes = [one for one in columns if one not in sizes and _METADATA_TITLE.fullmatch(_title(table, one))]
    own = _without(columns, lambda one: one in notes or not any(table.texts(one)))
    own = _without(own, lambda one: _is_context(table, one))
    own = _without(own, lambda one: one in sizes and len(sizes) > 1)
    numeric = [one for one in own if is_numeric(table.texts(one)) and _words(table, one)[-1:] != ["id"]]
    if target == "grade":
        titled = (one for one in own if one not in numeric and names_a_quantity(table.title(one), target))
        numeric += [one for one in titled if grade_numbers(filter(is_filled, table.texts(one)))]
    if asked and numeric:
        numeric = _without(numeric, lambda one: not names_a_quantity(table.title(one), target))
        numeric = _without(numeric, lambda one: names_classes(table.title(one)))
        return _without(numeric, lambda one: not _says_label(table, one))
    amounts = [one for one in numeric if table.header and assumed_target(table.header[one], table.texts(one))]
    alone = guess and target is None and numeric == own and not any(_says_label(table, one) for one in own)
    if alone and amounts and len(_class_columns(table, [one for one in own if one not in amounts])) < 2:
        return numeric
    return _label_columns(table, columns, guess)


def _without(columns: list[int], test: Callable[[int], bool]) -> list[int]:
    """The columns that fail the test, or all of them if none does."""
    return list(filterfalse(test, columns)) or columns


def _label_columns(table: Table, columns: list[int], guess: bool) -> list[int]:
    titled = [column for column in columns if _says_label(table, column)]
    plain = [column for column in titled if _is_plain_label(table, column)]
    if plain:
        return _among_titled(table, plain, columns)
    columns = [one for one in columns if not _is_row_count(table, one)] or columns
    if table.header:
        columns = [one for one in columns if table.header[one] and not _METADATA_TITLE.fullmatch(_title(table, one))]
        flags = _class_columns(table, columns)
        if len(flags) > 1 and set(titled) <= set(flags):
            return flags
        if titled:
            return _among_titled(table, titled, columns)
        columns = flags if flags and all(is_flags(table.texts(one)) for one in columns) else columns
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
    return all(map(is_number, set(table.texts(column)) - {""}))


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
    """The columns of yes and no. Leaves out one that is always yes, and one in words where the others use digits."""
    flags = [column for column in columns if is_flags(table.texts(column))]
    digits = [column for column in flags if _is_numbers(table, column)]
    worded = [one for one in flags if one not in digits and not any(map(is_number, set(table.texts(one))))]
    if len(digits) > max(1, len(worded)):
        flags = [column for column in flags if column not in worded]
    varied = [column for column in flags if {flag_of(text) for text in set(table.texts(column))} != {1}]
    return varied if len(varied) > 1 and len(table.cells) > 10 else flags


def _unclear(table: Table, columns: list[int]) -> WslVizError:
    among = f" among {some(map(table.name_of, columns), 10)}" if columns else ""
    return WslVizError(f"{table.name}: cannot tell which column holds the labels{among}; name it (--label-columns).")
