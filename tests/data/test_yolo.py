import numpy as np
import pytest

from tests.data.synthetic import JPEG, labelled, said, write
from wsl_viz.data.dataset import Box
from wsl_viz.data.reading import Reading, read_dataset, store_upload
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
    for words in ["no class: images/train/2.jpg", "no class 7", "fractions of the image", "9.txt", "images/test/5.jpg"]:
        assert words in said(dataset)
    assert labelled(read_dataset(tmp_path, reading=Reading(unlabelled="skip"))) == {"train": {"1.jpg": "b"}}


@pytest.mark.parametrize(("text", "message"), [("names: [a", "not valid YAML"), ("names: 3", "must list the classes")])
def test_bad_names_are_refused(tmp_path, text, message):
    with pytest.raises(WslVizError, match=message):
        read_dataset(write(tmp_path, "images/1.jpg", files={"labels/1.txt": BOX, "data.yaml": text}))


def test_the_aircraft(shared_data):
    dataset = read_dataset(shared_data / "aircraft")
    assert (dataset.summary, dataset.warnings) == ("1 class, multi-label; 304 train, 60 val, 6 test", ())


def yolo_set(root, *folders):
    labels = {f"labels/{folder}/{folder}.txt": BOX for folder in folders}
    return write(root, *(f"images/{folder}/{folder}.jpg" for folder in folders), files=labels)


@pytest.mark.parametrize(
    ("config", "text"),
    [
        ("bolts.yaml", "path: datasets/bolts\ntrain: images/a\nval: images/b"),
        ("bolts.yaml", "train: datasets/bolts/images/a\nval: datasets/bolts/images/b\ntest:"),
        ("code/bolts.yaml", "path: {}/datasets/bolts\ntrain: images/a\nval: images/b"),
        ("code/bolts.yaml", "path: bolts\ntrain: images/a\nval: images/b"),
        ("code/bolts.yaml", "train: ../datasets/bolts/images/a\nval: {}/datasets/bolts/images/b"),
        ("code/bolts.yaml", "train: a.txt\nval: ../datasets/bolts/images/b"),
    ],
)
def test_the_yaml_file_alone_says_which_images_are_in_a_split(tmp_path, config, text):
    yolo_set(tmp_path / "datasets/bolts", "a", "b", "test")
    yolo_set(tmp_path / "fruit", "train", "val")
    files = {
        config: text.format(tmp_path, tmp_path) + "\nnames: [x, y]",
        "code/a.txt": "../datasets/bolts/images/a/a.jpg",
    }
    dataset = read_dataset(write(tmp_path, files=files) / config)
    assert labelled(dataset) == {"train": {"a.jpg": "y"}, "val": {"b.jpg": "y"}}
    assert dataset.warnings == ("No image shows these classes: x.",)


def test_listed_backgrounds_are_negatives_and_what_is_unlisted_or_missing_is_named(tmp_path):
    config = {"data.yaml": "train: [images/train, images/sky]\nval: images/gone\nnames: [x, y]"}
    dataset = read_dataset(write(yolo_set(tmp_path, "train", "old"), "images/sky/sky.jpg", files=config))
    assert labelled(dataset) == {"train": {"train.jpg": "y", "sky.jpg": ""}}
    assert "images/old/old.jpg" in said(dataset) and "missing: images/gone" in said(dataset)


def test_an_upload_s_yaml_file_stays_inside_the_upload(tmp_path):
    text = f"path: {yolo_set(tmp_path / 'private', 'train')}\ntrain: images/train\nnames: [x, y]"
    folder = store_upload([("data.yaml", text.encode()), ("other/1.jpg", JPEG), ("other/1.txt", BOX.encode())])
    for source in (folder, folder / "data.yaml"):
        with pytest.raises(WslVizError, match="no images in images/train"):
            read_dataset(source)


@pytest.mark.parametrize(("classes", "name"), [("nc: 2", "1"), ("Names: [crack, rust]", "rust")])
def test_a_yaml_file_without_names_or_with_capitals_still_gives_the_splits(tmp_path, classes, name):
    files = {"labels/a/1.txt": BOX, "labels/b/2.txt": BOX, "data.yaml": f"Train: images/a\nval: images/b\n{classes}"}
    dataset = read_dataset(write(tmp_path, "images/a/1.jpg", "images/b/2.jpg", files=files))
    assert labelled(dataset) == {"train": {"1.jpg": name}, "val": {"2.jpg": name}}


@pytest.mark.parametrize("folder", ["train_{}", "{}-train", "Train {}"])
def test_folders_may_name_their_split_and_their_kind_at_once(tmp_path, folder):
    files = {f"{folder.format('labels')}/1.txt": BOX, "classes.txt": "no\nrust"}
    dataset = read_dataset(write(tmp_path, f"{folder.format('images')}/1.jpg", files=files))
    assert labelled(dataset) == {"train": {"1.jpg": "rust"}}


def test_a_repeated_line_is_one_box(tmp_path):
    write(tmp_path, "1.jpg", files={"1.txt": BOX * 2, "classes.txt": "no\nrust"})
    assert len(read_dataset(tmp_path).samples[0].boxes) == 1


def test_a_class_without_boxes_is_counted_only_for_a_model_that_knows_it(tmp_path):
    write(tmp_path, "1.jpg", files={"1.txt": BOX, "classes.txt": "dent\nrust"})
    dataset = read_dataset(tmp_path, reading=Reading(target="count"))
    assert (dataset.classes, dataset.samples[0].values, dataset.samples[0].boxes[0].label) == (("rust",), (1,), 0)
    reading = Reading(target="count", model_targets=("dent", "rust"))
    assert read_dataset(tmp_path, reading=reading).samples[0].values == (0, 1)
