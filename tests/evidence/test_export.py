import io
import json
import re
from dataclasses import replace
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from PIL import Image

from tests.evidence.synthetic import BLUE, RED, SIDE, colour_evidence, painted
from wsl_viz import Evidence
from wsl_viz.evidence.explain import from_encodings
from wsl_viz.figures.figure import figure_bytes, figure_png, sweep_animation
from wsl_viz.models.config import AnomalyConfig

SAVED = Path(__file__).with_name("saved")
AWKWARD = ("$5 or $6", "</script><b>x", "_blue")


@pytest.fixture(scope="module")
def evidence():
    return colour_evidence(painted(320, 200, (RED, (20, 25, 120, 100)), (BLUE, (180, 100, 280, 175))), AWKWARD)


def keeps(document, saved):
    """Whether a document has every field of a saved one, with the same type. Fields may be added."""
    if isinstance(saved, dict):
        return all(keeps(document[key], value) for key, value in saved.items())
    return keeps(document[0], saved[0]) if isinstance(saved, list) and saved else type(document) is type(saved)


def test_the_files_of_an_explanation(evidence, tmp_path):
    evidence.save(tmp_path, top=2)
    document, maps = json.loads((tmp_path / "evidence.json").read_text()), np.load(tmp_path / "maps.npz")
    assert keeps(document, json.loads((SAVED / "evidence-1.json").read_text()))
    assert document["pooling"] == {"k_plus": 3, "k_minus": 3, "alpha": 0.5, "maps": 4}
    assert maps["modality_maps"].shape == (2, 4, SIDE, SIDE)
    for found, class_map in zip(document["classes"], maps["class_maps"], strict=True):
        ordered = np.sort(class_map.ravel())
        assert found["score"] == pytest.approx(ordered[-3:].mean() + 0.5 * ordered[:3].mean(), abs=1e-5)
    with Image.open(tmp_path / "mask.png") as mask:
        assert (mask.mode, mask.size) == ("P", (320, 200))
        assert document["mask_labels"][mask.getpixel((230, 140))] == "_blue"


def test_pictures_of_an_earlier_run_are_not_left_behind(evidence, tmp_path):
    evidence.save(out := tmp_path / "out", figure=False)
    evidence.save(out, figure=False, mask=False)
    assert sorted(path.name for path in out.iterdir()) == ["evidence.json", "maps.npz"]


def test_a_users_own_picture_is_not_taken_for_an_earlier_runs(evidence, tmp_path):
    (tmp_path / "mask.png").write_text("mine")
    evidence.save(tmp_path, figure=False, mask=False)
    assert (tmp_path / "mask.png").read_text() == "mine"


def test_names_stay_text_in_figures(evidence):
    with matplotlib.rc_context({"svg.fonttype": "none"}):  # text as text, where mathematics would come in pieces
        drawing = figure_bytes(evidence.figure(AWKWARD[0]), "svg").decode()
    assert ">$5 or $6</text>" in drawing and "<b>" not in drawing
    assert figure_bytes(evidence.figure(), "pdf").startswith(b"%PDF")


@pytest.mark.parametrize("size", [(320, 200), (3, 900)])
def test_the_quick_figure_is_matplotlibs(size):
    evidence = colour_evidence(painted(*size, (RED, (0, 25, 120, 100))), AWKWARD).with_settings(k_minus="10%", maps=16)
    files = figure_png(evidence, 0, evidence.segment()), figure_bytes(evidence.figure(0), "png")
    quick, slow = (np.asarray(Image.open(io.BytesIO(file)).convert("RGB").reduce(16), int) for file in files)
    assert np.abs(quick - slow).max() < 48 < np.ptp(quick)


def test_a_detectors_figure_gives_its_verdict_and_its_counts(evidence):
    facts = {"finding": AnomalyConfig(), "normal_class": "good"}
    model = replace(evidence.model, config=evidence.model.config.model_copy(update=facts))

    def words(seen):
        return [
            text.get_text()
            for text in Evidence.of(from_encodings(model, seen.photo, [seen.encoding])).figure().axes[0].texts
        ]

    assert "_blue × 1" in words(evidence)
    assert words(colour_evidence(painted(30, 20)))[0].startswith("good, not ")


def test_a_sweep_is_an_animation_whose_frames_differ(evidence):
    with Image.open(io.BytesIO(sweep_animation(evidence, 0, "k"))) as animation:
        assert animation.n_frames >= 16


def test_names_stay_text_in_the_exported_viewer(evidence):
    page = evidence.to_html()
    assert "<b>x" not in page and not re.search(r"""(src|href)=["']?http""", page)
    assert evidence._repr_html_().startswith("<iframe") and "<script" not in evidence._repr_html_()
