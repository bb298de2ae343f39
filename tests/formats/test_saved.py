"""Files that an earlier version wrote still load. tests/jobs, tests/bags and tests/evidence hold their own."""

import json
import shutil

import numpy as np
import pytest
import torch

import wsl_viz
from tests.training.tiny import FORMATS, Notes, photo, train
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.report import load_report
from wsl_viz.evaluation.study import load_study


@pytest.mark.parametrize(("name", "scales"), [("model-1", 1), ("model-1-no-prototypes", 2)])
def test_a_model_names_the_right_classes_and_has_modalities(multi, name, scales):
    evidence = wsl_viz.explain(photo(multi, 1), FORMATS / name, maps=3)
    assert len(evidence.model.heads) == scales and (evidence.scores > 0).tolist() == [False, True, True]
    np.testing.assert_allclose(evidence.modality_maps(1).mean(axis=0), evidence.class_maps[1], atol=1e-4)
    assert evidence.segment().found == {2: "green", 3: "red"}
    assert (evidence.head.segmenter is None) == (evidence.head.prototypes is None) == ("no-prototypes" in name)


def test_a_checkpoint_is_taken_up_where_it_ended(multi, tmp_path):
    train(multi, "first", workdir=tmp_path, patches=False)
    [checkpoint] = (tmp_path / "checkpoints").glob("Training*")
    shutil.copy(FORMATS / "checkpoint-1.pt", checkpoint)
    [head] = train(multi, "second", workdir=tmp_path, progress=(notes := Notes()), patches=False).heads
    assert (notes.count("Training"), notes.warnings) == (0, [])
    saved = torch.load(FORMATS / "checkpoint-1.pt", weights_only=True)["classifier"]["weight"]
    assert torch.cosine_similarity(head.weight.flatten(), saved.flatten(), dim=0) > 0.99999


def test_a_report_gives_the_figures_that_were_stored_with_it():
    stored = json.loads((FORMATS / "report-1" / "report.json").read_text())["figures"]
    assert load_report(FORMATS / "report-1").figures == stored


def test_a_study_keeps_its_heads():
    first, second, *_ = load_study(FORMATS / "study-1").finished("ladder")
    assert (first.title, second.title, round(first.figures["map"], 1)) == ("Max", "Top 3", 97.2)


@pytest.mark.parametrize(("name", "load"), [("report", load_report), ("study", load_study)])
def test_a_later_format_is_refused(tmp_path, name, load):
    path = shutil.copytree(FORMATS / f"{name}-1", tmp_path / name) / f"{name}.json"
    path.write_text(path.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(WslVizError, match=r"has format 2|newer"):
        load(path.parent)
