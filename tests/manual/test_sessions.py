"""The manual's worked pages run as printed, and print what they show."""

import csv
import shlex

import pytest

import wsl_viz
from tests.manual.runner import follow
from tests.training.tiny import BACKBONE
from wsl_viz.audits.example import ground_concepts
from wsl_viz.data import drawing
from wsl_viz.encoders.networks import NETWORKS

# It tells rust from steel and grass from sand by colour. tools/make_pictures.py checks the real network's numbers.
TINY = f"--backbone {shlex.quote(str(BACKBONE))} --k-plus 3"


@pytest.fixture(autouse=True)
def shared_examples(tmp_path_factory, monkeypatch):
    """Three pages use the beetles, which are drawn on first use."""
    monkeypatch.setattr(drawing, "stored_data_folder", lambda: tmp_path_factory.getbasetemp() / "drawn")


def test_the_readme_runs(tmp_path):
    assert follow("README.md", tmp_path).names["evidence"].answer == "dog"
    assert (tmp_path / "out/dogs.jpg/figure.png").is_file()


def test_explaining_a_photo(tmp_path):
    assert follow("docs/start/photo.md", tmp_path).untrue_lines() == []
    written = {path.name for path in (tmp_path / "out/photos/dogs.jpg").iterdir()}
    assert written == {"evidence.json", "maps.npz", "mask.png", "figure.png", "viewer.html"}


def test_inspecting_parts(tmp_path):
    session = follow("docs/start/parts.md", tmp_path, {"wsl-viz train": f"wsl-viz train {TINY}"})
    assert session.untrue_lines(numbers=False) == []
    assert session.names["evidence"].segment().counts == {"rust": 3}
    with (tmp_path / "out/inspected/results.csv").open(encoding="utf-8-sig") as table:
        assert len(list(csv.DictReader(table))) == 6


def test_counting_seeds(tmp_path):
    tiny = f"wsl-viz train --backbone {shlex.quote(str(BACKBONE))} --size 168"
    session = follow("docs/start/count.md", tmp_path, {"wsl-viz train": tiny})
    assert session.untrue_lines(numbers=False) == []
    assert len(session.names["points"]) == session.names["estimate"].value > 0
    assert (tmp_path / "out/counted/objects.csv").is_file()


def test_marks_repair_a_mask(tmp_path):
    session = follow("docs/start/marks.md", tmp_path, {"wsl-viz train": f"wsl-viz train {TINY}"})
    assert session.untrue_lines(numbers=False) == []
    ious = session.names["ious"]
    assert sum(ious["marked"]) > sum(ious["rough"])


def test_auditing_and_correcting(tmp_path):
    as_its_report_shows = {"!= 4": "in audit.survey.plus.argmax(axis=1)"}
    session = follow("docs/start/audit.md", tmp_path, {"wsl-viz train": f"wsl-viz train {TINY}"} | as_its_report_shows)
    assert session.untrue_lines(numbers=False) == []
    audit, clean = session.names["audit"], session.names["clean"]
    assert audit.survey.figures["val"] >= 90 and audit.survey.figures["test"] <= 30
    assert set(session.names["backgrounds"]) <= set(ground_concepts(audit))
    assert len(wsl_viz.load_model("mended").config.training["corrections"]) == 2
    assert wsl_viz.load_model("clean").config.corrections[1:] == tuple(map(str, clean.corrections))


def test_bringing_a_network(tmp_path):
    session = follow("docs/start/network.md", tmp_path)
    assert session.untrue_lines() == []
    assert session.names["imported"].scores == pytest.approx(session.names["evidence"].scores, abs=0.01)


def test_adding_a_backbone_and_a_pooling(tmp_path, monkeypatch):
    monkeypatch.setitem(NETWORKS, "patches", None)  # so that the page's entry is taken out again
    session = follow("docs/extending.md", tmp_path)
    assert session.untrue_lines() == []
    assert session.names["head"].transfer.weight.grad.any()
