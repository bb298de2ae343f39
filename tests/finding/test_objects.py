import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import roc_auc_score

import wsl_viz
from tests.evidence.synthetic import overlap
from tests.finding.synthetic import shown
from wsl_viz import metrics
from wsl_viz.evaluation.report import roc_of
from wsl_viz.masks.objects import candidates
from wsl_viz.masks.outlines import coarse_outline, fine_outline
from wsl_viz.masks.peaks import _fill_holes, find_peaks

ROWS, COLUMNS = np.indices((30, 40))
seeds = st.integers(0, 10**6)


def hill(row, column, width=1.2):
    return (10 * np.exp(-((ROWS - row) ** 2 + (COLUMNS - column) ** 2) / (2 * width**2))).astype(np.float32)


def high(values, side=2):
    peaks = find_peaks(values, side)
    return sorted(divmod(region, 40) for region in peaks.regions[peaks.heights > 2].tolist())


def test_neighbours_that_touch_are_two_peaks_and_a_ridge_is_one():
    pair = hill(10, 10) + hill(10, 14)
    assert ndimage.label(pair > 4)[1] == 1 and high(pair) == [(10, 10), (10, 14)]
    assert len(high(sum(hill(20, column) * (1 + column % 3 / 20) for column in range(5, 35)))) == 1


@given(seeds, st.integers(1, 12), st.integers(1, 12), st.sampled_from([3, 1000]))
def test_hole_filling_equals_reconstruction_by_erosion(seed, rows, columns, levels):
    values = np.random.default_rng(seed).integers(levels, size=(rows, columns)).astype(np.float32)
    expected = values.copy()
    expected[1:-1, 1:-1] = values.max()
    for _ in range(values.size):
        expected = np.maximum(values, ndimage.grey_erosion(expected, 3))
    np.testing.assert_array_equal(_fill_holes(values), expected)


def test_no_peak_is_left_out_however_many_there_are():
    values = np.zeros((690, 690), np.float32)
    values[1::3, 1::3] = 10
    assert (find_peaks(values, 1).heights > 5).sum() == 230**2 > 50_000


def test_a_rim_is_one_object_with_what_it_encloses():
    peaks = find_peaks(10 * (abs(np.hypot(ROWS - 15, COLUMNS - 20) - 8) < 1.5).astype(np.float32), 2)
    assert (peaks.heights > 2).sum() == 1 and peaks.owners[15, 20] == 0 and peaks.hollows[15, 20] > 5


@pytest.mark.parametrize("colour", [(60, 60, 60), (220, 220, 220), (150, 110, 128)])
def test_a_crack_thinner_than_a_region_is_outlined_to_the_pixel(colour):
    pixels, crack = (
        np.random.default_rng(0).integers(122, 134, (112, 112, 3), dtype=np.uint8),
        np.zeros((112, 112), bool),
    )
    crack[25:85, 55:58], everywhere = True, np.ones_like(crack)
    height = np.exp(-((ndimage.distance_transform_edt(~crack) / 16) ** 2))
    blob = coarse_outline(height, everywhere)
    plain = fine_outline(height, height, everywhere, pixels, 14)  # nothing stands out yet
    assert overlap(plain, blob) > 0.7
    pixels[crack] = colour
    assert overlap(fine_outline(height, height, everywhere, pixels, 14), crack) > 0.8 > 0.2 > overlap(blob, crack)


def test_a_threshold_only_filters_the_candidates(faults, detector):
    evidence = wsl_viz.explain(shown(faults, "rust")[3].path, detector)
    every = candidates(evidence)
    assert len(every) >= 3 and sum(one.pixels.astype(int) for one in every).max() == 1
    for threshold in (0.06, every[1].score, 1):
        found, kept = evidence.segment(threshold=threshold), [one for one in every if one.score >= threshold]
        assert [(one.point, one.box) for one in found.objects] == [(one.point, one.box) for one in kept]
        assert (found.mask > 0).sum() == sum(one.area for one in kept)
    assert not evidence.segment(hidden=detector.classes).objects


@given(seeds)
def test_the_roc_agrees_with_scikit_learn_and_with_counting(seed):
    random = np.random.default_rng(seed)
    scores, targets = random.integers(-3, 4, (30, 2)).astype(float), (random.random((30, 2)) < 0.3).astype(int)
    roc, best, shows, weights = roc_of(scores, targets, 1), scores.max(axis=1), targets.any(axis=1), random.random(30)
    assert roc.area == pytest.approx(100 * roc_auc_score(shows, best))
    assert metrics.auroc(best, shows, weights) == pytest.approx(100 * roc_auc_score(shows, best, sample_weight=weights))
    assert roc.point == pytest.approx((100 * len(roc.alarms) / (~shows).sum(), 100 * len(roc.hits) / shows.sum()))
    assert set(roc.misses) == set(np.flatnonzero(shows & (best <= 1))) and (np.diff(best[roc.misses]) >= 0).all()


@given(seeds, st.integers(0, 8), st.integers(0, 8))
def test_each_point_takes_a_box_of_its_own(seed, found, true):
    random = np.random.default_rng(seed)
    points, corners = random.random((found, 2)), random.random((true, 2)) / 2
    inside = np.array([[((box <= one) & (one <= box + 0.5)).all() for box in corners] for one in points], dtype=int)
    inside = inside.reshape(found, true)
    most = inside[linear_sum_assignment(inside, maximize=True)].sum()
    assert metrics.matched_points(points, np.hstack([corners, corners + 0.5])) == most


def test_object_figures():
    figures = metrics.object_figures(np.array([[4, 3, 3], [0, 2, 0]]))
    assert figures == pytest.approx(
        {"object_f1": 200 / 3, "object_precision": 60, "object_recall": 75, "count_error": 1.5}
    )
