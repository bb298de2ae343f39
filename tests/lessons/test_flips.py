from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.evidence.synthetic import SIDE, colour_evidence, painted
from wsl_viz.lessons.material import clearest_flip, flip_at


def with_tails(*tails):
    """Three classes, each flat but for one best and one worst region."""
    maps = np.zeros((3, SIDE, SIDE), dtype=np.float32)
    maps[:, 0, :2] = tails
    evidence = colour_evidence(painted(32, 32))
    return replace(evidence, prediction=replace(evidence.prediction, maps=torch.from_numpy(maps)))


def test_the_flip_is_where_the_two_scores_meet():
    flip = flip_at(with_tails((1, -9), (6, -8), (5, -4)), 1)
    assert (flip.before, flip.after, flip.alpha, flip.direct) == (1, 2, pytest.approx(0.25), True)


def test_a_third_class_that_leads_in_between_is_noticed():
    flip = flip_at(with_tails((10, -10), (9, -6), (6, -2)), 1)
    assert (flip.before, flip.after, flip.direct) == (0, 2, False)


def test_a_leader_with_the_mildest_worst_region_is_never_overtaken():
    assert clearest_flip(with_tails((6, -1), (5, -4), (1, -9))) is None
