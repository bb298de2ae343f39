"""Every kind of model gives an image the same scores and the same answer, wherever they are read."""

import csv
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import timm
import torch

import wsl_viz
from tests.finding.synthetic import coarser_backbone, dotted, folders
from tests.numbers.synthetic import dot_set
from tests.training.tiny import BACKBONE, squares
from tests.viewer.node import in_node
from tests.words.tiny import ENCODER
from wsl_viz.cli.main import main
from wsl_viz.data.reading import read_dataset
from wsl_viz.viewer import payload

pytestmark = pytest.mark.usefixtures("onnx_backbones")
TINY = {"backbone": str(BACKBONE), "sizes": (64,), "patches": False}
MANUAL = Path(__file__).parents[1] / "docs" / "export.md"


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    root = tmp_path_factory.mktemp("sets")
    counts = {"train/good": 8, "train/red": 6, "train/blue": 6, "test/good": 1, "test/red": 1, "test/blue": 1}
    folders(root / "parts", counts, size=112)
    folders(root / "good", {"train/good": 8, "test/good": 2, "test/red": 2}, size=112)
    folders(root / "scenes", {name: count for name, count in counts.items() if "train" in name}, size=112)
    for name, dots in {"good": [], "red": [(40, 50), (300, 200)]}.items():
        (root / "scenes" / "test" / name).mkdir(parents=True)
        dotted(420, 300, dots).save(root / "scenes" / "test" / name / "scene.png")
    (root / "backbone").mkdir()
    found = {name: root / name for name in ("parts", "good", "scenes")}
    return found | {
        "single": squares(root / "single"),
        "multi": squares(root / "multi", multi_label=True),
        "backbone": coarser_backbone(root / "backbone"),
    }


def trained(data, **options):
    return lambda sets, _: (sets[data], wsl_viz.train(sets[data], "model", **TINY | options))


def with_normal_images(data, **options):
    def make(sets, _):
        return sets[data], wsl_viz.train(sets[data], "model", backbone=sets["backbone"], sizes=(112,), **options)

    return make


def tiled(sets, _):
    """A share of the regions, which must count those of one tile on every path."""
    model = wsl_viz.train(sets["multi"], "whole", k_plus="10%", k_minus="10%", **TINY).tiled(64)
    return sets["multi"], wsl_viz.save_model(model, "model")


def corrected(sets, _):
    return sets["single"], wsl_viz.correct(
        sets["single"], wsl_viz.train(sets["single"], "first", **TINY), "model", mute=[1]
    )


def clicked(sets, _):
    sample = read_dataset(sets["multi"]).splits["train"][0]
    box, encoder = sample.boxes[0], wsl_viz.Encoder(str(BACKBONE), 64)
    click = wsl_viz.Click(sample.path, (box.x0 + box.x1) / 2, (box.y0 + box.y1) / 2)
    return sets["multi"], wsl_viz.save_model(wsl_viz.from_clicks({"blue": [click]}, encoder), "model")


def worded(sets, _):
    return sets["multi"], wsl_viz.save_model(wsl_viz.from_words("red, green, blue, not grey", ENCODER), "model")


def imported(sets, folder):
    torch.manual_seed(0)
    network = timm.create_model("test_resnet", num_classes=3)
    torch.nn.init.normal_(network.fc.weight)
    timm.models.save_for_hf(network, folder / "theirs")
    return sets["single"], wsl_viz.import_model(folder / "theirs", "model", classes=["blue", "green", "red"])


KINDS = {
    "single-label": trained("single"),
    "multi-label": trained("multi"),
    "normal class": with_normal_images("parts", normal_class="good"),
    "one-class": with_normal_images("good"),
    "large scenes": with_normal_images("scenes", normal_class="good", false_alarms=20),
    "several sizes": trained("single", sizes=(64, 96)),
    "pool-first": trained("multi", pool_first=True, epochs=4),
    "tiled": tiled,
    "windows": trained("single", solver="mantra"),
    "corrected": corrected,
    "clicks": clicked,
    "words": worded,
    "imported": imported,
}


@pytest.mark.parametrize("kind", KINDS)
def test_one_answer_everywhere(kind, sets, tmp_path, capsys, monkeypatch):
    data, model = KINDS[kind](sets, tmp_path)
    report = wsl_viz.evaluate(data, model)
    paths, columns = [Path(path) for path in report.paths], [model.label(name) for name in report.classes]
    seen = wsl_viz.explain(paths, model)
    scores, answers = np.stack([one.scores for one in seen]), [one.answer for one in seen]
    assert np.ptp(scores, axis=0).max() > 0.01, "the images must differ, or any path would agree"
    assert all(one.tiled == (kind in ("tiled", "large scenes")) for one in seen)
    close = {"atol": 1e-3 * max(1, np.abs(scores).max()), "rtol": 0}

    np.testing.assert_allclose([model.predict(path).scores for path in paths], scores, **close)
    np.testing.assert_allclose(report.scores, scores[:, columns], **close)
    np.testing.assert_allclose(report.repooled(), scores[:, columns], **close)

    audit = wsl_viz.audit(data, model)
    rows = [[sample.path for sample in audit.images.samples].index(path) for path in paths]
    np.testing.assert_allclose(audit.survey.scores[rows], scores, **close)
    assert [[*audit.survey.names(row), model.no_class][0] for row in rows] == answers

    assert not main(["explain", *map(str, paths), "--model", "model", "--out", str(tmp_path / "out"), "--no-figure"])
    with (tmp_path / "out" / "results.csv").open(encoding="utf-8-sig") as file:
        table = list(csv.DictReader(file))
    for row, one in zip(table, seen, strict=True):
        assert (row["verdict"], float(row["probability"])) == (
            one.answer,
            pytest.approx(one.answer_probability, abs=1e-3),
        )
        written = [float(row[f"{name} probability"]) for name in model.classes]
        np.testing.assert_allclose(written, one.probabilities, atol=1e-3)
        counted = {name for name in model.classes if int(row[f"{name} count"])}
        assert counted <= {model.classes[label] for label in one.present} and (one.answer in counted) == bool(
            one.present
        )
        assert ("unfamiliar" in row) == model.can_tell_unfamiliar

    ranked = in_node(
        "core/scene.js",
        "(one) => [new Scene(one).rank(one.own)].flatMap((all) => [all.byLabel.map((c) => c.score), all.present])",
        [payload.scene(one, 32) for one in seen],
    )
    np.testing.assert_allclose([found for found, _ in ranked], scores, **close)
    assert [present for _, present in ranked] == [one.present for one in seen]

    wsl_viz.export_onnx(model, tmp_path / "model.onnx")
    session, module = onnxruntime.InferenceSession(tmp_path / "model.onnx"), model.to_module()
    (script := tmp_path / "classify.py").write_text(
        re.search(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.S)[1]
    )
    for path, one in list(zip(paths, seen, strict=True))[:3]:
        image = np.asarray(one.photo.pixels)
        for found in (session.run(None, {"image": image}), module(image)):
            np.testing.assert_allclose(found[0], one.scores, atol=0.05)  # it rounds resized pixels in another order
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["classify.py", str(tmp_path / "model.onnx"), str(path)])
        runpy.run_path(str(script))
        assert capsys.readouterr().out.splitlines()[0] == one.answer


@pytest.mark.parametrize("target", ["count", "grade"])
def test_one_number_everywhere(target, tmp_path):
    data = dot_set(tmp_path / "dots")
    model = wsl_viz.train(data, "model", target=target, backbone=str(BACKBONE), sizes=(84,))
    report = wsl_viz.evaluate(data, model)
    seen = wsl_viz.explain([Path(path) for path in report.paths], model)
    estimates = [list(one.estimates["dots"][:3]) for one in seen]
    assert np.ptp(estimates, axis=0).min() > 0
    np.testing.assert_allclose(report.scores, [one.scores for one in seen], atol=1e-3)
    assert report.estimates[:, 0].tolist() == estimates
    sent = [payload.scene(one, 32)["numbers"] for one in seen]
    assert [[one[part][0] for part in ("value", "low", "high")] for one in sent] == estimates

    assert not main(["explain", *report.paths, "--model", "model", "--out", str(tmp_path / "out"), "--no-figure"])
    with (tmp_path / "out" / "results.csv").open(encoding="utf-8-sig") as file:
        assert [[float(row[part]) for part in ("value", "low", "high")] for row in csv.DictReader(file)] == estimates

    wsl_viz.export_onnx(model, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    scene = np.hstack([one.photo.pixels for one in seen[:3]])  # which a counter reads in tiles
    for image in (np.asarray(seen[0].photo.pixels), scene):
        own = wsl_viz.explain(image, model)
        score, *estimate = session.run(["scores", "value", "low", "high"], {"image": image})
        assert score == pytest.approx(own.scores, abs=0.05)
        assert np.ravel(estimate).tolist() == list(own.estimates["dots"][:3])
