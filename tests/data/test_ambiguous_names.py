"""Names that could pass for a class, a split or a single label."""

import pytest

from tests.data.synthetic import labelled, mask_png, said, write
from wsl_viz.data.reading import Reading, read_dataset
from wsl_viz.errors import WslVizError

THREE = ["1.jpg", "2.jpg", "3.jpg"]


def table(folder, header, *cells):
    rows = [f"{name},{cell}" for name, cell in zip(THREE, cells, strict=True)]
    return read_dataset(write(folder, *THREE, files={"labels.csv": "\n".join([header, *rows])}))


@pytest.mark.parametrize(
    ("first", "second", "sizes"),
    [
        ("train", "eval", {"train": 2, "val": 2}),
        ("Entraînement", "holdout", {"train": 2, "test": 2}),
        ("train", "more", {"train": 4}),
        ("fold_1", "fold_2", {"all": 4}),
    ],
)
def test_a_folder_that_repeats_the_classes_is_no_class(tmp_path, first, second, sizes):
    dataset = read_dataset(write(tmp_path, *(f"{top}/{name}/1.jpg" for top in (first, second) for name in "ab")))
    assert (dataset.classes, {split: len(one) for split, one in dataset.splits.items()}) == (("a", "b"), sizes)


def test_the_inner_folders_are_the_classes_on_request(tmp_path):
    write(tmp_path, "monday/ok/1.jpg", "monday/bad/2.jpg", "friday/ok/3.jpg")
    assert "--layout inner-folders" in said(read_dataset(tmp_path))
    dataset = read_dataset(tmp_path, reading=Reading(layout="inner-folders"))
    assert (labelled(dataset), dataset.warnings) == ({"all": {"1.jpg": "ok", "2.jpg": "bad", "3.jpg": "ok"}}, ())


def test_masks_are_known_by_their_look_under_any_name(tmp_path):
    masks = {"binary/1.png": mask_png(), "binary/2.png": mask_png()}
    dataset = read_dataset(write(tmp_path / "a", "cat/1.jpg", "dog/2.jpg", files=masks))
    assert dataset.classes == ("cat", "dog") and "binary/1.png" in said(dataset)
    with pytest.raises(WslVizError, match="found no labelled images"):
        read_dataset(write(tmp_path / "b", "photos/1.jpg", "photos/2.jpg", files=masks))
    drawings = masks | {"other/1.png": mask_png(value=90)}
    assert read_dataset(write(tmp_path / "c", files=drawings)).classes == ("binary", "other")


@pytest.mark.parametrize(
    ("cells", "doubt"),
    [
        (("hot dog", "Hot_Dog", "cat"), "names are similar: hot dog and Hot_Dog."),
        (("cat", "cat - Copy", "dogs"), "cat and cat - Copy"),
        (("01", "1", "2"), "names are similar: 01 and 1."),
        (("cat", "unknown", "dog"), "may mean no label: unknown."),
        (("0", "1", "-1"), "may mean no label: -1."),
        (("cat", "#REF!", "dog"), "have no label: 2.jpg."),
        (("C", "C++", "C#"), ""),
        (("1", "-1", "1"), ""),
        (("grade 1.5", "grade 15", "grade 2"), ""),
    ],
)
def test_doubtful_classes_are_named(tmp_path, cells, doubt):
    warnings = said(table(tmp_path, "file,label", *cells))
    assert doubt in warnings if doubt else not warnings


@pytest.mark.parametrize("both", ["猫、狗", "猫；狗", "猫 - 狗", "猫;狗;?", "猫\u200b;狗"])
def test_other_ways_to_part_labels(tmp_path, both):
    assert labelled(table(tmp_path, "file,类别", both, "猫", "狗")) == {
        "all": {"1.jpg": "狗+猫", "2.jpg": "猫", "3.jpg": "狗"}
    }


@pytest.mark.parametrize("title", ["needs_review", "QC passed", "holdout", "in_validation"])
def test_a_column_of_bookkeeping_is_no_class(tmp_path, title):
    dataset = table(tmp_path, f"file,cat,dog,{title}", "1,0,1", "0,1,0", "1,1,0")
    assert dataset.classes == ("cat", "dog") and title in said(dataset)


def test_a_row_may_deny_its_label(tmp_path):
    rows = "ImageID,LabelName,Confidence\n1,cat,1\n1,dog,0\n2,cat,0\n2,dog,1"
    dataset = read_dataset(write(tmp_path, *THREE[:2], files={"labels.csv": rows}))
    assert labelled(dataset) == {"all": {"1.jpg": "cat", "2.jpg": "dog"}}


def test_images_that_were_converted_or_padded_are_found(tmp_path):
    dataset = read_dataset(write(tmp_path, "001.jpg", "b.jpg", files={"labels.csv": "file,label\n1.jpg,x\nb.tif,y"}))
    assert labelled(dataset) == {"all": {"001.jpg": "x", "b.jpg": "y"}} and "b.tif as b.jpg" in said(dataset)


def test_yolo_files_beside_their_images_and_a_split_of_negatives(tmp_path):
    boxes = {"1.jpg.txt": "0 .5 .5 .2 .2", "2.txt": "1 .5 .5 .2 .2"}
    assert labelled(read_dataset(write(tmp_path / "a", *THREE[:2], files=boxes))) == {
        "all": {"1.jpg": "0", "2.jpg": "1"}
    }
    write(tmp_path / "b", "images/train/2.jpg", "images/val/3.jpg", files={"labels/train/2.txt": boxes["2.txt"]})
    assert labelled(read_dataset(tmp_path / "b", reading=Reading(unlabelled="negative")))["val"] == {"3.jpg": ""}
