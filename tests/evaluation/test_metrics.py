import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import accuracy_score, average_precision_score, jaccard_score

from wsl_viz import metrics
from wsl_viz.tasks import MultiClass, MultiLabel


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_ap_matches_scikit_learn_with_ties_and_images_left_out(random):
    targets = random.integers(-1, 2, (200, 4))
    targets[:, 3] = 0
    scores = (targets + random.normal(size=targets.shape)).round(1)
    known = targets >= 0
    expected = {c: 100 * average_precision_score(targets[known[:, c], c], scores[known[:, c], c]) for c in range(3)}
    assert metrics.average_precisions(scores, targets) == pytest.approx(expected)
    assert MultiLabel().headline(scores, targets) == ("map", pytest.approx(np.mean(list(expected.values()))))


def test_accuracy_matches_scikit_learn(random):
    labels, scores = random.integers(0, 4, 100), random.normal(size=(100, 4))
    expected = 100 * accuracy_score(labels, scores.argmax(axis=1))
    assert MultiClass().headline(scores, np.eye(4)[labels]) == ("accuracy", pytest.approx(expected))


def test_a_peak_that_misses_is_a_false_positive_and_is_still_owed():
    scores, targets, hits = np.array([[3.0], [2], [1]]), np.array([[1], [1], [0]]), np.array([[False], [True], [True]])
    assert metrics.mean_average_precision(scores, targets, hits) == 25


@pytest.mark.parametrize(("point", "hit"), [((82, 150), True), ((81, 150), False), ((150, 219), False), ((5, 5), True)])
def test_a_point_hits_within_18_px_of_any_box(point, hit):
    assert metrics.point_hits(np.array(point), np.array([[100, 100, 200, 200], [0, 0, 10, 10]])) == hit


def test_a_box_is_scored_against_the_true_box_that_suits_it_best():
    boxes = np.array([[5.0, 0, 15, 10], [0, 0, 100, 100], [50, 50, 60, 60]])
    assert metrics.box_overlaps(np.array([0.0, 0, 10, 10]), boxes) == pytest.approx((1 / 3, 1))


def test_iou_matches_scikit_learn_over_all_pixels_that_are_not_void(random):
    predicted, truth = random.integers(0, 3, (2, 20, 20)), random.integers(-1, 3, (2, 20, 20))
    counts = sum(metrics.pixel_counts(*pair, labels=4) for pair in zip(predicted, truth, strict=True))
    expected = 100 * jaccard_score(truth[truth >= 0], predicted[truth >= 0], average=None)
    assert metrics.intersections_over_unions(counts) == pytest.approx(dict(enumerate(expected)))


def test_calibration_error_matches_scikit_learns_curve(random):
    probabilities = random.random(1000)
    truth = random.random(1000) < probabilities**2
    happened, stated = calibration_curve(truth, probabilities, n_bins=10)
    expected = np.average(abs(happened - stated), weights=np.histogram(probabilities, 10, (0, 1))[0])
    assert metrics.calibration_error(probabilities, truth) == pytest.approx(100 * expected)
