"""Files that an earlier version wrote still load. tests/jobs, tests/bags and tests/evidence hold their own."""

import hashlib
import json
import os
import shutil

import numpy as np
import pytest
import torch

import wsl_viz
from tests.finding.synthetic import dotted
from tests.training.tiny import BACKBONE, DESCENT, FORMATS, Notes, photo, train
from wsl_viz.data.dataset import targets
from wsl_viz.data.reading import read_dataset
from wsl_viz.data.splits import training_split
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.report import load_report
from wsl_viz.evaluation.study import load_study
from wsl_viz.exports.web.folder import check_folder


@pytest.mark.parametrize(("name", "scales"), [("model-1", 1), ("model-2", 1), ("model-1-no-prototypes", 2)])
def test_a_model_names_the_right_classes_and_has_modalities(multi, name, scales):
    evidence = wsl_viz.explain(photo(multi, 1), FORMATS / name, maps=3)
    assert len(evidence.model.heads) == scales and (evidence.scores > 0).tolist() == [False, True, True]
    np.testing.assert_allclose(evidence.modality_maps(1).mean(axis=0), evidence.class_maps[1], atol=1e-4)
    assert evidence.segment().found == {2: "green", 3: "red"}
    assert (
        (evidence.postprocessing.segmenter is None)
        == (evidence.postprocessing.prototypes is None)
        == ("no-prototypes" in name)
    )


def first_release_checkpoint(data, workdir):
    """checkpoint-1.pt, under the name that the first release gave it for `train(data, patches=False)`."""
    settings = (
        f'{{"backbone":{json.dumps(str(BACKBONE))},"sizes":[64],"split":null,"validation":true,"pooling":"wildcat",'
        '"k_plus":null,"k_minus":null,"alpha":null,"beta":null,"maps":4,"pool_first":false,"loss":null,"epochs":4,'
        '"learning_rate":0.05,"batch_size":4,"fine_tune":false,"solver":null,"region_scales":[50],"crops":false,'
        '"svm_c":100.0,"patches":false,"description":"","seed":0}'
    )
    samples = [sample for part in training_split(read_dataset(data)) for sample in part]
    content = (settings + "".join(str(sample.path) for sample in samples)).encode() + targets(samples, 3).tobytes()
    (workdir / "checkpoints").mkdir()
    name = f"Training at 64 px {hashlib.sha256(content).hexdigest()[:12]}.pt"
    return shutil.copy(FORMATS / "checkpoint-1.pt", workdir / "checkpoints" / name)


def test_a_checkpoint_is_taken_up_where_it_ended(multi, tmp_path):
    first_release_checkpoint(multi, tmp_path)
    model = train(multi, workdir=tmp_path, progress=(notes := Notes()), patches=False, **DESCENT)
    assert (notes.count("Training"), notes.warnings, model.encoders[0].keep_aspect) == (0, [], False)
    saved = torch.load(FORMATS / "checkpoint-1.pt", weights_only=True)["classifier"]["weight"]
    assert torch.cosine_similarity(model.heads[0].weight.flatten(), saved.flatten(), dim=0) > 0.99999


def test_a_checkpoint_that_is_older_than_its_images_is_not_trusted(multi, tmp_path):
    os.utime(first_release_checkpoint(multi, tmp_path), (0, 0))
    train(multi, workdir=tmp_path, progress=(notes := Notes()), patches=False, **DESCENT)
    assert notes.count("Training") and "may have changed since" in notes.warnings[0]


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


def test_a_model_of_normal_images_gives_the_scores_and_objects_that_it_gave(tmp_path):
    stored = shutil.copytree(FORMATS / "model-2-finder", tmp_path / "stored")
    shutil.copytree(BACKBONE, stored / "backbone")
    plain, marked = (wsl_viz.explain(dotted(224, 224, dots), stored) for dots in ([], [(60, 150), (170, 40)]))
    assert (plain.answer, marked.answer, len(marked.segment().objects)) == ("good", "red", 2)
    np.testing.assert_allclose([*plain.scores, *marked.scores], [-2.224, 2.767], atol=0.02)


def test_a_saved_web_site_may_be_replaced(tmp_path):
    (tmp_path / "index.html").touch()
    with pytest.raises(WslVizError, match="not a wsl-viz site"):
        check_folder(tmp_path)
    shutil.copy(FORMATS / "wsl-viz-site.json", tmp_path)
    check_folder(tmp_path)
