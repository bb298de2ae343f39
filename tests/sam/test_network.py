import json

import numpy as np
import pytest
import torch
from PIL import Image

from tests.sam.standing_in import tiny_sam
from tests.training.tiny import BACKBONE, FORMATS, photo
from wsl_viz.cli.main import main
from wsl_viz.encoders import sam
from wsl_viz.encoders.network import IMAGENET

MODEL = ["--model", str(FORMATS / "model-1"), "--level", "sam"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_sam(tmp_path_factory.mktemp("sam"))


def test_answers_are_those_of_transformers_own_forward_pass(folder, monkeypatch):
    monkeypatch.setattr(sam, "reduced_dtype", lambda _: torch.float32)
    ours, random = sam.Sam(folder, torch.device("cpu")), np.random.default_rng(0)
    pixels, (point, box) = (
        random.integers(0, 256, (sam.SIDE, sam.SIDE, 3), np.uint8),
        ([0.3, 0.6], [0.1, 0.2, 0.7, 0.9]),
    )
    boxed = sam.Prompt(np.reshape([*box, *point], (3, 2)), (sam.TOP_LEFT, sam.BOTTOM_RIGHT, sam.INSIDE))
    prompts = [boxed, *[sam.Prompt(np.array([point]), (sam.OUTSIDE,))] * 5]
    logits, qualities = ours.ask(ours.embed(Image.fromarray(pixels)), prompts)

    inputs = torch.tensor((pixels / 255 - IMAGENET[0]) / IMAGENET[1]).float().permute(2, 0, 1)[None]
    points, boxes = (torch.tensor(one) * sam.SIDE - 0.5 for one in ([[[point]]], [[box]]))
    for place, label, given in ((0, 1, boxes), (5, 0, None)):
        with torch.no_grad():
            theirs = ours.network(inputs, points, torch.tensor([[[label]]]), given)
        np.testing.assert_allclose(logits[place], theirs.pred_masks[0, 0], atol=1e-4 * np.abs(logits).max())
        np.testing.assert_allclose(qualities[place], theirs.iou_scores[0, 0], atol=1e-5)


def test_explain_label_and_evaluate_take_the_level(folder, multi, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("WSL_VIZ_SAM", str(folder))
    grey = tmp_path / "grey.png"
    Image.open(photo(multi, 0)).convert("L").save(grey)
    assert main(["explain", str(photo(multi, 1)), str(grey), "--out", str(tmp_path / "out"), *MODEL]) == 0
    written = json.loads((tmp_path / "out" / "val01.jpg" / "evidence.json").read_text())["mask"]
    assert written["level"] == "sam" and {one["name"] for one in written["objects"]} == {"green", "red"}

    assert main(["label", str(photo(multi, 1)), "--out", str(tmp_path / "set"), *MODEL]) == 0
    coco = json.loads((tmp_path / "set" / "instances.json").read_text())
    assert coco["info"]["level"] == "sam"
    assert [one["score"] for one in coco["annotations"]] == pytest.approx(
        [one["score"] for one in written["objects"]], abs=1e-3
    )

    capsys.readouterr()
    assert main(["evaluate", str(multi), "--json", *MODEL]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["level"] == "sam" and figures["miou"] == figures["miou_sam"] > 50 and figures["corloc"] > 50


@pytest.mark.parametrize(("name", "words"), [("nobody/sam", "is not on this machine"), (BACKBONE, "is not SAM 2")])
def test_a_missing_or_wrong_sam_is_one_line_and_nothing_is_written(multi, tmp_path, monkeypatch, capsys, name, words):
    monkeypatch.setenv("WSL_VIZ_SAM", str(name))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert main(["label", str(photo(multi, 1)), "--out", str(tmp_path / "set"), *MODEL]) == 1
    error = capsys.readouterr().err
    assert error.count("\n") == 1 and words in error and not (tmp_path / "set").exists()
