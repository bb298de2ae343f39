import cProfile
import csv
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.data.synthetic import JPEG, labelled, said, write
from wsl_viz.data.dataset import targets
from wsl_viz.data.reading import Reading, read_dataset, store_upload
from wsl_viz.errors import WslVizError

SINGLE = {"1.jpg": "cat", "2.jpg": "dog", "3.jpg": "cat"}
MULTI = {"1.jpg": "cat+dog", "2.jpg": "dog", "3.jpg": "cat"}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    root = write(tmp_path_factory.mktemp("set"), *(f"images/{number}.jpg" for number in range(1, 7)))
    return lambda text, **options: read_dataset(
        write(root, files={"list.csv": text}) / "list.csv", reading=Reading(**options)
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.jpg,cat\n2.jpg,dog\n3.jpg,cat", SINGLE),
        ("id,breed\n1,cat\n2,dog\n3,cat", SINGLE),
        (",file,animal\n0,1.jpg,cat\n1,2.jpg,dog\n2,3.jpg,cat", SINGLE),
        ("class_id,Class name,note,path\n0,cat,a,1.jpg\n1,dog,b,2.jpg\n0,Cat,c,3.jpg", SINGLE),
        ("Exported,today\nfile,label\n1.jpg,cat\n2.jpg,dog\n3.jpg,cat", SINGLE),
        ("file,cat,dog\n1.jpg,1e+00,0\n2.jpg,0.0,TRUE\n3.jpg,yes,no", SINGLE),
        ("file,cat,dog\n1.jpg,1,1\n2.jpg,0,1\n3.jpg,1,0\nTotal:,2,2", MULTI),
        ("label,file\ncat,1.jpg\ndog,2.jpg\ntotal,3.jpg", SINGLE | {"3.jpg": "total"}),
        ("file,cat,dog\n1.jpg,x,x\n2.jpg,,x\n3.jpg,x,", MULTI),
        ("file,cat,dog\n1.jpg,1,1\n2.jpg,-1,1\n3.jpg,1,-1", MULTI),
        ("file,labels\n1.jpg,cat,dog\n2.jpg,dog\n3.jpg,cat", MULTI),
        ("file,label 1,label 2\n1.jpg,cat,dog\n2.jpg,dog,\n3.jpg,,cat", MULTI),
        ("file,label\n1.jpg,cat\n1.jpg,dog\n2.jpg,dog\n3.jpg,cat", MULTI),
        ("file,tags\n1.jpg,cat dog\n2.jpg,dog\n3.jpg,cat", MULTI),
        ("file,tags\n1.jpg,\"['cat', 'dog']\"\n2.jpg,['dog']\n3.jpg,['cat']", MULTI),
        ("file,label\n1.jpg,hot dog\n2.jpg,dog\n3.jpg,cat", SINGLE | {"1.jpg": "hot dog"}),
        ("file,label\n1.jpg,1\n2.jpg,0\n3.jpg,1", {"1.jpg": "1", "2.jpg": "0", "3.jpg": "1"}),
        ("file,crack\n1.jpg,1\n2.jpg,0\n3.jpg,1", {"1.jpg": "crack", "2.jpg": "", "3.jpg": "crack"}),
    ],
)
def test_each_form_of_table(read, text, expected):
    dataset = read(text)
    assert labelled(dataset) == {"all": expected}
    assert dataset.multi_label == (expected == MULTI or "" in expected.values())


@given(
    labels=st.lists(st.sets(st.sampled_from(["café", "polar bear", "train"])), min_size=4, max_size=4),
    joint=st.sampled_from([";", ", ", "|", None]),
    separator=st.sampled_from(",;\t"),
    path=st.sampled_from(["{}.jpg", "./images/{}.jpg", "IMAGES\\{}.JPG", "C:\\Users\\me\\old\\{}.jpg"]),
    case=st.sampled_from([str, str.upper]),
    above=st.sampled_from([[], [["My photos"], []]]),
    order=st.sampled_from([1, -1]),
)
def test_labels_read_the_same_however_they_were_saved(read, labels, joint, separator, path, case, above, order):
    classes = ["café", "polar bear", "train"]
    labels = [classes, classes[:1], *map(sorted, labels)]
    rows = [[case("file name"), case("split"), *([case("labels")] if joint else classes)]]
    for number, names in enumerate(labels, 1):
        cells = [joint.join(names)] if joint else [int(name in names) for name in classes]
        rows.append([path.format(number), case("train" if number % 2 else "validation"), *cells])
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(above + [row[::order] for row in rows])
    expected = [(f"{number}.jpg", "+".join(names)) for number, names in enumerate(labels, 1)]
    assert labelled(read(text.getvalue())) == {"train": dict(expected[::2]), "val": dict(expected[1::2])}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,animal,colour\n1.jpg,cat,red\n2.jpg,dog,red", "which column holds the labels among animal, colour"),
        ("file,cat,dog\n1.jpg,1,0\n2.jpg,-1,1", "row 3, column 2 .cat.: with both 0 and -1"),
        ("file,a,b\n1.jpg,1,0\n2.jpg,0,1\n3.jpg,0,1\n4.jpg,l,1", "row 5, column 2 .a.: 'l' is neither"),
        ("file,label,category\n1.jpg,cat,pet\n2.jpg,dog,pet", "among label, category; name it"),
        ("file,label,split\n1.jpg,cat,train\n2.jpg,dog,tset", "row 3, column 3 .split.: 'tset' is not train"),
        ("1.jpg,1,0\n2.jpg,0,1", "add a header row"),
        ("file,label\n1.jpg,\n2.jpg,", "no row has a label"),
        ("a,b\nx,y", "no column names the images"),
        ("file,label\nx.jpg,cat", r"image is missing: x.jpg \(row 2\)"),
    ],
)
def test_an_unclear_table_is_refused(read, text, message):
    with pytest.raises(WslVizError, match=message):
        read(text)


def test_missing_and_unlabelled_images_are_reported(read):
    dataset = read("file,label\n1.jpg,cat\n2.jpg,dog\n3.jpg,cat\n4.jpg,\n9.jpg,bird")
    assert (labelled(dataset), dataset.classes) == ({"all": SINGLE}, ("cat", "dog"))
    assert dataset.warnings == (
        "Skipped images that have no row in list.csv: images/5.jpg, images/6.jpg.",
        "Skipped rows of list.csv whose image is missing: 9.jpg (row 6).",
        "Skipped images that have no label: images/4.jpg.",
    )


@pytest.mark.parametrize("missing", ["a/y/2.jpg", "b/x/2.jpg", "gone/2.jpg"])
def test_a_missing_image_is_not_replaced_by_its_namesake(tmp_path, missing):
    table = f"file,label\na/x/2.jpg,cat\nb/x/1.jpg,dog\n{missing},dog"
    dataset = read_dataset(write(tmp_path, "a/x/2.jpg", "b/x/1.jpg", files={"labels.csv": table}))
    assert labelled(dataset) == {"all": {"2.jpg": "cat", "1.jpg": "dog"}}
    assert missing in dataset.warnings[0]


def test_namesakes_that_cannot_be_told_apart_are_refused(tmp_path):
    write(tmp_path, "a/1.jpg", "b/1.jpg", files={"labels.csv": "file,label\n1.jpg,cat"})
    with pytest.raises(WslVizError, match=r"may be a/1\.jpg or b/1\.jpg"):
        read_dataset(tmp_path / "labels.csv")


def test_a_folder_with_a_table_for_each_split(tmp_path):
    tables = {"train.csv": "file,label\n1.jpg,cat\n2.jpg,dog", "Valid.csv": "file,label\n3.jpg,cat"}
    tables |= {"test.csv": "file\n4.jpg", "README.txt": "Photos such as 1.jpg"}
    dataset = read_dataset(write(tmp_path, "1.jpg", "2.jpg", "3.jpg", "4.jpg", files=tables))
    assert labelled(dataset) == {"train": {"1.jpg": "cat", "2.jpg": "dog"}, "val": {"3.jpg": "cat"}}
    assert [warning.split(":")[0] for warning in dataset.warnings] == [
        "Skipped images that have no row in Valid.csv, train.csv",
        "Ignored test.csv",
    ]


@pytest.mark.parametrize(("title", "classes"), [("label", ("x", "y")), ("photographer", ("a", "b"))])
def test_beside_class_folders_a_spreadsheet_counts_only_if_it_has_labels(tmp_path, title, classes):
    book = openpyxl.Workbook()
    for row in [["file", title], ["1.jpg", "x"], ["2.jpg", "y"]]:
        book.active.append(row)
    book.save(write(tmp_path, "a/1.jpg", "b/2.jpg") / "photos.xlsx")
    assert read_dataset(tmp_path).classes == classes


def rows(header, *cells):
    return "\n".join([header, *(f"{number}.jpg,{cell}" for number, cell in enumerate(cells, 1))])


@pytest.mark.parametrize(
    ("header", "cells", "options", "expected", "words"),
    [
        ("file,label,second label", "cat,dog dog,", {}, "cat+dog dog", ""),
        ("file,label,colour", "cat,red dog,red", {}, "cat dog", "Ignored columns of list.csv: colour."),
        ("file,label,colour", "cat,red dog,tan", {"label_columns": "Colour"}, "red tan", ""),
        ("file,label,category", "cat,pet dog,pet", {"label_columns": "2, category"}, "cat+pet dog+pet", ""),
        ("file,cat,dog,Checked", "1,0,1 0,1,0", {}, "cat dog", "Checked"),
        ("file,cat,dog,blurry", "1,0,True 0,1,False", {}, "cat dog", "blurry"),
        ("file,animal,Checked", "cat,yes dog,no", {}, "cat dog", "Checked"),
        ("file,class_1,class_2", "1,0 0,1", {}, "class_1 class_2", ""),
        ("file,label", "0.0 1.0 1 0", {}, "0 1 1 0", ""),
        ("file,grade", "0 1 0 2 1 0", {"target": "class"}, "0 1 0 2 1 0", ""),
        ("file,label", "cat dog ? N/A", {}, "cat dog", "no label: images/3.jpg, images/4.jpg"),
        ("file,cat,dog", "1,0 0,1 ,", {}, "cat dog", "no label: images/3.jpg"),
        ("file,label", "cat;dog dog ;", {}, "cat+dog dog -", ""),
        ("file,label", ["cat;dog", "dog", ""], {}, "cat+dog dog -", "show no class: images/3.jpg"),
        ("file,label", ["cat;dog", "dog", ""], {"unlabelled": "skip"}, "cat+dog dog", "no label: images/3.jpg"),
        ("file,label", ["cat", "dog", ""], {"unlabelled": "negative"}, "cat dog - - - -", ""),
        ("file,label", ["chien", "piéton", "chien / piéton"], {}, "chien piéton chien+piéton", 'Read the "/"'),
        ("file,label", "top/shirt bag", {}, "top/shirt bag", "name the separator"),
        ("file,label", "top/shirt bag", {"separator": "/"}, "shirt+top bag", ""),
        ("file,label", "a;b a", {"multi_label": False}, "a;b a", ""),
        ("file,label", ["crack", "no crack", "rust", "no rust"], {}, "crack no_crack rust no_rust", ""),
        ("file,label", ['"tench, Tinca"', "cod"], {}, "tench,_Tinca cod", "name the separator"),
        ("file,label", ["16 0", "7"], {}, "0+16 7", "Read the spaces"),
        ("file,label", ["a b", "a", "b"], {"separator": "none"}, "a_b a b", ""),
        ("image,choice", ["cat", '"{""choices"": [""cat"", ""dog""]}"', "[]"], {}, "cat cat+dog -", ""),
        ("file,label", ["['cat' 'dog']", "['cat']"], {}, "cat+dog cat", ""),
    ],
)
def test_every_column_and_label_is_used_or_named(read, header, cells, options, expected, words):
    dataset = read(rows(header, *(cells.split() if isinstance(cells, str) else cells)), **options)
    assert " ".join(name.replace(" ", "_") or "-" for name in labelled(dataset)["all"].values()) == expected
    assert words in said(dataset)


def test_an_empty_cell_among_zeros_is_unknown(read):
    dataset = read(rows("file,a,b", "1,0", ",1", "?,0"))
    assert targets(dataset.splits["all"], 2).tolist() == [[1, 0], [-1, 1], [-1, 0]]
    assert "unknown" in said(dataset)


def test_fastais_is_valid_is_the_split(read):
    dataset = read(rows("fname,cat,dog,is_valid", "1,0,False", "0,1,False", "1,0,True"))
    assert labelled(dataset) == {"train": {"1.jpg": "cat", "2.jpg": "dog"}, "val": {"3.jpg": "cat"}}


@pytest.mark.parametrize("header", [",image_id,label", "id,image,label", "Unnamed: 0,code,label"])
def test_the_file_column_is_not_the_row_index_unless_the_user_says_so(read, header):
    text = f"{header}\n1,3,cat\n2,1,cat\n3,2,dog"
    assert labelled(read(text)) == {"all": SINGLE}
    assert labelled(read(text, file_column="1", label_columns="label"))["all"]["3.jpg"] == "dog"


def test_names_as_spreadsheets_and_labelling_tools_spoil_them(tmp_path):
    write(tmp_path, "007.jpg", "012.jpg", "a b.jpg")
    for names in [("7", "12.0"), ("/data/upload/1/0a1b2c3d-007.jpg", "https://example.org/x/a%20b.jpg?v=1")]:
        dataset = read_dataset(write(tmp_path, files={"a.csv": "id,label\n{},cat\n{},dog".format(*names)}))
        assert list(labelled(dataset)["all"].values()) == ["cat", "dog"]
        assert "as 007.jpg" in said(dataset)


def test_text_in_another_encoding_is_refused_until_it_is_named(read):
    text = rows("file,label", "кот", "пёс").encode("cp1251")
    with pytest.raises(WslVizError, match="--encoding"):
        read(text)
    assert read(text, encoding="cp1251").classes == ("кот", "пёс")


def test_a_table_for_one_split_joins_the_class_folders_of_another(tmp_path):
    files = {"val/val_annotations.txt": "1.jpg\tdog\t0\t0\t9\t9\n2.jpg\tcat\t0\t0\t9\t9"}
    files["sample_submission.csv"] = "id,label\n1.jpg,cat\n2.jpg,cat"
    images = "train/cat/images/1.jpg", "train/dog/images/2.jpg", "val/images/1.jpg", "val/images/2.jpg"
    dataset = read_dataset(write(tmp_path, *images, files=files))
    assert labelled(dataset) == {"train": {"1.jpg": "cat", "2.jpg": "dog"}, "val": {"1.jpg": "dog", "2.jpg": "cat"}}
    assert list(read_dataset(tmp_path, reading=Reading(layout="folders")).splits) == ["train"]


@pytest.mark.parametrize("name", ["{}/1.jpg", "1.jpg"])
def test_namesakes_in_many_folders_take_work_in_proportion(name):
    def calls(count):
        files = {f"c{number}/1.jpg": JPEG for number in range(count)}
        files["labels.csv"] = "".join(f"{name.format(f'c{number}')},c{number}\n" for number in range(count)).encode()
        folder = store_upload(files.items())
        with cProfile.Profile() as profile:
            dataset = read_dataset(folder)
        assert all(dataset.classes[one.labels[0]] == one.path.parent.name for one in dataset.splits["all"])
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(160) < 5 * calls(40)


def test_merged_cells_that_were_saved_as_text(tmp_path):
    dataset = read_dataset(write(tmp_path, "1.jpg", "2.jpg", files={"a.csv": "file,label\n1.jpg,a\n,b\n2.jpg,b"}))
    assert labelled(dataset) == {"all": {"1.jpg": "a+b", "2.jpg": "b"}} and "above them: 3." in said(dataset)


def test_the_column_of_groups_is_kept_and_is_not_the_labels(tmp_path):
    write(tmp_path, "1.jpg", "2.jpg", files={"a.csv": "file,Patient,finding\n1.jpg,x,a\n2.jpg,y,b"})
    dataset = read_dataset(tmp_path, reading=Reading(group_by="patient"))
    assert (dataset.classes, [one.cells["Patient"] for one in dataset.splits["all"]]) == (("a", "b"), ["x", "y"])


def test_full_width_letters_and_commas(tmp_path):
    text = "file,labels\n1.jpg,cat\n2.jpg,ｃａｔ，dog\n3.jpg,dog，cat"
    dataset = read_dataset(write(tmp_path, "1.jpg", "2.jpg", "3.jpg", files={"labels.csv": text}))
    assert labelled(dataset) == {"all": {"1.jpg": "cat", "2.jpg": "cat+dog", "3.jpg": "cat+dog"}}
