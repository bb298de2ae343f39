"""The solver, the choice of pooling, the intervals and the figures, on bags whose numbers are known."""

from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.metrics import cohen_kappa_score

from tests.viewer.node import in_node
from wsl_viz.bag import Bag
from wsl_viz.data.dataset import Dataset, Sample
from wsl_viz.data.groups import Groups
from wsl_viz.masks.points import density_points
from wsl_viz.metrics import matched_within
from wsl_viz.models.terms import Softplus
from wsl_viz.training.folds import Folds
from wsl_viz.training.gauss_newton import STRENGTHS, ridge_path
from wsl_viz.training.objective import Problem
from wsl_viz.training.regression_fit import cross_validate, score_interval, task_for
from wsl_viz.training.settings import TrainSettings


def task_of(kind, labels):
    names = tuple(map(str, range(labels.shape[1])))
    return task_for(Dataset("set", names, True, {}, target=kind, units=("",) * len(names)), labels)


def fitted(kind, bags, labels):
    labels = np.array(labels, np.float32).reshape(len(bags), -1)
    groups = Groups.of([Sample(Path(), ())] * len(bags), [None] * len(bags))
    problem = Problem(bags, labels, task_of(kind, labels))
    return cross_validate(problem, Folds.of(labels, groups), TrainSettings())[0]


def bag(random, things, regions=50, strength=4.0):
    features = random.normal(size=(regions, 6))
    features[:things, 0] += strength
    return Bag.of(torch.tensor(features, dtype=torch.float32))


@pytest.mark.parametrize("images", [5, 30])
def test_the_ridge_path_is_scikit_learns(images):
    random = np.random.default_rng(0)
    rows, wanted = random.normal(size=(images, 8)), random.normal(size=images)
    expected = [Ridge(one, fit_intercept=False).fit(rows, wanted).coef_ for one in STRENGTHS.tolist()]
    np.testing.assert_allclose(ridge_path(torch.tensor(rows), torch.tensor(wanted)).T, expected, atol=1e-5)


def test_a_count_adds_up_over_bags_of_any_size_and_its_interval_covers():
    random = np.random.default_rng(0)
    counts = random.integers(20, size=600)
    bags = [bag(random, count, random.integers(30, 70)) for count in counts]
    result = fitted("count", bags[:200], counts[:200])
    head, task = result.head, result.head.task
    assert head.term(Softplus), "noise in the empty regions cancels in no linear sum"
    scores = torch.stack([head.scores(one) for one in bags[200:]])
    low, high = (end[:, 0].numpy() for end in task.interval(scores))
    assert np.abs(scores[:, 0].numpy() - counts[200:]).mean() < 1.5
    assert 0.85 < ((low <= counts[200:]) & (counts[200:] <= high)).mean() < 0.95
    assert head.scores(Bag.stack(bags[200:210])) == pytest.approx(float(scores[:10].sum()), rel=1e-4)


def test_empty_bags_count_zero_although_a_softplus_is_positive():
    random = np.random.default_rng(0)
    counts = random.integers(30, size=100)
    head = fitted("count", [bag(random, count, 200, 6.0) for count in counts], counts).head
    assert head.term(Softplus)
    assert abs(np.mean([float(head.scores(bag(random, 0, 200))) for _ in range(200)])) < 0.3


def test_a_grade_that_a_few_regions_decide_gets_top_k_pooling():
    random = np.random.default_rng(0)
    grades = random.integers(4, size=120)
    result = fitted("grade", [bag(random, 3, 150, 3.0 * grade) for grade in grades], grades)
    assert result.head.pooling.k_plus == "2%" and result.headline["kappa"] > 90


def test_amounts_may_be_negative_far_from_zero_and_blank():
    random = np.random.default_rng(0)
    things = random.integers(40, size=60)
    labels = np.c_[things / 1000 - 0.02, 5000.0 - things]
    labels[::3, 1] = np.nan
    result = fitted("amount", [bag(random, count) for count in things], labels)
    errors = np.abs(result.scores.numpy() - np.c_[things / 1000 - 0.02, 5000 - things]).mean(axis=0)
    assert errors[0] < 0.002 and errors[1] < 2


def test_kappa_is_scikit_learns():
    random = np.random.default_rng(0)
    truth = random.choice([0, 1, 2, 5], (80, 1)).astype(np.float32)
    task, scores = task_of("grade", truth), (truth + random.normal(size=truth.shape)).astype(np.float32)
    expected = cohen_kappa_score(truth[:, 0], task.values(torch.tensor(scores))[:, 0], weights="quadratic")
    assert task.headline(scores, truth) == ("kappa", pytest.approx(100 * expected))


@pytest.mark.parametrize("deviation", [1, 4])
def test_points_find_blobs_of_any_size_in_python_and_in_the_browser(deviation):
    centres = deviation * np.array([[3.2, 4.1], [7.9, 4.4], [14.3, 9.6], [5.5, 10.2]])
    y, x = np.mgrid[: 14 * deviation, : 18 * deviation] + 0.5
    blobs = [np.exp(-((x - u) ** 2 + (y - v) ** 2) / (2 * deviation**2)) for u, v in centres]
    density = sum(mass * blob / blob.sum() for mass, blob in zip((1.3, 1, 0.9, 0.7), blobs, strict=True))
    points, _ = density_points(density, 4)
    assert matched_within(points * density.shape[::-1], centres, 0.6 * deviation) == 4
    [mirrored] = in_node("numbers/points.js", "(one) => densityPoints(...one)", [[density.ravel(), *density.shape, 9]])
    np.testing.assert_allclose(mirrored, density_points(density, 9)[0])


def test_the_scores_interval_covers_on_few_images_and_is_never_one_point():
    random, labels = np.random.default_rng(0), np.linspace(-5, 5, 8, dtype=np.float32)[:, None]
    task, groups = task_of("amount", labels), np.arange(8)
    assert score_interval(task, labels, labels, groups, "mae") is None
    errors = random.choice([-1, 1], (20, 8, 1)) * random.uniform(0, 2, (20, 8, 1))  # their mean size is 1
    ends = [score_interval(task, np.float32(labels + error), labels, groups, "mae") for error in errors]
    assert np.mean([low <= 1 <= high for low, high in ends]) >= 0.9
