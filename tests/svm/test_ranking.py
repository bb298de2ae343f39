from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wsl_viz.svm.losses import most_violated_ranking


def hinge_of(order, scores, positive):
    """1 - AP + Θ(y) - Θ(y*) of one ranking, pair by pair."""
    ranked = positive[list(order)]
    precision = (np.cumsum(ranked) / np.arange(1, len(order) + 1))[ranked].mean()
    swapped = [(p, n) for at, n in enumerate(order) for p in order[at:] if positive[p] and not positive[n]]
    return 1 - precision - 2 * sum(scores[p] - scores[n] for p, n in swapped) / (positive.sum() * (~positive).sum())


@given(st.lists(st.tuples(st.integers(-8, 8), st.booleans()), min_size=2, max_size=6), st.sampled_from([0.02, 0.2]))
def test_the_oracle_matches_the_best_of_all_permutations(examples, scale):
    scores = scale * np.array([score for score, _ in examples])
    positive = np.array([True, False] + [label for _, label in examples[2:]])
    delta, coefficients = most_violated_ranking(scores, positive)
    best = max(hinge_of(order, scores, positive) for order in permutations(range(len(scores))))
    assert delta + coefficients @ scores == pytest.approx(best, abs=1e-12)


def test_equal_scores_put_every_negative_first():
    delta, coefficients = most_violated_ranking(np.zeros(4), np.array([True, False, True, False]))
    assert delta == pytest.approx(1 - (1 / 3 + 2 / 4) / 2)
    assert coefficients.tolist() == [-1, 1, -1, 1]


@pytest.mark.parametrize("label", [True, False])
def test_one_class_alone_has_no_loss(label):
    delta, coefficients = most_violated_ranking(np.arange(3.0), np.full(3, label))
    assert (delta, coefficients.tolist()) == (0, [0, 0, 0])
