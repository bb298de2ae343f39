"""The tables and the YOLO set that `explain`, `label` and the labelling job hand over."""

import csv
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as run_lengths

import wsl_viz
from tests.evidence.synthetic import BLUE, RED, colour_evidence, painted
from tests.training.tiny import FORMATS, Notes
from wsl_viz.cli.main import main
from wsl_viz.data.reading import read_dataset
from wsl_viz.evidence.explain import from_encodings
from wsl_viz.exports import label_job
from wsl_viz.exports.annotations import coco_annotations
from wsl_viz.models.config import AnomalyConfig

CLASSES = ("=1+1", "no", 'blé, "bleu"')
DRAWN = {
    "@two.png": [(RED, (20, 20, 60, 60)), (RED, (220, 100, 260, 140)), (BLUE, (120, 240, 160, 280))],
    "deep/猫.png": [],
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Images for a model that finds colours, and calls an image without them good."""
    model = colour_evidence(painted(9, 9), CLASSES).model
    model = replace(model, config=model.config.model_copy(update={"finding": AnomalyConfig(), "normal_class": "good"}))

    def coloured(_, photos, *__):
        return [from_encodings(model, one, [colour_evidence(one.pixels).encoding]) for one in photos]

    monkeypatch.setattr(type(model), "backbone", lambda *_: type("Backbone", (), {"batch_size": 2}))
    monkeypatch.setattr("wsl_viz.models.store.load_model", lambda *_, **__: model)
    monkeypatch.setattr(label_job, "load_model", lambda _: model)
    monkeypatch.setattr("wsl_viz.evidence.batch.explain_photos", coloured)
    (tmp_path / "in/deep").mkdir(parents=True)
    for name, patches in DRAWN.items():
        painted(320, 320, *patches).save(tmp_path / "in" / name)
    return tmp_path / "in"


def rows(path):
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("command", [["explain"], ["explain", "--no-mask", "--no-figure"], ["label"]])
def test_each_image_and_each_object_has_a_row(folder, tmp_path, command):
    out = tmp_path / "out"
    assert main([*command, str(folder), "--out", str(out)]) == 0
    faulty, good = rows(out / "results.csv")
    assert [one["file"] for one in (faulty, good)] == ["'@two.png", "deep/猫.png"]
    assert (faulty["verdict"], good["verdict"]) == ("'=1+1", "good")
    assert min(float(faulty["probability"]), float(good["probability"])) > 0.5
    titles = ["'=1+1", *CLASSES[1:]]
    assert [[one[f"{title} count"] for title in titles] for one in (faulty, good)] == [["2", "0", "1"], ["0"] * 3]
    assert int(faulty["'=1+1 area"]) == pytest.approx(2 * 40 * 40, rel=0.2)
    objects = sorted(rows(out / "objects.csv"), key=lambda one: float(one["y"]))
    assert [one["class"] for one in objects] == [titles[0], titles[0], titles[2]]
    boxes = [[float(one[side]) for side in ("x0", "y0", "x1", "y1")] for one in objects]
    np.testing.assert_allclose(boxes, [box for _, box in DRAWN["@two.png"]], atol=5)


def test_the_job_gives_a_yolo_set_that_reads_back(folder, tmp_path):
    params = {"images": str(folder), "model": "colours", "level": "refined", "with_images": True}
    result = label_job.run(params, tmp_path, Notes())
    assert result == {"images": 2, "objects": 3, "verdicts": {"=1+1": 1, "good": 1}}
    assert len(rows(tmp_path / "results.csv")) == 2
    zipfile.ZipFile(tmp_path / label_job.ARCHIVE).extractall(tmp_path / "set")
    for source in ("data.yaml", "instances.json"):
        dataset = read_dataset(tmp_path / "set" / source)
        faulty, good = next(iter(dataset.splits.values()))
        assert (dataset.classes, faulty.labels, good.labels) == (CLASSES, (0, 2), ())
        boxes = sorted((box.y0, box.x0, box.y1, box.x1) for box in faulty.boxes)
        np.testing.assert_allclose(np.array(boxes)[:, [1, 0, 3, 2]], [box for _, box in DRAWN["@two.png"]], atol=5)


@pytest.mark.parametrize("size", [(160, 100), (2311, 1709)])
def test_run_lengths_are_those_of_the_whole_mask(size):
    image = painted(160, 100, (RED, (0, 0, 40, 100)), (BLUE, (110, 60, 160, 100)))
    segmentation = colour_evidence(image, size=size).segment()
    annotations = list(coco_annotations(segmentation))
    assert len(annotations) == 2
    for one in annotations:
        whole = run_lengths.encode(np.asfortranarray(segmentation.mask == one["category_id"]))
        assert one["segmentation"]["counts"] == whole["counts"].decode()


def test_tiles_are_a_flag_and_their_absence_is_said(tmp_path, capsys):
    model = wsl_viz.load_model(FORMATS / "model-2")
    wsl_viz.save_model(replace(model, config=model.config.model_copy(update={"image_side": 64})), "tiling")
    (tmp_path / "in").mkdir()
    painted(300, 200, (RED, (30, 30, 60, 60))).save(tmp_path / "in/scene.png")
    command = [str(tmp_path / "in"), "--out", str(out := tmp_path / "out"), "--model", "tiling"]
    bare = ["explain", *command, "--no-figure", "--no-mask"]
    assert main(bare) == 0
    assert "--tile auto" in capsys.readouterr().err and not (out / "objects.csv").exists()
    assert rows(out / "results.csv")[0]["red count"] == ""
    shrunk = np.load(out / "scene.png/maps.npz")["class_maps"].size
    assert main([*bare, "--tile", "auto"]) == main(["label", *command, "--tile", "auto"]) == 0
    assert capsys.readouterr().err == "" and json.loads((out / "scene.png/evidence.json").read_text())["tile"] == 64
    assert np.load(out / "scene.png/maps.npz")["class_maps"].size > 4 * shrunk
    assert Image.open(out / "SegmentationClass/scene.png").size == (300, 200)


@pytest.mark.parametrize(("phone_pixels", "warns"), [(300 * 200, False), (300 * 200 - 1, True)])
def test_the_job_warns_of_shrinking_only_past_a_phone_photos_size(tmp_path, monkeypatch, phone_pixels, warns):
    model = wsl_viz.load_model(FORMATS / "model-2")
    wsl_viz.save_model(replace(model, config=model.config.model_copy(update={"image_side": 64})), "small")
    monkeypatch.setattr(label_job, "MAX_PHONE_PIXELS", phone_pixels)
    painted(300, 200, (RED, (30, 30, 60, 60))).save(tmp_path / "photo.png")
    label_job.run(
        {"images": str(tmp_path / "photo.png"), "model": "small", "level": "argmax"}, tmp_path, notes := Notes()
    )
    assert any("shrunk" in warning for warning in notes.warnings) == warns


def test_an_image_nested_too_deep_to_mirror_is_named(folder, tmp_path, capsys):
    (deep := folder.joinpath(*"d" * 120)).mkdir(parents=True)
    painted(9, 9).save(deep / "lost.png")
    assert main(["label", str(folder), "--out", str(tmp_path / "out")]) == 1
    assert "lost.png is nested past the limit" in capsys.readouterr().err
    assert len(rows(tmp_path / "out/results.csv")) == 2
