import errno
import json
import os
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from wsl_viz.colours import voc_palette
from wsl_viz.data.images import image_bytes
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.exports import labelling, results
from wsl_viz.exports.labelling import Labelled, write_labels
from wsl_viz.progress import Progress

MODEL = SimpleNamespace(name="many", classes=[f"class {number}" for number in range(300)], encoders=[Encoder()])
MASK = Image.new("P", (4, 4), 1)
MASK.putpalette(voc_palette().getpalette())


def labelled(number):
    name, found, size = Path(f"{number}.jpg"), {1: MODEL.classes[number]}, {"width": 4, "height": 4}
    objects = [{"name": found[1], "score": 1, "point": (2, 2), "box": (0, 0, 4, 4), "area": 16}]
    result = {"verdict": found[1], "probability": 1, "unfamiliar": None, "probabilities": [], "objects": objects}
    annotations = [{"category_id": number + 1, "bbox": [0, 0, 4, 4]}]
    return Labelled(name, name, size, image_bytes(MASK), found, annotations, result)


def read_back(out):
    """The class of each image's mask, once the masks, their names and the index are seen to agree."""
    index, names = json.loads((out / "instances.json").read_text()), (out / "labels.txt").read_text().splitlines()
    assert {path.name for path in out.glob("SegmentationClass/*")} == {image["mask_file"] for image in index["images"]}
    assert not list(out.glob(".*"))
    files = {image["id"]: image["file_name"] for image in index["images"]}
    assert [f"{one['category_id'] - 1}.jpg" for one in index["annotations"]] == [
        files[one["image_id"]] for one in index["annotations"]
    ]
    assert len(index["annotations"]) == len(files)
    for table in ("results.csv", "objects.csv"):
        assert pd.read_csv(out / table)["file"].tolist() == list(files.values())
    values = [np.asarray(Image.open(out / "SegmentationClass" / one["mask_file"])).max() for one in index["images"]]
    return ["void" if value == 255 else names[value] for value in values]


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)


def test_classes_past_the_palette_are_void_and_stay_in_the_index(tmp_path):
    progress, warnings = Progress(), []
    progress.warn = warnings.append
    write_labels(MODEL, map(labelled, range(257)), tmp_path, "crf", progress)
    assert read_back(tmp_path) == [*MODEL.classes[:254], *["void"] * 3]
    assert len(warnings) == 1 and "class 254" in warnings[0]


def test_an_interrupted_set_is_whole_and_the_next_run_adds_to_it(tmp_path):
    def interrupted():
        yield from map(labelled, range(25))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_labels(MODEL, interrupted(), tmp_path, "crf")
    assert read_back(tmp_path) == MODEL.classes[:25]
    write_labels(MODEL, map(labelled, [25, 3]), tmp_path, "crf")
    assert read_back(tmp_path) == MODEL.classes[:26]
    write_labels(MODEL, [labelled(7)], tmp_path, "argmax")
    assert (read_back(tmp_path), read_back(tmp_path / "earlier-1")) == (["class 7"], MODEL.classes[:26])


def test_a_full_disk_still_has_room_for_the_index(tmp_path, monkeypatch):
    write_file, size = labelling.write_file, 150_000

    def on_a_small_disk(path, content):
        if sum(file.stat().st_size for file in tmp_path.rglob("*") if file.is_file()) + len(content) > size:
            raise OSError(errno.ENOSPC, "No space left on device")
        write_file(path, content)

    monkeypatch.setattr(labelling, "write_file", on_a_small_disk)
    monkeypatch.setattr(results, "write_file", on_a_small_disk)
    with pytest.raises(OSError, match="No space"):
        write_labels(MODEL, map(labelled, range(200)), tmp_path, "crf")
    found = read_back(tmp_path)
    assert len(found) > 20 and found == MODEL.classes[: len(found)]


def test_names_that_share_a_mask_or_are_no_text(tmp_path):
    names = [Path("a"), Path("a.jpg"), Path("A"), Path("caf\udce9.jpg")]
    write_labels(MODEL, [replace(labelled(0), name=name) for name in names], tmp_path, "crf")
    assert sorted(path.name for path in tmp_path.glob("*/*.png")) == ["A_.png", "a.jpg.png", "a.png", "caf\\xe9.png"]


def test_a_persons_labels_are_moved_aside_and_not_written_over(tmp_path):
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/0.txt").write_text("mine")
    write_labels(MODEL, [labelled(0)], tmp_path, "crf")
    assert (tmp_path / "earlier-1/labels/0.txt").read_text() == "mine"
    assert (tmp_path / "labels/0.txt").read_text() == "0 0.500000 0.500000 1.000000 1.000000\n"
