import csv
import io

import numpy as np
import openpyxl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from wsl_viz.data.tables import csv_text, read_table
from wsl_viz.errors import WslVizError


def numbers(text):
    table = read_table(text.encode(), "t.csv").with_header()
    return table.numbers(range(len(table.columns))).tolist()


@given(
    values=st.lists(st.lists(st.floats(-1e9, 1e9), min_size=3, max_size=3), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t| "),
    mark=st.sampled_from(".,"),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    above=st.sampled_from([[], [["Results, March"], []], [[], ["Lab 3"], ["Run 7"]]]),
    bom=st.sampled_from(["", "\ufeff"]),
    margin=st.booleans(),
    gaps=st.booleans(),
)
def test_a_table_reads_the_same_however_it_was_saved(values, separator, mark, newline, above, bom, margin, gaps):
    assume((separator, mark) != (" ", ","))
    values = [[0.5, 0.25, -1.5], *values]
    rows, row_numbers = [*above, ["a", "b", "c"]], []
    for row in values:
        rows += [[]] * gaps + [[repr(value).replace(".", mark) for value in row]]
        row_numbers.append(len(rows))
    text = io.StringIO()
    padding = [""] * margin
    csv.writer(
        text, delimiter=separator, lineterminator=newline, quoting=csv.QUOTE_ALL if separator == " " else 0
    ).writerows(padding + row + padding for row in rows)
    table = read_table((bom + text.getvalue()).encode()).with_header()
    assert table.header == ("a", "b", "c")
    assert table.rows.tolist() == row_numbers
    assert table.numbers([0, 1, 2]).tolist() == values


@given(
    st.binary(max_size=40) | st.text('a1.,;" \n\r\t\x0c', max_size=40).map(str.encode),
    st.sampled_from([b"", b"", b"PK\3\4"]),
)
def test_any_bytes_give_a_table_or_a_message(data, start):
    try:
        table = read_table(start + data, "t.csv")
        assert np.isfinite(table.numbers(range(len(table.columns)))).all()
    except WslVizError as error:
        assert str(error).startswith("t.csv")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sep=;\na;b\n1,5;2\n", [[1.5, 2]]),
        ("a;b\n1.234,5;1.200\n", [[1234.5, 1200]]),
        ('a,b\n"1,234.5","1,200"\n', [[1234.5, 1200]]),
        ("a;b\n1\u00a0200,5;−3\n", [[1200.5, -3]]),
        ("a,b\n1.234,1.\n", [[1.234, 1]]),
        ("  a    b\n 1.5   2\n10   -3e2\n", [[1.5, 2], [10, -300]]),
        ("a,b,c\n,mm,kg\n1,2,3\n", [[1, 2, 3]]),
        ("```csv\na,b\n1,2\n```\n", [[1, 2]]),
        ("a,b\n1,2\na,b\n3,4\n", [[1, 2], [3, 4]]),
    ],
)
def test_numbers_as_people_write_them(text, expected):
    assert numbers(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\na,b\n1,2\n3,n/a\n", r"row 5, column 2 \(b\): 'n/a' is not a number"),
        ("a,b\n1,2\n,4\n", r"row 3, column 1 \(a\): a number is missing"),
        ("a,b\n1,inf\n", r"row 2, column 2 \(b\): 'inf' is not a number"),
        ("a;b\n7;1,234\n", r"row 2, column 2 \(b\): the comma in '1,234' may mark decimals or thousands"),
        ("a;b\n0,5;0.5\n", r"'0.5' is not a number like the others"),
        ('a,b\n1,"2\n3,4\n', "row 2: a quotation mark is never closed"),
        ("a,b\n" + "1,2\n" * 2500 + "3,?\n", r"row 2502, column 2"),
        ("a,b\n", "no rows under the header"),
        ("\n,,\n", "the table is empty"),
    ],
)
def test_a_bad_value_is_named(text, message):
    with pytest.raises(WslVizError, match=message):
        numbers(text)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_excel_s_unicode_text(encoding):
    assert read_table("\ufeffa\tb\r\n1\tcafé\r\n".encode(encoding)).cells.tolist() == [["a", "b"], ["1", "café"]]


def test_a_merged_cell_counts_in_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [[], [None, "Title"], [None, "bag", "label", "x"], [None, "a", "yes", 1], [None, None, None, 2]]:
        book.active.append(row)
    for cells in ("B2:D2", "B4:B5", "C4:C5", "F4:F9"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").with_header().cells.tolist() == [["a", "yes", "1"], ["a", "yes", "2"]]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_another_encoding_is_refused_with_the_remedy(encoding):
    with pytest.raises(WslVizError, match="CSV UTF-8"):
        read_table("a,café\n".encode(encoding))


def test_the_largest_sheet_is_read_with_its_own_row_and_column_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in [[], [None, "Results"], [None, "id", "x"], [None, 7, 0.1], [], [None, 8, "0.25"]]:
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx").with_header()
    assert table.cells.tolist() == [["7", "0.1"], ["8", "0.25"]]
    assert table.where(1, 1).endswith("t.xlsx, row 6, column 3 (x)")


def test_written_text_cannot_become_a_formula():
    row = ["=1+1", " +x", "-x", "@x", "\tx", "a;=b", -1.5, np.int64(-2), 'say "hi"']
    assert csv_text([row]) == '''"'=1+1","' +x","'-x","'@x","'\tx","a;=b",-1.5,-2,"say ""hi"""\r\n'''


def test_c45_rows_match_the_plain_table(shared_data):
    plain = read_table(shared_data / "mil" / "musk1.csv").with_header().numbers(range(2, 168))
    c45 = read_table(shared_data / "mil" / "other-formats" / "clean1.data").numbers(range(2, 169))
    assert sorted(c45[:, :-1].tolist()) == sorted(plain.tolist())
    assert c45[:, -1].sum() == 207
