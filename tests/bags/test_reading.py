import io

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import savemat

from wsl_viz.bags import Columns, read_bags
from wsl_viz.bags.model import accuracy
from wsl_viz.errors import WslVizError

ROWS = [
    ["a", "1", 0.5, -2.25], ["a", "1", 1.5, 3.0], ["b", "0", 2.5, 4.75], ["c", "1", -1.0, 0.125],
    ["c", "1", 7.0, 8.5], ["d", "0", 0.25, 1.0], ["d", "0", 6.5, -3.0], ["e", "0", 1.25, 9.0],
]  # fmt: skip
BAGS = [[row[2:] for row in ROWS if row[0] == bag] for bag in "abcde"]
TARGETS = [1, 0, 1, 0, 0]
HEADER = ["bag", "label", "f1", "f2"]


def text(rows, separator=","):
    return "\n".join(separator.join(map(str, row)) for row in rows).encode()


def matlab(**variables):
    savemat(file := io.BytesIO(), variables)
    return file.getvalue()


def cells(*columns):
    table = np.empty((len(columns[0]), len(columns)), object)
    for (row, column), _ in np.ndenumerate(table):
        table[row, column] = np.array(columns[column][row])
    return table


def assert_clean(data):
    assert [(bag.toarray() if sparse.issparse(bag) else bag).tolist() for bag in data.bags] == BAGS
    assert data.targets.tolist() == TARGETS


@given(
    order=st.permutations(range(4)).filter(lambda order: order.index(2) < order.index(3)),
    separator=st.sampled_from(",;\t"),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    above=st.sampled_from([[], [["Results for 2024"], []], [["Lab", "North", "Date", "May"]]]),
    decimal_comma=st.booleans(),
    bom=st.sampled_from([b"", b"\xef\xbb\xbf"]),
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(order, separator, case, above, decimal_comma, bom):
    mark = "," if decimal_comma and separator != "," else "."
    body = [[str(row[at]).replace(".", mark) for at in order] for row in ROWS]
    header = [case(["bag id", "label", "f1", "f2"][at]) for at in order]
    assert_clean(read_bags(bom + text([*above, header, *body[:3], [], *body[3:]], separator), "t.csv"))


@pytest.mark.parametrize(
    "arrange",
    [
        lambda at, row: row,
        lambda at, row: [row[1], "abcde".index(row[0]) + 1, *row[2:]],
        lambda at, row: [row[0], *row[2:], row[1]],
        lambda at, row: [at, *row],
        lambda at, row: [row[0], f"instance {at}", *row[2:], row[1]],
    ],
)
def test_the_usual_layouts_need_no_header(arrange):
    assert_clean(read_bags(text(arrange(at, row) for at, row in enumerate(ROWS)), "t.csv"))


@pytest.mark.parametrize("start", [["Total", 4], ["GRAND TOTAL:", ""], ["", "Sum"]])
def test_a_last_row_of_totals_is_not_a_bag(start):
    assert_clean(read_bags(text([HEADER, *ROWS, [*start, 18.5, 21.125]]), "t.csv"))


@pytest.mark.parametrize("header", [["sample", "sick", "x", "y"], ["bag", "label", 0, 1], [0, 1, 2, 3]])
def test_other_headers_are_not_taken_for_data(header):
    assert_clean(read_bags(text([header, *ROWS]), "t.csv"))


def test_columns_that_count_instances_are_no_features():
    data = read_bags(text([["", "instance", *HEADER], *([at, at % 2, *row] for at, row in enumerate(ROWS))]), "t.csv")
    assert_clean(data)
    assert "ignored: column 1, column 2 (instance)" in data.summary()


def test_a_column_of_remarks_is_left_out_and_named():
    data = read_bags(text([[*HEADER, "Remarks"], *([*row, "checked" * (row[0] == "c")] for row in ROWS)]), "t.csv")
    assert_clean(data)
    assert "ignored: column 5 (Remarks)" in data.summary()


def test_a_bags_number_is_the_same_with_a_decimal_point():
    data = read_bags(b"bag,label,f1\n1,0,5\n1.0,0,6\n1.1,1,7\n1.10,1,8", "t.csv")
    assert (data.ids, len(data.bags[0])) == (("1", "1.1", "1.10"), 2)


def test_a_bags_rows_need_not_be_together():
    data = read_bags(text([HEADER, ROWS[0], *ROWS[2:], ROWS[1]]), "t.csv")
    assert_clean(data)
    assert (data.ids, data.features) == (tuple("abcde"), ("f1", "f2"))


def test_a_spreadsheet():
    book = openpyxl.Workbook()
    for row in [["My bags"], [], HEADER, *([bag, int(label), *rest] for bag, label, *rest in ROWS)]:
        book.active.append(row)
    book.save(file := io.BytesIO())
    assert_clean(read_bags(file.getvalue(), "t.xlsx"))


def test_c45_with_numbered_instances():
    rows = [[bag, at % 2, *rest, f"{label}."] for at, (bag, label, *rest) in enumerate(ROWS)]
    data = read_bags(text(rows), "t.data")
    assert_clean(data)
    assert data.classes == ("0", "1")


@pytest.mark.parametrize(
    "variables",
    [
        {"data": cells(BAGS, TARGETS)},
        {"data": cells(BAGS, ["yes" if target else "no" for target in TARGETS])},
        {"bags": cells(BAGS).T, "labels": TARGETS},
        {
            "features": sparse.csc_array([row[2:] for row in ROWS]),
            "bag_ids": [ord(row[0]) for row in ROWS],
            "labels": [2 * int(row[1]) - 1 for row in ROWS],
        },
    ],
)
def test_matlab(variables):
    assert_clean(read_bags(matlab(**variables), "t.MAT"))


@pytest.mark.parametrize(
    ("negative", "positive"),
    [(["-1", "-1.0"], ["+1", "1"]), (["non-musk", "Non-Musk."], ["musqu\u00e9", "MUSQUE\u0301"])],
)
def test_spellings_of_a_label_are_one_class_and_the_negative_one_comes_first(negative, positive):
    rows = [[bag, [negative, positive][int(label)][at % 2], *rest] for at, (bag, label, *rest) in enumerate(ROWS)]
    assert_clean(read_bags(text([HEADER, *rows]), "t.csv"))
    assert read_bags(text([HEADER, *rows]), "t.csv", positive=negative[1]).targets.tolist() == [0, 1, 0, 1, 1]


def test_ambiguous_columns_are_named_and_can_be_chosen():
    file = text([*row, int(row[0] < "c")] for row in ROWS)
    with pytest.raises(WslVizError, match=r"ambiguous: .*labels in column 2, or .*labels in column 5"):
        read_bags(file, "t.csv")
    assert_clean(read_bags(file, "t.csv", Columns(label="2", ignore=["5"])))


@pytest.mark.parametrize("header", [[], [["bag", "f1", "f2"]]])
def test_new_bags_need_no_labels(header):
    data = read_bags(text([*header, *([row[0], *row[2:]] for row in ROWS)]), "t.csv", n_features=2)
    assert ([bag.tolist() for bag in data.bags], data.classes) == (BAGS, ())


def changed(row, column, value, header=(HEADER,)):
    rows = [list(one) for one in ROWS]
    rows[row][column] = value
    return text([*header, *rows])


@pytest.mark.parametrize(
    ("name", "file", "message"),
    [
        ("t.csv", changed(4, 1, "0"), r"row 6, column 2 \(label\): bag 'c' has two labels, '0' here and '1' in row 5"),
        ("t.csv", changed(4, 1, "0", ()), "row 5, column 2: bag 'c' has two labels"),
        ("t.csv", changed(2, 3, ""), r"row 4, column 4 \(f2\): a number is missing"),
        ("t.csv", changed(0, 2, "NA", ()), "row 1, column 3: 'NA' is not a number"),
        ("t.csv", text([[*HEADER, "f3"], *([*row, "NA"] for row in ROWS)]), r"row 2, column 5 \(f3\): 'NA' is not"),
        ("t.csv", text([[*HEADER, "f3"], *([*row, f"{at}.5%"] for at, row in enumerate(ROWS))]), "'0.5%' is not"),
        ("t.csv", changed(2, 1, "?"), "row 4, column 2 .*label is missing"),
        ("t.csv", changed(2, 0, ""), "row 4, column 1 .*bag is missing"),
        ("t.csv", text([["bag", "label", "class", "f"], *ROWS]), r"\(label\) and column 3 \(class\) could each be"),
        ("t.csv", text([HEADER[:2], *(row[:2] for row in ROWS)]), "no column of features"),
        ("t.csv", text(row[2:] * 2 for row in ROWS), "no columns look like bags"),
        ("t.csv", text([["bag", "f1", "f2"], *([row[0], *row[2:]] for row in ROWS)]), "no column of labels"),
        ("t.csv", b"one\ntwo", "needs columns"),
        ("t.arff", b"", "ARFF files are not read"),
        ("t.txt", b"% Musk\n@RELATION musk1\n@attribute bag relational", "ARFF files are not read"),
        ("t.names", b"0,1.", r"\.data file"),
        ("t.mat", b"MATLAB 5.0" * 30, "not a readable MATLAB file"),
        ("t.mat", matlab(x=np.eye(2)), "no bags were found"),
        ("t.mat", matlab(data=cells([[[1, 2]], [[3, np.nan]]], [0, 1])), r"data\{2\}, row 1, column 2: .* missing"),
        ("t.mat", matlab(data=cells([[[1, 2]], [[3]]], [0, 1])), r"data\{2\}: 1 columns"),
        ("t.mat", matlab(features=np.eye(2), bag_ids=[7, 7], labels=[0, 1]), "bag 7 has two labels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named_with_its_place(name, file, message):
    with pytest.raises(WslVizError, match=f"^{name}.*{message}"):
        read_bags(file, name)


@given(
    st.lists(st.lists(st.sampled_from(["", "1", "0", "a", "2,5", "bag", "label", "1e3", "."]), max_size=5), max_size=6)
)
def test_any_table_is_read_or_refused_in_words(rows):
    for name, n_features in [("t.csv", None), ("t.data", None), ("t.csv", 2)]:
        try:
            data = read_bags(text(rows, ";"), name, n_features=n_features)
        except WslVizError as error:
            assert str(error).startswith(name)
        else:
            assert len(data.ids) == len(data.bags) > 0


@pytest.mark.parametrize(
    ("clean", "other"), [("musk1", "clean1.data"), ("musk1", "musk1-no-header.csv"), ("fox", "fox-cell.mat")]
)
def test_the_public_sets_read_the_same_in_every_format(shared_data, clean, other):
    expected, data = (read_bags(shared_data / "mil" / name) for name in (f"{clean}.csv", f"other-formats/{other}"))
    assert data.targets.tolist() == expected.targets.tolist()
    assert np.allclose(np.concatenate(data.bags), np.concatenate(expected.bags))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("new.csv", "bag,label,x,y\na,?,1,2\na,?,3,4\nb,?,5,6"),
        ("new.csv", "name,label,x,y\na,NA,1,2\na,NA,3,4\nb,NA,5,6"),
        ("new.csv", "?,a,1,2\n?,a,3,4\n?,b,5,6"),
        ("new.data", "a,a1,1,2,?.\na,a2,3,4,?.\nb,b1,5,6,?."),
    ],
)
def test_question_marks_for_labels_mean_unlabelled(name, text):
    data = read_bags(text.encode(), name, n_features=2)
    assert (data.ids, data.classes, data.bags[0].tolist()) == (("a", "b"), (), [[1, 2], [3, 4]])


def test_unlabelled_bags_are_left_out_of_the_accuracy():
    text = b"bag,label,x,y\na,1,1,2\nb,?,3,4\nb,?,0,4\nc,0,5,6"
    assert accuracy(("0", "1"), read_bags(text, "some.csv", n_features=2), ["1", "1", "1"]) == (50, [])
