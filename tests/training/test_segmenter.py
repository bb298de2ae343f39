import numpy as np
from PIL import Image

import wsl_viz
from tests.evidence.making import overlap
from tests.training.tiny import photo, train


def test_the_segmenter_learns_outlines_from_labels_alone(multi):
    model = train(multi, sizes=(128,), keep_aspect=False, patches=False)
    evidence = wsl_viz.explain(photo(multi, 1), model)
    truth = Image.open(multi / "SegmentationClass" / "val01.png")
    coarse = np.asarray(truth.resize(evidence.grid.shape[::-1], Image.Resampling.NEAREST)).ravel()
    votes = evidence.head.votes(evidence.features.flatten(0, 1), [0, 1, 2])
    assert np.mean(votes.argmax(dim=0).numpy() == coarse) > 0.9 > np.mean(coarse == 0)
    for value in (2, 3):
        assert overlap(evidence.segment().mask == value, np.asarray(truth) == value) > 0.85


def test_a_window_model_has_no_segmenter(single):
    assert train(single, solver="mantra", patches=False).heads[0].segmenter is None
