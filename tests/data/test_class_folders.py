import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.data.making import JPEG, labelled, write
from wsl_viz.data.reading import read_dataset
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
