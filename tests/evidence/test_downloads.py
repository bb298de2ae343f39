"""What Explore's downloads say once a part is switched off or the photo is edited."""

import io
import json

import matplotlib
import numpy as np
import pytest
from PIL import Image

from tests.evidence.synthetic import BLUE, RED, colour_evidence, painted
from wsl_viz.evidence.edits import Erase, Paint, try_edits
from wsl_viz.ui.explore.downloads import DOWNLOADS
from wsl_viz.ui.explore.tab_figures import _contributions
from wsl_viz.viewer.view import View, ViewState

EVIDENCE = colour_evidence(painted(320, 200, (RED, (20, 25, 120, 100)), (BLUE, (180, 100, 280, 175))))


def download(title, view_state):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        return DOWNLOADS[title][1](view_state)


def red_in(document):
    return next(one for one in document["classes"] if one["name"] == "red")


@pytest.mark.parametrize("tab", ["evidence", "modalities", "mask", "compare"])
def test_a_part_that_is_switched_off_is_named(tab):
    view_state, parts = ViewState(EVIDENCE, View.of(EVIDENCE, label=0, off=(2, 0), tab=tab)), EVIDENCE.modality_maps(0)
    document, left = json.loads(download("Evidence (JSON)", view_state)), np.sort((parts[1] + parts[3]).ravel() / 4)
    [change] = document["changes"]
    assert (change["class"], change["modalities"], change["score_before"]) == ("red", [0, 2], EVIDENCE.scores[0])
    assert red_in(document)["score"] == pytest.approx(left[-3:].mean() + 0.5 * left[:3].mean(), abs=1e-5)
    assert "Parts 1, 3 of 4 switched off" in download("Figure (SVG)", view_state).decode()
    np.testing.assert_array_equal(view_state.shown.modality_maps(0), parts * np.array([0, 1, 0, 1])[:, None, None])


def test_an_edited_photo_lists_its_edits():
    edits = Erase(regions=(34, 35)), Paint(points=((0.2, 0.3),), radius=0.5)
    trial = try_edits(EVIDENCE, edits, lambda photo: colour_evidence(photo.pixels), None)
    view_state = ViewState(EVIDENCE, View.of(EVIDENCE, label=0, tab="whatif", edits=edits, hidden=(2,)), trial=trial)
    document = json.loads(download("Evidence (JSON)", view_state))
    edited, hidden = document["changes"]
    assert [one["kind"] for one in edited["edits"]] == ["erase", "paint"] and hidden["classes"] == ["blue"]
    assert red_in(document)["score"] == trial.after.scores[0] < edited["score_before"] == EVIDENCE.scores[0]
    assert edited["text"] in download("Figure (SVG)", view_state).decode()
    assert edited["text"] in Image.open(io.BytesIO(download("Mask (PNG)", view_state))).text["Comment"]


def test_only_altered_evidence_records_changes(tmp_path):
    for name, evidence in {"whole": EVIDENCE, "reduced": EVIDENCE.without_modalities("red", [1])}.items():
        evidence.save(tmp_path / name, figure=False, mask=False)
        assert ("changes" in json.loads((tmp_path / name / "evidence.json").read_text())) == (name == "reduced")


def test_the_regions_contributions_add_up_to_the_score():
    assert _contributions(EVIDENCE, 0).sum() == pytest.approx(EVIDENCE.scores[0], abs=1e-5)
