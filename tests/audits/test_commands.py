import csv
import json
import shutil

import numpy as np
import pytest

import wsl_viz
from tests.audits.planted import on_mark, train
from tests.training.tiny import BACKBONE, FORMATS
from wsl_viz.cli.main import main


def audited(data, out, *options):
    assert main(["audit", str(data), "--model", "plain", "--out", str(out), *options]) == 0
    return json.loads((out / "audit.json").read_text())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_script_finds_the_mark_in_audit_json_and_muting_it_holds_on_new_photos(planted, tmp_path):
    plain = train(planted)
    before = contents(planted) | contents(plain.folder)
    assert wsl_viz.evaluate(planted, plain, split="test").figures["accuracy"] <= 20
    facts = audited(planted, tmp_path / "out")
    marks = [
        str(concept["id"])
        for concept in facts["concepts"]
        if np.mean([on_mark(planted / one["file"], one["box"]) for one in concept["regions"]]) > 0.5
    ]
    without_test = shutil.copytree(planted, tmp_path / "marks", ignore=shutil.ignore_patterns("test"))
    assert main(["correct", str(without_test), "--model", "plain", "--mute", *marks, "--name", "mended"]) == 0

    assert wsl_viz.evaluate(planted, "mended", split="test").figures["accuracy"] >= 90
    assert contents(planted) | contents(plain.folder) == before
    mended = wsl_viz.load_model("mended")
    assert f"Concept {marks[0]} is ignored." in (mended.folder / "README.md").read_text()
    assert mended.config.scored_on.endswith("cross-validated") and mended.config.interval

    photo = planted / "test" / "cold" / "0.png"
    evidence = wsl_viz.explain(photo, "mended")
    boxes = evidence.grid.boxes(np.arange(evidence.grid.regions))
    assert evidence.set_aside.ravel().tolist() == [on_mark(photo, box) for box in boxes]
    ordered, (k_plus, k_minus) = np.sort(evidence.class_maps[0].ravel()), evidence.counts
    expected = ordered[-k_plus:].mean() + evidence.pooling.alpha * ordered[:k_minus].mean()
    assert evidence["cold"].score == pytest.approx(expected, abs=1e-5)
    assert np.ptp(evidence.class_maps[0][evidence.set_aside]) < 1e-5


def test_the_files_cover_the_split_and_are_the_same_each_time(planted, tmp_path):
    train(planted)
    train(planted, "other", k_plus=1)
    facts = audited(planted, tmp_path / "first", "--against", "other")
    assert audited(planted, tmp_path / "second") == facts
    files = sorted(path.relative_to(planted).as_posix() for path in (planted / "train").rglob("*.png"))
    assert sorted(one["file"] for one in facts["suspects"]) == files
    assert all(0 < len(concept["regions"]) <= 50 for concept in facts["concepts"])
    rows = list(csv.DictReader((tmp_path / "first" / "images.csv").read_text().splitlines()))
    assert sorted(row["file"] for row in rows) == files
    for prefix, model in (("", "plain"), ("other_", "other")):
        [best] = wsl_viz.explain(planted / rows[0]["file"], model).best(1)
        assert rows[0][f"{prefix}answer"] == best.name
        assert float(rows[0][f"{prefix}probability"]) == pytest.approx(best.probability, abs=0.02)
    assert {one["file"][:5] for one in audited(planted, tmp_path / "test", "--split", "test")["suspects"]} == {"test/"}


def test_a_set_with_no_split_is_audited_whole_and_scored_on_what_training_held_out(planted, tmp_path):
    train(planted / "train")
    facts = audited(planted / "train", tmp_path / "out")
    assert len(facts["suspects"]) == 24
    assert set(facts["figures"]) == {"train", "held-out"}


def test_a_bad_correction_is_one_line_and_stores_nothing(planted, home, capsys):
    train(planted)
    for cause, options in {
        "no concept 99": ["--mute", "99", "--name", "new"],
        "no concept 0": ["--mute", "0", "--name", "new"],
        "already exists": ["--mute", "1", "--name", "plain"],
        "no split 'spare'": ["--mute", "1", "--name", "new", "--split", "spare"],
    }.items():
        assert main(["correct", str(planted), "--model", "plain", *options]) == 1
        assert cause in capsys.readouterr().err.splitlines()[-1]
    assert [folder.name for folder in (home / "models").iterdir()] == ["plain"]


def test_the_first_format_of_audit_json_and_of_a_corrected_model_still_hold(planted, tmp_path):
    def fields(facts):
        return {*facts, *(f"{part}.{name}" for part in ("concepts", "suspects") for name in facts[part][0])}

    train(planted)
    assert fields(json.loads((FORMATS / "audit-1.json").read_text())) <= fields(audited(planted, tmp_path))
    stored = shutil.copytree(FORMATS / "model-2-corrected", tmp_path / "stored")
    shutil.copytree(BACKBONE, stored / "backbone")
    evidence = wsl_viz.explain(planted / "test" / "cold" / "0.png", stored)
    assert (evidence.answer, evidence.set_aside.sum()) == ("cold", 4)
