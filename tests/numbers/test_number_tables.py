"""Columns of numbers, as spreadsheets write them."""

import numpy as np
import pytest
from PIL import Image

from tests.data.synthetic import write
from tests.training.tiny import OPTIONS, squares
from wsl_viz import WslVizError, train
from wsl_viz.data.dataset import targets
from wsl_viz.data.groups import group_by_name
from wsl_viz.data.reading import Reading, read_dataset
from wsl_viz.data.targets import as_target


@pytest.fixture
def table(tmp_path):
    def read(header, cells, **reading):
        for index in range(len(cells)):
            Image.new("RGB", (20, 20), (9 * index, 0, 0)).save(tmp_path / f"p{index}.png")
        rows = [f"file;{header}", *(f"p{index}.png;{cell}" for index, cell in enumerate(cells))]
        (tmp_path / "labels.csv").write_text("\n".join(rows), encoding="utf-8")
        return read_dataset(tmp_path, reading=Reading(**reading))

    return read


def values(dataset):
    return [sample.values for sample in dataset.splits["all"]]


@pytest.mark.parametrize(
    ("title", "cells", "target"),
    [
        ("trees", [7 * n for n in range(12)], "amount"),
        ("label", [7 * n for n in range(12)], "amount"),
        ("cover", ["0", "0", "0", "0", "0", "0", "0,35", "0,5"], "amount"),
        ("label", [f"{7 * n},{n % 9 + 1}" for n in range(12)], "amount"),
        ("label", [f"{n + 1}.5e-3" for n in range(12)], "amount"),
        ("label", [*range(6), *(f"{n},{m}" for n in range(3) for m in range(3, 6))], None),
        ("species count", [7 * n for n in range(12)], "amount"),
        ("number of species", [7 * n for n in range(12)], "amount"),
        ("grade", [0, 1, 2, 3] * 2, "grade"),
        ("grade", ["0", "0,5", "1"] * 2, "grade"),
        ("grade", [*range(11)], "grade"),
        ("severity (%)", [0, 5, 10] * 2, None),
        ("trees", [0, 1, 2, 3] * 2, None),
        ("label", [*range(12)] * 2, None),
        ("class_id", [7 * n for n in range(12)], None),
    ],
)
def test_what_a_column_is_taken_for_is_said(table, title, cells, target):
    dataset = table(title, cells)
    assert dataset.target == target
    assert any(title in warning and "(--target)" in warning for warning in dataset.warnings)


@pytest.mark.parametrize(
    ("title", "cells", "name", "unit"),
    [
        ("area (mm²)", ["1,5", "", "1.234,5", "n/a", "0"], "area", "mm²"),
        ("area", ["1.5%", " ", "1,234.5 %", "-", "0"], "area", "%"),
        ("area [cm]", ["1,5 cm", "", "1234,5 cm", "", "0 cm"], "area", "cm"),
        ("area (0-2000)", ["1,5", "–", "1234,5", "", "0"], "area", ""),
        ("% area", ["1,5", "", "1234,5", "", "0"], "% area", "%"),
    ],
)
def test_decimal_commas_units_and_blanks(table, title, cells, name, unit):
    dataset = table(title, cells, target="amount")
    assert (dataset.classes, dataset.units, values(dataset)) == ((name,), (unit,), [(1.5,), (1234.5,), (0,)])
    assert any("no label: p1.png, p3.png" in warning for warning in dataset.warnings)


@pytest.mark.parametrize(
    ("cells", "target", "unit"),
    [
        (["$987.00", "$1,204.00", "$1.00"], "amount", "$"),
        (["987,00 €", "1.204,00 €", "1,00 €"], "amount", "€"),
        (["'987", "'1204", "'1"], "amount", ""),
        (["987", "1.204", "1"], "count", ""),
        (["987", "1,204", "1"], "count", ""),
        (["987 trees", "1204 trees", "1 tree"], "count", "trees"),
    ],
)
def test_currencies_thousands_and_plurals(table, cells, target, unit):
    dataset = table("total", cells, target=target)
    assert (dataset.units, values(dataset)) == ((unit,), [(987,), (1204,), (1,)])


def test_a_point_that_may_mark_thousands_is_not_guessed(table):
    with pytest.raises(WslVizError, match=r"row 3, .*the point in '1.204' may mark decimals or thousands"):
        table("area", ["987", "1.204", "2.500"], target="amount")
    assert values(table("count", ["4", "3.333", "2.667"], target="count")) == [(4,), (3.333,), (2.667,)]


def test_a_number_that_the_separator_split_is_refused(table):
    with pytest.raises(WslVizError, match=r"row 3, column 2 \(cells\): the row has more cells than the header"):
        table("cells", ["900", "1;200", "40"], target="count")


def test_many_numbers_among_text_are_never_classes(table):
    with pytest.raises(WslVizError, match=r"row 2, .*'lost' is not a number"):
        table("area", [7.5 * n if n % 2 else "lost" for n in range(24)])


@pytest.mark.parametrize("target", [None, "count"])
def test_places_dates_and_remarks_are_not_targets(table, target):
    cells = [f"{3 * n};{48 + n / 7:.4f};{2020 + n % 2};north;fine" for n in range(12)]
    dataset = table("count;lat;year;site;Remarks", cells, target=target)
    assert (dataset.classes, values(dataset)) == (("count",), [(3 * n,) for n in range(12)])


@pytest.mark.parametrize(
    ("header", "row", "target", "names"),
    [
        ("ImageNo;cells", "{n};{x}", None, ("cells",)),
        ("Probe;cells", "{serial};{x}", "count", ("cells",)),
        (";plate;well;capture date;cells", "{x};{few};{few}A;{x};{x}", None, ("cells",)),
        ("plot;height", "{few};{x}", None, ("height",)),
        ("image width;image height;cells", "20;20;{x}", "count", ("cells",)),
        ("class;count;area", "{few};{x};{x},5", "count", ("count",)),
        ("age;grade", "{x};{few}", "grade", ("grade",)),
        ("cells (live);cells (dead)", "{x};{few}", "count", ("cells (live)", "cells (dead)")),
        ("class_id;area", "{few};{x}", None, ("0", "1", "2")),
    ],
)
def test_the_targets_are_found_among_other_numbers(table, header, row, target, names):
    cells = [row.format(n=n, serial=101 + n, x=n * 37 % 50, few=n % 3) for n in range(12)]
    assert table(header, cells, target=target).classes == names


def test_counts_that_all_differ_are_not_taken_for_ids(table):
    with pytest.raises(WslVizError, match="cannot tell which column holds the labels among cells, observer"):
        table("cells;observer", ["310;Ann", "57;Bo", "189;Ann", "12;Bo"])


def test_a_column_is_chosen_by_its_name_without_the_unit(table):
    assert table("area (mm²);oaks", ["30;1", "41;2"], target="amount", label_columns="area").classes == ("area",)


def test_fractions_under_a_per_cent_title_are_not_shown_as_per_cent(table):
    dataset = table("cover (%)", [0.12, 0.5, 1])
    assert dataset.units == ("",) and any("stores 12% as 0.12" in warning for warning in dataset.warnings)


def test_a_footer_need_not_hold_numbers(table):
    assert values(table("cells", ["3", "5\nCounted by;Ann"], target="count")) == [(3,), (5,)]


def test_the_tables_of_two_splits_must_share_a_unit(tmp_path):
    write(tmp_path, "a.jpg", "b.jpg")
    (tmp_path / "train.csv").write_text("file,length (mm)\na.jpg,30")
    (tmp_path / "test.csv").write_text("file,length (cm)\nb.jpg,3")
    with pytest.raises(WslVizError, match=r"train.csv gives 'length' in mm, and another table in cm"):
        read_dataset(tmp_path, reading=Reading(target="amount"))


def test_folders_may_be_named_by_grouped_numbers(tmp_path):
    write(tmp_path, "1 000/a.jpg", "2,5/b.jpg")
    assert values(read_dataset(tmp_path, reading=Reading(target="amount"))) == [(1000,), (2.5,)]


@pytest.mark.parametrize(
    ("folders", "labels", "groups"),
    [
        (["0", "5", "25", "100"], None, 12),
        (["healthy", "mild", "severe", "dead"], [0, 0.5, 1, 2], 12),
        (["plant1", "plant2", "plant3", "plant4"], [3.1, 40.5, 12.2, 13.9], 4),
    ],
)
def test_the_images_of_one_grade_are_not_a_group(tmp_path, folders, labels, groups):
    files = [f"{folder}/{3 * index + image}.jpg" for index, folder in enumerate(folders) for image in range(3)]
    write(tmp_path, *files)
    if labels:
        rows = [f"{file},{labels[index // 3]}" for index, file in enumerate(files)]
        (tmp_path / "labels.csv").write_text("\n".join(["file,damage", *rows]))
    assert len(set(group_by_name(read_dataset(tmp_path, reading=Reading(target="amount")).samples).ids)) == groups


def test_several_columns_are_several_targets(table):
    dataset = table("oaks;pines;notes", ["30;1,5;", "41;;fog", "0;2,25;", "17;3;"])
    assert dataset.classes == ("oaks", "pines")
    np.testing.assert_equal(targets(dataset.splits["all"], 2), [[30, 1.5], [41, np.nan], [0, 2.25], [17, 3]])


@pytest.mark.parametrize(
    ("cells", "target", "message"),
    [
        ([3, 5, -2, 8], "count", r"row 4, column 2 \(trees\): a count cannot be negative"),
        ([3, 5, "many", 8], "count", r"row 4, column 2 \(trees\): 'many' is not a number"),
        ([30, 51, "12 or so", 80, 22], None, r"row 4, column 2 \(trees\): '12 or so' is not a number"),
        (["3%", "5%", "0.2", "8%"], "amount", r"row 4, column 2 \(trees\): '0.2' does not have the unit of '3%'"),
        (["3 mm", "5 mm", "2 cm", "8 mm"], "amount", r"row 4, .*'2 cm' does not have the unit of '3 mm'"),
        ([30, 51, -999, 80], None, r"row 4, column 2 \(trees\): leave the cell empty for a missing value"),
        (["0", "1.204", "2.500"], "count", r"row 3, .*may mark decimals or thousands"),
        ([5] * 6, "count", "the column 'trees' is 5 in every training image"),
        ([5] * 6, None, "the column 'trees' is 5 in every training image"),
    ],
)
def test_a_bad_column_is_named(table, cells, target, message):
    with pytest.raises(WslVizError, match=message):
        train(table("trees", cells, target=target), "bad", **OPTIONS)


def test_grades_and_classes_turn_into_each_other(table):
    grades = table("grade", [0, 2, 3, 2])
    classes = as_target(grades, "class")
    assert classes.classes == table("grade", [0, 2, 3, 2], target="class").classes == ("0", "2", "3")
    assert values(as_target(classes, "grade")) == values(grades) == [(0,), (2,), (3,), (2,)]


def test_boxes_give_counts_and_nothing_else(tmp_path):
    boxed = read_dataset(squares(tmp_path / "squares", multi_label=True))
    assert [sample.values for sample in as_target(boxed, "count").splits["train"][:2]] == [(1, 0, 0), (0, 1, 1)]
    with pytest.raises(WslVizError, match="its labels are classes"):
        as_target(boxed, "amount")


@pytest.mark.parametrize("header", ["plot,trees", "plot,count,date", "plot,trees,date"])
def test_counts_are_not_taken_for_the_names_of_numbered_images(tmp_path, header):
    counts = [3, 1, 4, 1, 5, 2]
    rows = [f"{plot},{count}" + ",May" * ("date" in header) for plot, count in enumerate(counts, 1)]
    write(tmp_path, *(f"{plot}.jpg" for plot in range(1, 7)), files={"t.csv": "\n".join([header, *rows])})
    dataset = read_dataset(tmp_path, reading=Reading(target="count"))
    assert [one.values[0] for one in dataset.samples] == counts


@pytest.mark.parametrize("names", [("G1", "G2", "G4"), ("1 - mild", "2 - clear", "4 - severe"), ("1+", "2+", "4+")])
def test_a_grades_name_may_have_words_beside_its_number(table, tmp_path, names):
    folders = write(tmp_path.with_name(f"{tmp_path.name}-folders"), *(f"{name}/1.jpg" for name in names))
    cells = [f"{name};{age}" for name, age in zip(names, (70, 55, 61), strict=True)]
    for dataset in (table("grade;age", cells, target="grade"), read_dataset(folders, reading=Reading(target="grade"))):
        assert (values(dataset), dataset.units) == ([(1,), (2,), (4,)], ("",))


@pytest.mark.parametrize("names", [("mild", "severe"), ("1", "1+", "2"), ("3+3", "4+4"), ("<1", "2"), ("1", "2?")])
def test_grades_without_a_clear_number_each_are_refused(table, names):
    with pytest.raises(WslVizError, match=r"row \d, column 2 .* is not a number"):
        table("grade", names, target="grade")


@pytest.mark.parametrize("names", [("1a", "1b", "2a", "3"), ("0 healthy", "1 mild", "2 severe", "3 dead")])
def test_numbered_names_are_classes_and_not_mixed_units(table, names):
    assert table("stage", names * 2).classes == names


def test_many_numbered_names_are_classes_and_a_long_unit_is_one(table):
    assert len(table("bird", [f"{n + 10} {letter}finch" for n, letter in enumerate("abcdefghijkl")]).classes) == 12
    assert table("plants", [f"{7 * n} seedlings" for n in range(12)]).units == ("seedlings",)
