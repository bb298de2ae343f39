"""Text tables and spreadsheets as people save them, read into one grid of text."""

import csv
import io
import math
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, product
from pathlib import Path

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from wsl_viz.data.files import check_table_size, decode_text, folded, table_bytes
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_TABLE_CELLS

SPREADSHEET_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
TABLE_SUFFIXES = SPREADSHEET_SUFFIXES | {".csv", ".tsv", ".txt"}

_SEPARATORS = "\t;|,"  # on a tie the earlier wins, since a comma may be a decimal mark
_TEXT = np.dtypes.StringDType()
_BLOCK_ROWS = 2_000
TOP_ROWS = 200  # the rows that are searched for the header and the separator
_SAVE_AGAIN = 'save it as "CSV UTF-8" or as a spreadsheet'
_TOTAL = re.compile(r"[\W_]*(grand[\W_]*)?(totals?|sum)[\W_]*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Table:
    """`cells` is [rows, columns] of stripped text. `rows` and `columns` number them as the file does, from 1.

    `header` is empty until the caller, who knows what to expect, calls `with_header`.
    """

    name: str
    cells: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    header: tuple[str, ...] = ()

    def texts(self, column: int) -> list[str]:
        return self.cells[:, column].tolist()

    def title(self, column: int) -> str:
        return self.header[column] if self.header else ""

    def name_of(self, column: int) -> str:
        """A column as messages name it."""
        return self.title(column) or f"column {self.columns[column]}"

    def part(self, rows: np.ndarray | slice) -> "Table":
        return replace(self, cells=self.cells[rows], rows=self.rows[rows])

    def first_row(self, test: Callable[[list[str]], object]) -> int | None:
        """The first of the top rows whose cells pass the test."""
        return next((row for row, cells in enumerate(self.cells[:TOP_ROWS]) if test(cells.tolist())), None)

    def with_header(self, row: int | None = None) -> "Table":
        """Take a row as the header, by default the first. Drops the rows above it, its repeats and a row of units."""
        header = self.cells[row or 0]
        below = self.part(slice((row or 0) + 1, None))
        dropped = below.cells[:, -1] == header[-1]
        dropped[dropped] = (below.cells[dropped] == header).all(axis=1)
        if len(below.cells) > 1 and _is_units(*below.cells[:2].tolist()):
            dropped[0] = True
        if dropped.all():
            raise WslVizError(f"{self.name}: there are no rows under the header.")
        return replace(below.part(~dropped) if dropped.any() else below, header=tuple(header.tolist()))

    def without_totals(self, columns: slice = slice(None)) -> "Table":
        """Drop a last row of sums, which one of `columns` marks with a word like "Total" that no other row has."""
        for cells in self.cells[:, columns].T:
            if _TOTAL.fullmatch(cells[-1]) and len(cells) > 1 and cells[-1] not in cells[:-1]:
                return self.part(slice(-1))
        return self

    def filled_down(self, rows: Iterable[int], columns: Sequence[int]) -> "Table":
        """Fill these empty cells from the row above. Merged cells that were saved as text leave such gaps."""
        cells = self.cells.copy()
        for row, column in product(rows, columns):
            cells[row, column] = cells[row, column] or cells[row - 1, column]
        return replace(self, cells=cells)

    def check_row_lengths(self, column: int) -> None:
        """Refuse a row that is longer than the header, if an unquoted comma may have split its number in `column`."""
        if self.header and not self.header[-1] and column + 1 < len(self.header):
            for row in np.flatnonzero((self.cells[:, -1] != "") & np.strings.isdecimal(self.cells[:, column + 1]))[:1]:
                raise WslVizError(
                    f"{self.where(row, column)}: the row has more cells than the header. Give each column a title, "
                    "and put a number that has a comma in quotation marks."
                )

    def titled(self, text: str) -> list[int]:
        """The columns that a user means by a title, or else by a number from 1."""
        titled = [column for column, title in enumerate(self.header) if folded(title) == folded(text.strip())]
        return titled or [column for column, number in enumerate(self.columns) if str(number) == text.strip()]

    def counts_rows(self, column: int) -> bool:
        """Whether a column runs 0, 1, 2... or 1, 2, 3..."""
        return any(self.texts(column) == list(map(str, range(start, start + len(self.cells)))) for start in (0, 1))

    def where(self, row: int, column: int) -> str:
        """A cell's place, to start a message with: "bags.csv, row 7, column 3 (f1)"."""
        title = f" ({self.title(column)})" if self.title(column) else ""
        return f"{self.name}, row {self.rows[row]}, column {self.columns[column]}{title}"

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        """These columns as finite float64 [rows, len(columns)], written with decimal points or decimal commas."""
        columns = list(columns)
        mark = self._decimal_mark(columns)
        values = np.empty((len(self.cells), len(columns)))
        for start in range(0, len(values), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            values[block] = _numbers(self.cells[block][:, columns], mark)
            for row, column in np.argwhere(~np.isfinite(values[block]))[:1]:
                text = self.cells[start + row, columns[column]]
                fault = f"{text[:60]!r} is not a number" if text else "a number is missing"
                if is_number(text):
                    fault += f" like the others, whose decimal mark is {mark!r}"
                raise WslVizError(f"{self.where(start + row, columns[column])}: {fault}.")
        return values

    def ambiguous(self, row: int, column: int) -> WslVizError:
        """The error for a number such as 1,234."""
        text = self.cells[row, column]
        return WslVizError(
            f"{self.where(row, column)}: the {'comma' if ',' in text else 'point'} in {text!r} may mark decimals or "
            "thousands; save the numbers with no thousands separators, and with decimal points if they have decimals."
        )

    def _decimal_mark(self, columns: list[int]) -> str:
        """The mark of the first value that can be read in one way only."""
        doubtful = None
        for row, texts in enumerate(self.cells):
            for column, text in zip(columns, texts[columns].tolist(), strict=True):
                if "," in text or "." in text:
                    marks = [mark for mark in ".," if math.isfinite(_number(text, mark))]
                    if len(marks) == 1:
                        return marks[0]
                    if marks and "," in text:
                        doubtful = doubtful or (row, column)
        if doubtful:
            raise self.ambiguous(*doubtful)
        return "."


def read_table(
    source: str | Path | bytes, name: str | None = None, encoding: str | None = None, advice: str = _SAVE_AGAIN
) -> Table:
    """Read a path, or a file's bytes with its name, leaving out title rows and empty rows and columns.

    Text is split at tabs, semicolons, bars, commas or spaces; `advice` is for text that does not decode. Of a
    spreadsheet, the largest sheet is read, and a cell that is merged down several rows counts in each.
    """
    name = name or ("table" if isinstance(source, bytes) else str(source))
    data = table_bytes(source, name)
    is_sheet = data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))
    rows = _sheet_rows(data, name) if is_sheet else _text_rows(decode_text(data, name, encoding, advice), name)
    try:
        return _without_titles(_grid(rows, name))
    except (CalamineError, zipfile.BadZipFile, OSError) as error:
        raise WslVizError(f"{name}: not a readable spreadsheet ({error}).") from error


def to_number(text: str) -> float:
    """A cell's finite value, or NaN. Its last point or comma is tried as the decimal mark first."""
    values = (_number(text, mark) for mark in sorted(".,", key=text.rfind, reverse=True))
    return next(filter(math.isfinite, values), math.nan)


def is_number(text: str) -> bool:
    return not math.isnan(to_number(text))


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Rows as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe; numbers stay numbers."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows([_inert(cell) for cell in row] for row in rows)
    return text.getvalue()


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and re.match(r"(?![+-]\d+([.,]\d+)?\Z)([\t\r]|\s*[=+\-@])", cell)
    return f"'{cell}" if is_formula else cell


_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([,\s'’]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([.\s'’]\d{3})+(,\d*)?"),
}


def _numbers(texts: np.ndarray, mark: str) -> np.ndarray:
    """`_number` of each cell, converted all at once where every cell is plainly written."""
    with suppress(ValueError):
        if mark == ".":
            return texts.astype(float)
        if not np.strings.count(texts, ".").any():
            return np.strings.replace(texts, ",", ".").astype(float)
    return np.array([[_number(text, mark) for text in row] for row in texts.tolist()])


def _number(text: str, mark: str) -> float:
    """The value of `text` if `mark` is the decimal mark, else NaN."""
    text = text.replace("−", "-")
    if _GROUPED[mark].fullmatch(text):
        text = re.sub(rf"[^\d{mark}-]", "", text)
    elif mark == "," and "." in text.removesuffix("."):  # C4.5 ends each row with a full stop
        return np.nan
    try:
        return float(text.replace(mark, "."))
    except ValueError:
        return np.nan


def _is_units(row: list[str], below: list[str]) -> bool:
    """Whether a row is like "", "", "mm", "kg": it starts empty, and its text stands over numbers."""
    is_over_numbers = all(is_number(value) for cell, value in zip(row, below, strict=True) if cell)
    return not row[0] and bool(below[0]) and not any(map(is_number, row)) and is_over_numbers


def _check_cells(count: int, name: str) -> None:
    if count > MAX_TABLE_CELLS:
        raise WslVizError(f"{name}: the table is past the limit of {MAX_TABLE_CELLS:,} cells.")


def _text_rows(text: str, name: str) -> Iterator[tuple[int, list[str]]]:
    data = text.encode()  # a StringIO would take four bytes a letter
    del text
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8")
    first = lines.readline(80)
    if b"\0" in data:
        raise WslVizError(f"{name}: not a UTF-8 text table; {_SAVE_AGAIN}.")
    declared = re.fullmatch(r'"?sep=([^"\n])"?\W*', first, re.IGNORECASE)
    lines.seek(0)
    separator = declared[1] if declared else _separator(lines.read(2**18).splitlines())
    if separator != " ":  # runs of spaces count as one, so those tables are measured as they are read
        _check_cells(data.count(separator.encode()) + max(data.count(b"\n"), data.count(b"\r")), name)
    lines.seek(0)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number, odd_quotes = 1, data.count(b'"') % 2
    try:
        for row in reader:
            if reader.line_num > number and odd_quotes:
                raise csv.Error("a quotation mark is never closed")
            if not (declared and number == 1):
                yield number, row
            number = reader.line_num + 1
    except csv.Error as error:
        raise WslVizError(f"{name}, row {number}: {error}.") from error


def _separator(lines: list[str]) -> str:
    """The separator that splits the most lines, and into the most consistent number of cells."""
    lines = [line[:50_000] for line in lines if line.strip()][:TOP_ROWS]

    def fit(separator: str) -> int:
        widths = Counter(len(next(csv.reader([line], delimiter=separator, skipinitialspace=True))) for line in lines)
        del widths[1]
        return widths.total() + max(widths.values(), default=0)

    best = max(_SEPARATORS, key=fit)
    return " " if 2 * fit(best) < fit(" ") else best


def _sheet_rows(data: bytes, name: str) -> Iterator[tuple[int, list[str]]]:
    if data.startswith(b"PK"):
        _check_sheet_sizes(data, name)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    sheet = max(map(book.get_sheet_by_name, shown or book.sheet_names), key=lambda one: one.height * one.width)
    _check_cells((sheet.total_height + 1) * (sheet.total_width + 1), name)
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    for number, row in enumerate(rows, 1):
        yield number, [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row]


def _check_sheet_sizes(data: bytes, name: str) -> None:
    """Calamine allocates a sheet's whole rectangle, so one stray cell far from the table would end the process."""
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        check_table_size(sum(part.file_size for part in book.infolist()), f"{name}, unpacked")
        for part in book.namelist():
            if part.startswith("xl/worksheets/"):
                height = width = 0
                for cell in re.finditer(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', book.read(part)):
                    column = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(cell[1])))
                    height, width = max(height, int(cell[2])), max(width, column)
                _check_cells(height * width, name)


def _grid(rows: Iterator[tuple[int, list[str]]], name: str) -> Table:
    blocks, numbers, width = [], [], 0
    filled = ((number, row) for number, row in rows if "".join(row).strip() not in ("", "```"))
    while batch := list(islice(filled, _BLOCK_ROWS)):
        numbers += [number for number, _ in batch]
        width = max(width, *(len(row) for _, row in batch))
        _check_cells(len(numbers) * width, name)
        blocks.append(np.strings.strip(np.array([row + [""] * (width - len(row)) for _, row in batch], dtype=_TEXT)))
    if not blocks:
        raise WslVizError(f"{name}: the table is empty.")
    cells = np.zeros((len(numbers), width), dtype=_TEXT)
    for start in range(0, len(numbers), _BLOCK_ROWS):
        block = blocks.pop(0)
        cells[start : start + len(block), : block.shape[1]] = block
    return Table(name, cells, np.array(numbers), np.arange(1, width + 1))


def _without_titles(table: Table) -> Table:
    """Drop leading rows of text that are much narrower than the table, then the columns left empty."""
    filled = table.cells != ""
    counts = filled.sum(axis=1)
    usual = np.sort(counts)[len(counts) // 2]
    start = 0
    while 2 * counts[start] <= usual:
        texts = table.cells[start, filled[start]].tolist()
        if len(texts) > 1 and is_number(texts[0]):  # a data row that was cut short
            break
        start += 1
    used = filled[start:].any(axis=0)
    cells = table.cells[start:] if used.all() else table.cells[start:, used]
    return Table(table.name, cells, table.rows[start:], table.columns[used])
