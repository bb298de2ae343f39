"""Names that are not UTF-8, from a data set's folders to the model, its report and the labels."""

import json
import sys

import pytest

import wsl_viz
from tests.evidence.synthetic import BLUE, RED, painted
from tests.training.tiny import FLAGS, OPTIONS, Notes
from wsl_viz.cli.main import main
from wsl_viz.evaluation import job as evaluation_job
from wsl_viz.evaluation.report import load_report
from wsl_viz.exports import label_job
from wsl_viz.jobs.store import to_json
from wsl_viz.training import job as training_job

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not UTF-8")


@pytest.fixture
def data(tmp_path):
    for name, colour in {"caf\udce9": RED, "th\udce9": BLUE}.items():
        (folder := tmp_path / "d\udce9s" / name).mkdir(parents=True)
        for index in range(5):
            painted(80, 60, (colour, (5 * index, 9, 50, 50))).save(folder / f"\udce9{index}.png")
    (folder / "cass\udce9.png").write_bytes(b"cut")
    return folder.parent


def test_the_commands(data, tmp_path):
    assert main(["train", str(data), "--name", "odd", *FLAGS]) == 0
    assert wsl_viz.load_model("odd").classes == ("caf\\xe9", "th\\xe9")
    assert main(["evaluate", str(data), "--model", "odd"]) == 0
    for command in (["explain", "--html"], ["label", "--with-images"]):
        assert main([*command, str(data / "caf\udce9"), "--model", "odd", "--out", str(tmp_path / command[0])]) == 0
    assert main(["train", str(data), "--name", "named", "--name-encoding", "cp1252", *FLAGS]) == 0
    assert wsl_viz.load_model("named").classes == ("café", "thé")


def test_the_jobs(data, tmp_path):
    results = [
        training_job.run({"data": str(data), "name": "odd", "options": OPTIONS}, tmp_path, notes := Notes()),
        evaluation_job.run({"data": str(data), "model": "odd", "split": "all"}, tmp_path, notes),
        label_job.run({"images": str(data), "model": "odd", "level": "argmax", "with_images": True}, tmp_path, notes),
    ]
    assert json.loads(to_json([results, notes.warnings]))[0][2]["images"] == 10
    assert sorted(load_report(tmp_path).paths) == sorted(map(str, data.glob("*/\udce9*")))
