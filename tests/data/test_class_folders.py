import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.data.synthetic import JPEG, labelled, write
from wsl_viz.data import image_check
from wsl_viz.data.images import content_digest
from wsl_viz.data.reading import Reading, read_dataset
from wsl_viz.errors import WslVizError


@given(
    classes=st.sets(st.sampled_from(["Cat", "train", "test tube", "été", "10", "$a*b$"]), min_size=2, max_size=4),
    splits=st.sampled_from([("Train", "valid"), ("training_set", "VALIDATION"), ("train2017", "val2017")]),
    layout=st.sampled_from(["{split}/{name}", "{split}/{name}/2020/may", "{split}/{split}/{name}", "{name}/{split}"]),
    wrapper=st.sampled_from(["", "export/", "my data/v2/"]),
)
def test_splits_and_classes_are_found_in_any_arrangement(tmp_path_factory, classes, splits, layout, wrapper):
    files = {f"{index}.JPG": name for index, name in enumerate(sorted(classes))}
    paths = [
        f"{wrapper}{layout.format(split=split, name=name)}/{file}" for split in splits for file, name in files.items()
    ]
    dataset = read_dataset(write(tmp_path_factory.mktemp("set"), *paths))
    assert labelled(dataset) == {"train": files, "val": files}
    assert (dataset.multi_label, dataset.warnings) == (False, ())


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["car/1.jpg", "train/2.jpg"], {"all": {"1.jpg": "car", "2.jpg": "train"}}),
        (["control/p1/1.jpg", "test/p2/2.jpg"], {"all": {"1.jpg": "control", "2.jpg": "test"}}),
        (["train/a/1.jpg", "train/b/2", "test/3.jpg"], {"train": {"1.jpg": "a", "2": "b"}}),
        (["cover.jpg", "set/a/1.jpg", "set/b/2.jpg"], {"all": {"1.jpg": "a", "2.jpg": "b"}}),
        (
            ["train/Cat/1.jpg", "train/Cat/4.jpg", "train/dog/2.jpg", "test/cat/3.jpg"],
            {"train": {"1.jpg": "Cat", "4.jpg": "Cat", "2.jpg": "dog"}, "test": {"3.jpg": "Cat"}},
        ),
    ],
)
def test_folders_that_could_be_misread(tmp_path, paths, expected):
    assert labelled(read_dataset(write(tmp_path, *paths))) == expected


def test_system_files_are_ignored_and_whatever_else_is_left_out_is_reported(tmp_path):
    junk = dict.fromkeys(["a/.DS_Store", "a/._1.jpg", "b/Thumbs.db", "__MACOSX/a/1.jpg", ".git/x.jpg"], "junk")
    write(tmp_path, "a/1.jpg", "c/2.jpg", "loose.jpg", files=junk | {"b/cut.jpg": JPEG[:-200], "c/notes.doc": "x"})
    (tmp_path / "empty").mkdir()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    dataset = read_dataset(tmp_path)
    assert labelled(dataset) == {"all": {"1.jpg": "a", "2.jpg": "c"}}
    stray, other, cut, empty = dataset.warnings
    assert stray == "Skipped images that are in no class folder: loose.jpg."
    assert other.endswith("c/notes.doc.")
    assert cut.startswith("Skipped b/cut.jpg: the image is damaged or cut short")
    assert empty == "Left out classes that have no image: b, empty."


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("photos", "found no labelled images"),
        (".", "found no labelled images"),
        ("photos/1.jpg", "not a folder, a zip"),
        ("gone", "no such file or folder"),
        ("x" * 5000, "no such file or folder"),
        (" ", "No data was given"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_not_a_data_set_is_refused(tmp_path, monkeypatch, source, message):
    monkeypatch.chdir(write(tmp_path, "photos/1.jpg", "photos/2.jpg"))
    with pytest.raises(WslVizError, match=message):
        read_dataset(source)


def test_the_flowers(shared_data):
    dataset = read_dataset(shared_data / "flowers")
    assert dataset.classes == ("daisy", "dandelion", "roses", "sunflowers", "tulips")
    assert (len(dataset.splits["all"]), dataset.warnings) == (200, ())


@pytest.mark.parametrize(
    ("known", "heap"),
    [
        ("{}", "test"),
        ("{}", "Unlabeled"),
        ("train/{}", "val/images"),
        ("train/{}", "test/test"),
        ("train/{}", "test/unknown"),
    ],
)
def test_a_heap_of_unlabelled_images_is_never_a_class(tmp_path, known, heap):
    dataset = read_dataset(write(tmp_path, known.format("cat/1.jpg"), known.format("dog/2.jpg"), f"{heap}/3.jpg"))
    assert dataset.classes == ("cat", "dog")
    assert dataset.warnings == (f"Skipped images that are in no class folder: {heap}/3.jpg.",)


def test_folders_inside_a_class_are_named_and_a_nested_copy_is_no_class(tmp_path):
    dataset = read_dataset(
        write(tmp_path, "cat/a/1.jpg", "cat/b/2.jpg", "dog/3.jpg", "pets/cat/1.jpg", "pets/dog/3.jpg")
    )
    assert labelled(dataset) == {"all": {"1.jpg": "cat", "2.jpg": "cat", "3.jpg": "dog"}}
    assert [one.rpartition(": ")[2] for one in dataset.warnings] == ["pets/cat/1.jpg, pets/dog/3.jpg.", "cat (a, b)."]


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        (["train/1.jpg", "valid/1.jpg", "test/1.jpg"], "Nothing gives a class to the images in: test, train, valid"),
        (["images/1.jpg", "masks/1.jpg"], "found no labelled images"),
        (["a/1.ppm", "b/1.ppm"], "PPM images are not read"),
        (["bags.arff"], "ARFF files are not read"),
    ],
)
def test_folders_without_classes_are_refused_by_name(tmp_path, paths, message):
    with pytest.raises(WslVizError, match=message):
        read_dataset(write(tmp_path, files={path: b"P6" if "ppm" in path else JPEG for path in paths}))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names and depths")
def test_names_that_are_not_utf8_and_very_deep_folders(tmp_path):
    root = write(tmp_path / "caf\udce9", "\udce9t\udce9/1.jpg", "\udce8t\udce8/2.jpg", files={"\udcff.jpg": b""})
    folders = [root / "\udce9t\udce9" / ("d/" * depth) for depth in range(1, 1201)]
    try:
        for folder in folders:
            folder.mkdir()
        (folders[-1] / "3.jpg").write_bytes(JPEG)
        dataset = read_dataset(root)
        (folders[-1] / "3.jpg").unlink()
    finally:
        for folder in reversed(folders):  # pytest's own cleaning recurses
            folder.rmdir()
    assert (dataset.name, dataset.classes, len(dataset.splits["all"])) == (r"caf\xe9", (r"\xe8t\xe8", r"\xe9t\xe9"), 3)
    assert b"not UTF-8" in " ".join(dataset.warnings).encode()
    assert read_dataset(root, reading=Reading(name_encoding="cp1252")).classes == ("ètè", "été")


def test_a_second_reading_decodes_only_what_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(image_check, "_FEWEST_CACHED", 1)
    root = write(tmp_path / "set", "a/1.jpg", "b/2.jpg", "b/3.jpg")
    first, decoded, check = read_dataset(root), [], image_check.check_image
    monkeypatch.setattr(image_check, "check_image", lambda path, name: decoded.append(name) or check(path, name))
    assert (read_dataset(root), decoded) == (first, [])
    assert first.splits["all"][0].digest == content_digest(JPEG)
    write(root, files={"b/3.jpg": JPEG[:-200]})
    assert (len(read_dataset(root).splits["all"]), decoded) == (2, ["b/3.jpg"])
