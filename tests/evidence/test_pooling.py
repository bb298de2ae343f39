import math
from itertools import combinations

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from wsl_viz import PRESETS, Pooling, WslVizError, pool
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.pooling.settings import count_of

tied_scores = st.lists(st.integers(-3, 3).map(float), min_size=1, max_size=7)


def best_subset_mean(values, k):
    """Eq. 6.3 as it is written: a maximum over every way to choose k regions."""
    k = min(k, len(values))
    return max(sum(chosen) / k for chosen in combinations(values, k)) if k else 0.0


@given(tied_scores, st.integers(0, 9), st.integers(0, 9), st.floats(0, 2))
def test_pooling_equals_the_best_subsets(values, k_plus, k_minus, alpha):
    expected = best_subset_mean(values, k_plus) - alpha * best_subset_mean([-value for value in values], k_minus)
    scores = torch.tensor(values, dtype=torch.float64)
    assert pool(scores, Pooling(k_plus, k_minus, alpha)).item() == pytest.approx(expected)


@given(tied_scores, st.floats(0.01, 20), st.floats(0, 1))
def test_the_smooth_form_equals_its_formula(values, beta, alpha):
    def soft(sharpness):
        return math.log(sum(math.exp(sharpness * value) for value in values) / len(values)) / sharpness

    found = pool(torch.tensor(values, dtype=torch.float64), Pooling(1, 1, alpha, beta)).item()
    assert found == pytest.approx(soft(beta) + alpha * soft(-beta), abs=1e-9)


@pytest.mark.parametrize(("beta", "expected"), [(1e-4, 1 + 0.5 * 1), (1000, 4 + 0.5 * -2)])
def test_the_smooth_form_runs_from_the_mean_to_the_extremes(beta, expected):
    assert pool(torch.tensor([4.0, 1.0, -2.0]), Pooling(1, 1, 0.5, beta)).item() == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("pooling", [*PRESETS.values(), Pooling(5, 6, 0.3), Pooling(50, 50, 1.0), Pooling(0, 2, 1.0)])
def test_gradients_equal_finite_differences(pooling):
    scores = torch.randn(2, 3, 8, dtype=torch.float64, generator=torch.Generator().manual_seed(0), requires_grad=True)
    assert torch.autograd.gradcheck(lambda batch: pool(batch, pooling), scores)


@given(tied_scores, st.integers(1, 9), st.integers(1, 9))
def test_under_ties_the_gradient_is_that_of_one_best_choice(values, k_plus, k_minus):
    scores = torch.tensor(values, dtype=torch.float64, requires_grad=True)
    score = pool(scores, Pooling(k_plus, k_minus, 0.5))
    score.backward()
    assert scores.grad.sum().item() == pytest.approx(1.5)
    assert (scores.grad @ scores).item() == pytest.approx(score.item())


def test_a_batch_is_pooled_row_by_row():
    scores = torch.randn(4, 3, 20, generator=torch.Generator().manual_seed(0))
    rows = [pool(row, PRESETS["wildcat"]) for row in scores.flatten(0, 1)]
    assert torch.allclose(pool(scores, PRESETS["wildcat"]).flatten(), torch.stack(rows))


@pytest.mark.parametrize(("k", "count"), [("20%", 39), ("0.01%", 1), ("0%", 0), ("100%", 196), (500, 196), (3, 3)])
def test_counts_and_shares(k, count):
    assert count_of(k, 196) == count


@pytest.mark.parametrize(
    "bad", [{"k_plus": 0}, {"k_plus": "120%"}, {"k_minus": -1}, {"k_plus": 0.2}, {"alpha": math.nan}, {"beta": 0}]
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(WslVizError, match="must"):
        Adjustment(**bad)
