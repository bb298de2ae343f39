"""A first model early in a run, which the user can keep."""

import pytest

import wsl_viz
from tests.finding.synthetic import folders
from tests.training.test_faults import Fated
from tests.training.tiny import FLAGS, OPTIONS, Notes, train
from wsl_viz.cli.main import main
from wsl_viz.cli.terminal import TerminalProgress
from wsl_viz.training import job


@pytest.fixture
def data(tmp_path):
    return folders(tmp_path / "set", {"red": 24, "blue": 24}, size=64, side=24)


def interrupt():
    raise KeyboardInterrupt


def test_a_first_model_comes_from_a_sample_whose_features_the_run_then_uses(data):
    notes, drafts = Notes(), []
    model = train(data, progress=notes, on_draft=lambda draft: drafts.append((draft, notes.count("Extracting"))))
    (first, encoded), (second, _) = drafts
    assert (encoded, notes.count("Extracting")) == (16, 48) and "only 16 of 48 images" in first.config.cautions[0]
    assert wsl_viz.evaluate(data, first).figures["accuracy"] == 100
    assert second.heads[0].weight.equal(model.heads[0].weight)


def test_a_stopped_job_leaves_a_model_and_its_maps(data, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        job.run({"data": str(data), "name": "m", "options": OPTIONS}, tmp_path, Fated("Extracting", 20, interrupt))
    assert wsl_viz.explain(data / "red" / "00.bmp", tmp_path / job.DRAFT).answer == "red"
    assert (tmp_path / "previews" / "0000.webp").is_file()


def test_ctrl_c_keeps_the_model_so_far_and_replaces_nothing(data, single, monkeypatch, capsys):
    earlier = train(single, "mine", patches=False)
    monkeypatch.setattr(TerminalProgress, "step", Fated("Extracting", 20, interrupt).step)
    assert main(["train", str(data), "--name", "mine", "--overwrite", *FLAGS]) == 130
    assert "mine-draft" in capsys.readouterr().out and wsl_viz.load_model("mine").config == earlier.config
    assert wsl_viz.explain(data / "blue" / "00.bmp", "mine-draft").answer == "blue"
