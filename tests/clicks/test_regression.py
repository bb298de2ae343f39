"""On made-up features, where each kind of thing is a direction with noise."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from wsl_viz.clicks.regression import SETTINGS, ClickedRegions, NegativeRegions, clicked_head, regress
from wsl_viz.clicks.suggestion import suggest
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.grid import Grid

SIDE, WIDTH = 12, 24
AXES = torch.eye(WIDTH)
THING, LOOKALIKE, GROUND = AXES[0], 0.8 * AXES[0] + 0.6 * AXES[1], AXES[2]
MIDDLE, CORNER = 5 * SIDE + 5, 0


def photo(square=None, ground=GROUND, seed=0, scale=1.0):
    features = ground.repeat(SIDE, SIDE, 1)
    if square is not None:
        features[3:8, 3:8] = square
    noise = 0.03 * torch.randn(features.shape, generator=torch.Generator().manual_seed(seed))
    return Encoding(scale * (features + noise), Grid(SIDE, SIDE, 100, 100))


def negatives(*more, scale=1.0):
    return NegativeRegions.of([*(photo(ground=AXES[axis], seed=axis, scale=scale) for axis in range(3, 9)), *more])


def class_map(marks, encoding, behind=None):
    return clicked_head([marks], behind or negatives()).maps(encoding)[0]


@given(st.integers(0, 10_000), st.integers(1, 4), st.integers(0, 4))
def test_the_regression_is_weighted_least_squares(seed, ons, offs):
    random = np.random.default_rng(seed)
    rows = np.c_[random.normal(size=(30 + ons + offs, 5)), np.ones(30 + ons + offs)]
    targets = np.r_[random.random(30), np.ones(ons), np.zeros(offs)]
    roots = np.sqrt(np.r_[np.full(30, 0.05), np.full(ons, 2 / ons), np.full(offs, SETTINGS.off / max(1, offs))])
    stacked = np.vstack([rows * roots[:, None], np.sqrt(0.3) * np.eye(5, 6)])
    expected = np.linalg.lstsq(stacked, np.r_[targets * roots, np.zeros(5)])[0]
    known, on, off = torch.tensor(rows).float().split([30, ons, offs])
    lenient = replace(SETTINGS, margin=-np.inf, lone_click_gain=0)
    moments = 0.05 * torch.tensor(targets[:30]).float() @ known
    found = regress(0.05 * known.T @ known, moments, on, off, 2, 0.3, lenient)
    np.testing.assert_allclose(found, expected / (on.numpy() @ expected).mean(), atol=2e-3)


def test_one_click_spreads_over_its_object_and_no_further():
    expected = torch.zeros(SIDE, SIDE, dtype=torch.bool)
    expected[3:8, 3:8] = True
    assert torch.equal(class_map([ClickedRegions(photo(THING), [MIDDLE])], photo(THING, seed=1)) > 0, expected)


def test_one_click_among_many_rules_out_a_lookalike():
    thing, other = photo(THING), photo(LOOKALIKE, seed=1)
    marks = [ClickedRegions(thing, [MIDDLE], range(2 * SIDE))]
    assert class_map(marks, other).flatten()[MIDDLE] > 0
    marks.append(ClickedRegions(other, off=[MIDDLE]))
    assert class_map(marks, other).flatten()[MIDDLE] < 0 < class_map(marks, thing).flatten()[MIDDLE]


def test_a_class_that_fills_one_of_the_ordinary_photos_is_still_learned():
    marks, other = [ClickedRegions(photo(THING), [MIDDLE], [CORNER])], photo(THING, seed=1)
    with_it = class_map(marks, other, negatives(photo(ground=THING, seed=2)))
    torch.testing.assert_close(with_it, class_map(marks, other), atol=0.5, rtol=0)


@pytest.mark.parametrize("scale", [0.01, 300])
def test_the_length_of_a_backbones_features_does_not_matter(scale):
    plain, scaled = photo(THING), photo(THING, scale=scale)
    found = class_map([ClickedRegions(scaled, [MIDDLE])], scaled, negatives(scale=scale))
    torch.testing.assert_close(found, class_map([ClickedRegions(plain, [MIDDLE])], plain), atol=1e-2, rtol=0)


def test_the_suggestion_is_a_doubtful_thing_unlike_the_clicks():
    doubtful = 0.5 * THING + 0.85 * AXES[1]
    photos = [
        ClickedRegions(photo(THING), [MIDDLE], [CORNER]),
        *(ClickedRegions(photo(one, seed=1)) for one in (THING, doubtful, None)),
    ]
    index, region = suggest(photos, [class_map(photos[:1], one.encoding).numpy() for one in photos])
    assert index == 2 and all(3 <= place < 8 for place in divmod(region, SIDE))


def test_nothing_is_suggested_once_every_region_is_clicked():
    marks = ClickedRegions(photo(THING), [MIDDLE], [region for region in range(SIDE**2) if region != MIDDLE])
    assert suggest([marks], [np.zeros((SIDE, SIDE), np.float32)]) is None
