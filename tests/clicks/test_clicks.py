import json

import numpy as np
import pytest
import torch
from PIL import Image

import wsl_viz
from tests.training.tiny import BACKBONE, COLOURS
from wsl_viz import Click, WslVizError
from wsl_viz.cli.main import main
from wsl_viz.limits import MAX_CLICKS

ENCODER = wsl_viz.Encoder(str(BACKBONE), 96, keep_aspect=False)


def picture(**corners):
    """240 x 120 pixels of grey, with a square of 60 for each colour."""
    pixels = np.random.default_rng(0).integers(120, 136, (120, 240, 3), dtype=np.uint8)
    for colour, (x, y) in corners.items():
        pixels[y : y + 60, x : x + 60] = COLOURS[colour]
    return pixels


CLICKED = picture(red=(20, 20), blue=(160, 50))
RED = [Click(CLICKED, 50, 50), Click(CLICKED, 190, 80, shows=False), Click(CLICKED, 120, 15, shows=False)]


def test_a_clicked_class_is_found_in_another_photo_and_not_in_one_without_it():
    model = wsl_viz.from_clicks({"red": RED}, ENCODER)
    found = wsl_viz.explain(picture(red=(160, 40), blue=(20, 10)), model)["red"]
    assert 160 < found.point[0] < 220 and 40 < found.point[1] < 100 and found.probability > 0.7
    without = wsl_viz.explain(picture(blue=(90, 30)), model)
    assert without["red"].probability < 0.2 and not without.segment().mask.any()


def test_a_saved_model_explains_and_masks_from_the_command_line(tmp_path):
    model = wsl_viz.from_clicks({"red": RED, "blue": [Click(CLICKED, 190, 80)]}, ENCODER)
    saved, other = wsl_viz.save_model(model, "squares"), picture(red=(160, 40), blue=(20, 10))
    assert "4 clicks in 1 photo" in (saved.folder / "README.md").read_text()
    Image.fromarray(other).save(tmp_path / "other.png")
    assert not main(["explain", str(tmp_path / "other.png"), "--model", "squares", "--out", str(tmp_path / "out")])
    written = json.loads((tmp_path / "out/other.png/evidence.json").read_text())
    expected = wsl_viz.explain(other, model)
    assert [one["score"] for one in written["classes"]] == pytest.approx(sorted(expected.scores)[::-1], abs=1e-3)
    mask = np.asarray(Image.open(tmp_path / "out/other.png/mask.png"))
    assert [written["mask_labels"][mask[y, x]] for x, y in [(190, 70), (50, 40), (120, 100)]] == [
        "red",
        "blue",
        "background",
    ]


def test_the_later_of_two_clicks_in_one_place_counts():
    corrected = wsl_viz.from_clicks({"red": [Click(CLICKED, 190, 80), *RED]}, ENCODER)
    direct = wsl_viz.from_clicks({"red": RED}, ENCODER)
    torch.testing.assert_close(corrected.heads[0].weight, direct.heads[0].weight, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ({}, "at least one class"),
        ({" ": RED}, "needs a name"),
        ({"red": []}, "'red' needs at least one click"),
        ({"red": RED[1:]}, "'red' needs at least one click"),
        ({"red": [Click(CLICKED, 50, 130)]}, r"\(50, 130\) is outside its 240 × 120 pixels"),
        ({"red": [Click(CLICKED, float("nan"), 1)]}, "is outside"),
        ({"red": [Click("no-such.jpg", 1, 1)]}, "no-such.jpg"),
        ({"red": RED[:1] * (MAX_CLICKS + 1)}, "past the limit"),
    ],
)
def test_clicks_that_cannot_make_a_class_are_refused(classes, message):
    with pytest.raises(WslVizError, match=message):
        wsl_viz.from_clicks(classes, ENCODER)


@pytest.mark.parametrize("wrong", [RED[0], [(CLICKED, 50, 50)]])
def test_what_is_no_list_of_clicks_is_refused(wrong):
    with pytest.raises(WslVizError, match="'red' needs a list of Click"):
        wsl_viz.from_clicks({"red": wrong}, ENCODER)
