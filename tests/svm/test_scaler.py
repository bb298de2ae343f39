import numpy as np
import pytest
from scipy import sparse

from tests.svm.samples import planted
from wsl_viz.svm import BagScaler


def test_units_make_no_difference_and_the_radius_is_one():
    bags, _ = planted()
    scaled = np.concatenate(BagScaler().fit_transform(bags))
    converted = np.concatenate(BagScaler().fit_transform([bag * [1e6, 1e-6, 1, 3] + 7 for bag in bags]))
    assert converted == pytest.approx(scaled, abs=1e-5)
    assert scaled.var(axis=0).sum() == pytest.approx(1, abs=1e-5)


def test_by_bag_a_large_bag_counts_as_one():
    bags, _ = planted()
    grown = [bags[0].repeat(200, axis=0), *bags[1:]]
    before, after = (BagScaler("bag").fit(some).transform(bags) for some in (bags, grown))
    assert np.concatenate(after) == pytest.approx(np.concatenate(before), abs=1e-5)
    centre = np.mean([bag.mean(axis=0) for bag in after], axis=0)
    assert np.mean([np.square(bag - centre).sum(axis=1).mean() for bag in after]) == pytest.approx(1, abs=1e-5)


def test_outliers_are_drawn_in_and_keep_their_order():
    scaler = BagScaler().fit([np.array([[-1.0], [1.0]])])
    near, far, further = scaler.transform([np.array([[1.0], [50.0], [100.0]])])[0].ravel()
    assert near < far < further < 7 * near


def test_sparse_features_keep_their_zeros_and_proportions():
    bags = [sparse.csr_array([[0.0, 1, 0], [40, 0, 0]]), sparse.csr_array([[0.0, 0, 2]])]
    scaler = BagScaler().fit(bags)
    first = scaler.transform(bags)[0]
    assert first.nnz == 2
    assert first[1, 0] == pytest.approx(40 * first[0, 1])
    assert scaler.transform([bags[0].toarray()])[0] == pytest.approx(first.toarray())
