"""A saved model of each kind that format 3 added gives what it gave when it was saved."""

import shutil

import numpy as np
import pytest

import wsl_viz
from tests.image_bags.synthetic import burst
from tests.numbers.synthetic import dotted
from tests.slides.synthetic import patches, write_h5
from tests.training.tiny import BACKBONE, FORMATS, photo


def saved(kind, folder):
    stored = shutil.copytree(FORMATS / f"model-3-{kind}", folder / kind)
    shutil.copytree(BACKBONE, stored / "backbone")
    return wsl_viz.load_model(stored)


def test_marks_and_a_shared_foreground(single, tmp_path):
    model = saved("marks", tmp_path)
    evidence = wsl_viz.explain(photo(single, 1), model)
    np.testing.assert_allclose(evidence.scores, [-0.299, 3.688, -0.650], atol=0.02)
    assert evidence.postprocessing.foreground and evidence.postprocessing.marks and len(model.marks.images) == 18
    assert np.count_nonzero(evidence.segment().mask) == pytest.approx(2490, rel=0.05)


@pytest.mark.parametrize(("kind", "score"), [("count", 4.242), ("grade", 4.107)])
def test_a_number(kind, score, tmp_path):
    evidence = wsl_viz.explain(dotted(4, 100)[0], saved(kind, tmp_path))
    assert evidence.scores == pytest.approx([score], abs=0.02) and evidence.estimates["dots"][:3] == (4, 4, 4)


def test_bags_of_images(tmp_path):
    model = saved("bags", tmp_path)
    assert (model.config.bag_by, model.config.normal_class) == ("folder", "empty")
    np.testing.assert_allclose(wsl_viz.explain(burst("red", 7)[3], model).scores, [-1.038, 4.049], atol=0.02)


def test_feature_files(tmp_path):
    evidence = wsl_viz.explain(write_h5(tmp_path / "slide.h5", *patches(True, 99)), FORMATS / "model-3-features")
    assert evidence.answer == "tumour" and evidence.scores == pytest.approx([2.761, 6.173], abs=0.02)
