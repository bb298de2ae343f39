"""Each loss against the thesis's formula, written out bag by bag."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wsl_viz.svm.bag_index import BagIndex
from wsl_viz.svm.losses import LabelProportion, LssvmLoss, LsvmLoss, SymilLoss, mantra_multiclass, mantra_ranking

cases = given(st.lists(st.integers(1, 4), min_size=3, max_size=6), st.integers(0, 10_000))


def case(sizes, seed, *rows):
    rng, layout = np.random.default_rng(seed), BagIndex(np.array(sizes))
    signs = np.append([1.0, -1.0], rng.choice([1.0, -1.0], len(sizes) - 2))
    return rng, layout, signs, rng.normal(scale=1.5, size=(*rows, layout.n_instances))


def tight(loss):
    return lambda scores: loss.bound(scores, loss.anchor(scores))


def assert_gradient(risk, scores, rng):
    step = 1e-7 * rng.normal(size=scores.shape)
    difference = (risk(scores + step)[0] - risk(scores - step)[0]) / 2
    assert np.vdot(risk(scores)[1], step) == pytest.approx(difference, abs=1e-12)


def assert_convex_upper_bound(loss, scores, rng):
    anchor = loss.anchor(rng.normal(size=scores.shape))
    value, gradient = loss.bound(scores, anchor)
    assert value >= tight(loss)(scores)[0] - 1e-12
    step = rng.normal(size=scores.shape)
    assert loss.bound(scores + step, anchor)[0] >= value + np.vdot(gradient, step) - 1e-12


@cases
def test_arg_max_and_arg_min_match_a_loop_even_with_ties(sizes, seed):
    _, layout, _, scores = case(sizes, seed, 3)
    bags = layout.split(scores.round().T)
    assert (layout.argmax(scores.round()) - layout.starts).T.tolist() == [bag.argmax(0).tolist() for bag in bags]
    assert (layout.argmin(scores.round()) - layout.starts).T.tolist() == [bag.argmin(0).tolist() for bag in bags]


@cases
def test_symil_is_equation_3_8(sizes, seed):
    rng, layout, signs, scores = case(sizes, seed)
    loss = SymilLoss(layout, signs, np.array([1 / np.mean(signs == y) for y in signs]), lam=0.7)
    bags = list(zip(layout.split(scores), signs, strict=True))
    first = np.mean([max(0, 1 - max(bag)) for bag, y in bags if y > 0])
    second = np.mean([max(0, 1 + min(bag)) for bag, y in bags if y < 0])
    third = np.mean([max(0, 1 - y * (max(bag) + min(bag))) for bag, y in bags])
    assert tight(loss)(scores)[0] == pytest.approx(first + second + 0.7 * third)
    assert_gradient(tight(loss), scores, rng)
    assert_convex_upper_bound(loss, scores, rng)


@cases
def test_label_proportion_is_equation_a_3(sizes, seed):
    rng, layout, signs, scores = case(sizes, seed)
    term = LabelProportion(weight=2, target=0.8, rho=1.5)
    shares = np.array([np.mean(1 / (1 + np.exp(-1.5 * bag))) for bag in layout.split(scores)])
    delta = shares - np.where(signs > 0, 0.8, 0.2)
    assert term(scores, layout, signs)[0] == pytest.approx(2 * np.mean(np.abs(delta) * (signs * delta < 0)))
    assert_gradient(tight(SymilLoss(layout, signs, np.ones(len(sizes)), 1, term)), scores, rng)


@cases
def test_lsvm_is_the_hinge_of_the_max(sizes, seed):
    rng, layout, signs, scores = case(sizes, seed)
    loss = LsvmLoss(layout, signs)
    tops = np.array([max(bag) for bag in layout.split(scores)])
    assert tight(loss)(scores)[0] == pytest.approx(np.maximum(0, 1 - signs * tops).mean())
    assert_gradient(tight(loss), scores, rng)
    assert_convex_upper_bound(loss, scores, rng)


@cases
def test_multiclass_inference_matches_enumeration(sizes, seed):
    rng, layout, _, scores = case(sizes, seed, 3)
    targets = rng.integers(3, size=len(sizes))
    lssvm, mantra = [], []
    for bag, true in zip(layout.split(scores.T), targets, strict=True):
        pairs = product(range(3), range(len(bag)))
        lssvm.append(max((y != true) + bag[h, y] for y, h in pairs) - max(bag[:, true]))
        pooled = [max(bag[:, y]) + min(bag[:, y]) for y in range(3)]
        mantra.append(max((y != true) + pooled[y] for y in range(3)) - pooled[true])
    assert mantra_multiclass(scores, layout, targets)[0] == pytest.approx(np.mean(mantra))
    assert tight(LssvmLoss(layout, targets))(scores)[0] == pytest.approx(np.mean(lssvm))
    assert_gradient(lambda at: mantra_multiclass(at, layout, targets), scores, rng)
    assert_gradient(tight(LssvmLoss(layout, targets)), scores, rng)
    assert_convex_upper_bound(LssvmLoss(layout, targets), scores, rng)


@cases
def test_the_ranking_loss_bounds_one_minus_ap(sizes, seed):
    rng, layout, signs, scores = case(sizes, seed)
    ranked = signs[np.argsort([-max(bag) - min(bag) for bag in layout.split(scores)])] > 0
    precision = np.mean((ranked.cumsum() / np.arange(1, len(sizes) + 1))[ranked])
    assert mantra_ranking(scores, layout, signs > 0)[0] >= 1 - precision - 1e-12
    assert_gradient(lambda at: mantra_ranking(at, layout, signs > 0), scores, rng)
