import numpy as np
import torch
from PIL import Image
from sklearn.linear_model import Ridge

import wsl_viz
from tests.evidence.synthetic import overlap
from tests.training.tiny import photo, train
from wsl_viz.training.segmenter import RIDGE, Examples, regression


def test_the_segmenter_learns_outlines_from_labels_alone(multi):
    model = train(multi, sizes=(128,), keep_aspect=False, patches=False)
    evidence = wsl_viz.explain(photo(multi, 1), model)
    truth = Image.open(multi / "SegmentationClass" / "val01.png")
    coarse = np.asarray(truth.resize(evidence.grid.shape[::-1], Image.Resampling.NEAREST)).ravel()
    votes = evidence.postprocessing.segmenter(evidence.features.flatten(0, 1), [0, 1, 2])
    assert np.mean(votes.argmax(dim=0).numpy() == coarse) > 0.9 > np.mean(coarse == 0)
    for value in (2, 3):
        assert overlap(evidence.segment().mask == value, np.asarray(truth) == value) > 0.85


def test_a_window_model_has_no_segmenter(single):
    assert train(single, solver="mantra", patches=False).postprocessing[0].segmenter is None


def test_the_regression_is_scikit_learns_with_a_small_class_counted_up():
    features, labels = (
        np.random.default_rng(0).normal(size=(500, 6)).astype(np.float16),
        np.repeat([0, 1, 2], [300, 175, 25]),
    )
    inputs = torch.from_numpy(np.pad(features, ((0, 0), (0, 1)), constant_values=1))
    found = regression(Examples(inputs, torch.from_numpy(labels), torch.ones(500)), 3)
    features, weights = features.astype(float), np.where(labels == 2, (100 / 25) ** 0.5, 1)
    oracle = Ridge(RIDGE * (weights @ features**2).mean()).fit(features, np.eye(3)[labels], weights)
    np.testing.assert_allclose(found, np.c_[oracle.coef_, oracle.intercept_], atol=1e-4)
