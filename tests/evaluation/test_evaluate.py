import json
import shutil

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import jaccard_score

import wsl_viz
from tests.training.tiny import FORMATS, OPTIONS, Notes, photo, squares
from wsl_viz.cli.main import main
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation import job, study_job
from wsl_viz.evaluation.report import load_report
from wsl_viz.evaluation.study import PARTS, load_study, variants
from wsl_viz.masks.levels import LEVELS
from wsl_viz.pooling.presets import PRESETS

MODEL = FORMATS / "model-1"


def class_folders(single, folder, names):
    for index, name in enumerate(names):
        (folder / name).mkdir(parents=True)
        shutil.copy(photo(single, index), folder / name)
    return folder


def test_a_report_agrees_with_explaining_each_image(multi, tmp_path):
    wsl_viz.evaluate(multi, MODEL, exact=True).save(tmp_path)
    report, seen = load_report(tmp_path), [wsl_viz.explain(photo(multi, index), MODEL) for index in range(6)]
    np.testing.assert_allclose(report.scores, [one.scores for one in seen], atol=0.02)
    repooled = [one.with_settings(k_plus=10, k_minus=10, alpha=0.2).scores for one in seen]
    np.testing.assert_allclose(report.repooled(10, 0.2), repooled, atol=0.02)

    truth = np.ravel([Image.open(path) for path in sorted((multi / "SegmentationClass").iterdir())])
    for level in LEVELS:
        expected = 100 * jaccard_score(truth, np.ravel([one.segment(level).mask for one in seen[:3]]), average=None)
        assert list(report.ious(level).values()) == pytest.approx(expected, abs=1)
    assert report.figures["miou"] == pytest.approx(expected.mean(), abs=1)
    assert report.figures["map"] == report.figures["localization_map"] == 100
    assert len(report.overlaps) == 9 and report.figures["box_iou"] > 50
    assert report.shown.tolist() == [0, 1, 2] and report.shown_masks.shape[:2] == (3, 1 + len(LEVELS))


def test_json_is_one_object_of_numbers_in_per_cent(multi, single, tmp_path, capsys):
    assert main(["evaluate", str(multi), "--model", str(MODEL), "--split", "val", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert all(50 < figures[name] <= 100 for name in ("map", "localization_map", "miou", "detection_map", "corloc"))
    assert "accuracy" not in figures

    folder = class_folders(single, tmp_path / "set", ["BLUE", "red", "mauve"])
    assert main(["evaluate", str(folder), "--model", str(MODEL), "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["images"] == 2 and not {"map", "localization_map", "miou", "corloc"} & json.loads(out).keys()
    assert 0 <= json.loads(out)["accuracy"] <= 100 and "not scored: mauve" in err


def test_data_of_other_classes_is_refused_in_one_line(single, tmp_path, capsys):
    folder = class_folders(single, tmp_path / "set", ["cat", "dog"])
    assert main(["evaluate", str(folder), "--model", str(MODEL), "--json"]) == 1
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1) and "No class of set (cat, dog)" in err


def test_a_missing_class_a_bad_mask_and_a_small_cache_do_not_stop_it(tmp_path, monkeypatch):
    monkeypatch.setenv("WSL_VIZ_CACHE_GB", "0")
    data = squares(tmp_path / "squares")
    (data / "ImageSets" / "Main" / "val.txt").write_text("val00\nval04")
    (data / "SegmentationClass" / "val00.png").write_bytes(b"cut")
    figures = job.run({"data": str(data), "model": str(MODEL), "split": "val"}, tmp_path, notes := Notes())
    assert figures["accuracy"] == 100 and "miou" not in figures and np.isfinite(list(figures.values())).all()
    assert load_report(tmp_path).warnings == notes.warnings
    assert all(words in " ".join(notes.warnings) for words in ("no AP: red", "Left out a mask"))

    (tmp_path / "report.npz").write_bytes(b"cut")
    with pytest.raises(WslVizError, match="lost or damaged; evaluate again"):
        load_report(tmp_path)


def test_a_study_retrains_each_setting_once_even_when_it_is_resumed(multi, tmp_path):
    class Stopping(Notes):
        def step(self, stage, done, total):
            if stage.startswith("Training head 4 "):
                raise KeyboardInterrupt

    params = {"data": str(multi), "parts": ["ladder", "maps"], "options": OPTIONS | {"epochs": 2}}
    with pytest.raises(KeyboardInterrupt):
        study_job.run(params, tmp_path, Stopping())
    assert [one.title for one in load_study(tmp_path).finished("ladder")] == ["Max", "Top 4", "Max + min"]
    notes = Notes()
    assert study_job.run(params, tmp_path, notes) == {"heads": 16}
    trained = {int(stage.split()[2]) for stage, _ in notes.steps if stage.startswith("Training head")}
    assert trained == set(range(4, 17)) - {11, 13}  # M = 1 and M = 4 are steps of the ladder too
    study = load_study(tmp_path)
    assert len({one.figures["map"] for one in study.finished("ladder")}) > 1
    assert all(one.figures["map_correlation"] > 0.9 for one in study.finished("maps")[1:])


def test_a_sweep_varies_the_setting_that_it_names():
    for part, option in {"k": "k_plus", "alpha": "alpha", "maps": "maps"}.items():
        sweep = list(variants(part, PRESETS["wildcat"], 196))
        assert part in PARTS and len({one.value for one in sweep}) >= 6
        assert all(one.options[option] == one.value for one in sweep)
