import numpy as np
import pytest

from tests.data.making import labelled, said, write
from wsl_viz.data.dataset import Box
from wsl_viz.data.reading import Reading, read_dataset
from wsl_viz.errors import WslVizError

BOX = "1 0.5 0.5 0.5 0.2\n"
LISTS = {"obj.names": "no\nrust\n", "train.txt": "data/a/1.jpg\ndata/a/2.jpg", "valid.txt": "data/b/3.jpg"}


@pytest.mark.parametrize(
    ("image", "label", "splits", "config"),
    [
        ("images/{}", "labels/{}", "train val", {"data.yaml": "val: images/val\nnames: {0: no, 1: rust}"}),
        ("{}/images", "{}/labels", "train valid", {"data.yaml": "train: ../train/images\nnames: ['no', 'rust']"}),
        (
            "images/{}",
            "labels/{}",
            "a b",
            {"x.yml": "path: /me/set\ntrain: [images/a]\nval: images/b\nnames: [no, rust]"},
        ),
        ("{}", "{}", "a b", LISTS),
        ("{}", "{}", "train val", {"train/classes.txt": "\ufeffno\r\nrust", "val/classes.txt": "no\nrust"}),
    ],
    ids=["ultralytics", "roboflow", "elsewhere", "darknet", "labelimg"],
)
def test_each_layout(tmp_path, image, label, splits, config):
    train, val = splits.split()
    labels = {
        f"{label.format(train)}/1.txt": BOX,
        f"{label.format(train)}/2.txt": "",
        f"{label.format(val)}/3.txt": "0 .5 .5 1 1",
    }
    images = f"{image.format(train)}/1.jpg", f"{image.format(train)}/2.jpg", f"{image.format(val)}/3.jpg"
    write(tmp_path / "export", *images, files=labels | config)
    dataset = read_dataset(tmp_path)
    assert labelled(dataset) == {"train": {"1.jpg": "rust", "2.jpg": ""}, "val": {"3.jpg": "no"}}
    assert [sample.boxes for sample in dataset.splits["train"]] == [(Box(1, 10, 12, 30, 18),), ()]
    assert dataset.warnings == ()


def test_polygons_give_boxes_and_masks(tmp_path):
    files = {"labels/1.txt": "0 .25 .2 .75 .2 .75 .6 .25 .6", "labels/2.txt": "", "data.yaml": "names: [a]"}
    write(tmp_path, "images/1.jpg", "images/2.jpg", files=files)
    shown, empty = read_dataset(tmp_path / "data.yaml").splits["all"]
    expected = np.zeros((30, 40))
    expected[6:18, 10:30] = 1
    assert shown.boxes == (Box(0, 10, 6, 30, 18),)
    assert np.array_equal(shown.mask(), expected)
    assert (empty.mask().shape, empty.mask().any()) == ((30, 40), False)


def test_what_is_absent_or_faulty_is_named(tmp_path):
    labels = {"1": BOX, "3": "7 .5 .5 .1 .1", "4": "0 20 15 4 4", "9": BOX}
    files = {f"labels/train/{name}.txt": text for name, text in labels.items()} | {"data.yaml": "names: [a, b]"}
    write(tmp_path, *(f"images/train/{number}.jpg" for number in range(1, 5)), "images/test/5.jpg", files=files)
    dataset = read_dataset(tmp_path)
    assert labelled(dataset) == {"train": {"1.jpg": "b", "2.jpg": ""}}
    for words in ["no class: images/train/2.jpg", "no class 7", "shares of the image", "9.txt", "images/test/5.jpg"]:
        assert words in said(dataset)
    assert labelled(read_dataset(tmp_path, reading=Reading(unlabelled="skip"))) == {"train": {"1.jpg": "b"}}


@pytest.mark.parametrize(("text", "message"), [("names: [a", "not valid YAML"), ("names: 3", "must list the classes")])
def test_bad_names_are_refused(tmp_path, text, message):
    with pytest.raises(WslVizError, match=message):
        read_dataset(write(tmp_path, "images/1.jpg", files={"labels/1.txt": BOX, "data.yaml": text}))


def test_the_aircraft(shared_data):
    dataset = read_dataset(shared_data / "aircraft")
    assert (dataset.summary, dataset.warnings) == ("1 class, multi-label; 304 train, 60 val, 6 test", ())
