import csv
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.data.making import labelled, write
from wsl_viz.data.reading import read_dataset
from wsl_viz.errors import WslVizError

SINGLE = {"1.jpg": "cat", "2.jpg": "dog", "3.jpg": "cat"}
MULTI = {"1.jpg": "cat+dog", "2.jpg": "dog", "3.jpg": "cat"}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    root = write(tmp_path_factory.mktemp("set"), *(f"images/{number}.jpg" for number in range(1, 7)))
    return lambda text: read_dataset(write(root, files={"list.csv": text}) / "list.csv")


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
        ("file,a,b\n1.jpg,1,0\n2.jpg,0,1\n3.jpg,0,1\n4.jpg,?,1", r"row 5, column 2 .a.: '\?' is neither"),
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
