import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

import wsl_viz
from tests.training.tiny import BACKBONE, photo
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.grid import Grid
from wsl_viz.models.head import Head
from wsl_viz.training import alternation
from wsl_viz.training.problem import Problem


def bags(count, seed=0, classes=3):
    """Noise on grids of several shapes, in which two regions of each image show its class."""
    random, encodings, places = np.random.default_rng(seed), [], []
    for index in range(count):
        rows, columns = random.integers(4, 9, 2)
        features = random.normal(size=(rows * columns, 12))
        places.append(random.choice(len(features), 2, replace=False))
        features[places[-1], index % classes] += 7
        encodings.append(Encoding(torch.tensor(features).float().view(rows, columns, -1), Grid(rows, columns, 1, 1)))
    return encodings, np.arange(count) % classes, places


@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize("options", [{}, {"pooling": "max"}, {"pooling": "mantra"}, {"pooling": "weldon"}], ids=str)
def test_a_head_finds_the_regions_that_carry_the_label_in_new_images(options, several):
    (encodings, labels, _), (others, truth, places) = bags(90), bags(60, seed=1)
    head = wsl_viz.fit(encodings, np.eye(3, dtype=int)[labels] if several else labels, **options)
    assert np.mean([head.scores(one).argmax() == label for one, label in zip(others, truth, strict=True)]) > 0.95
    peaks = [int(head.maps(one)[label].argmax()) for one, label in zip(others, truth, strict=True)]
    assert np.mean([peak in place for peak, place in zip(peaks, places, strict=True)]) > 0.95
    assert head.multi_label == several


@pytest.mark.parametrize("preset", ["max", "average", "mantra", "wildcat"])
def test_the_chosen_features_give_the_pooled_score(preset):
    random = torch.Generator().manual_seed(0)
    head = Head(torch.randn(3, 1, 12, generator=random), torch.randn(3, 1, generator=random), wsl_viz.PRESETS[preset])
    [encoding], _, _ = bags(1)
    linear = (alternation.chosen_features(head, encoding) * head.weight[:, 0]).sum(dim=1)
    torch.testing.assert_close(linear + head.offset_gain * head.bias[:, 0], head.scores(encoding))


def test_with_the_regions_fixed_it_is_scikit_learns_logistic_regression(monkeypatch):
    monkeypatch.setattr(alternation, "RIDGE", 0.1)
    monkeypatch.setattr(alternation, "STEPS", 300)
    encodings, labels, _ = bags(50)  # whose classes differ in size
    problem = Problem(encodings, np.eye(3, dtype=np.int8)[labels], multi_label=False)
    pooled = torch.stack([one.regions.mean(dim=0) for one in encodings])
    convex = alternation.Convex(problem, wsl_viz.PRESETS["max"], "cross-entropy", alternation.Statistics.of(problem))
    found, _ = convex.solve(pooled, torch.zeros(3, 13), smoothness=0)
    expected = LogisticRegression(C=1 / alternation.RIDGE, class_weight="balanced", tol=1e-8).fit(pooled, labels)
    np.testing.assert_allclose(found[:, :-1], expected.coef_, atol=0.1)


def test_a_rare_class_is_not_given_up():
    random = torch.Generator().manual_seed(0)
    labels = np.arange(600) % 20 == 0
    features = torch.randn(600, 1, 1, 2, generator=random) + 1.2 * torch.from_numpy(labels)[:, None, None, None]
    encodings = [Encoding(one, Grid(1, 1, 1, 1)) for one in features]
    for options in ({}, {"learning_rate": 0.005, "epochs": 3}):
        head = wsl_viz.fit(encodings, labels, **options)
        assert np.mean([head.scores(encodings[index]).argmax() == 1 for index in np.flatnonzero(labels)]) > 0.65


def test_a_warm_start_goes_on_from_the_head_and_keeps_its_pooling():
    encodings, labels, _ = bags(60)
    first = wsl_viz.fit(encodings, labels, pooling="mantra", epochs=12)
    again = wsl_viz.fit(encodings, labels, start=first, epochs=1)
    cold = wsl_viz.fit(encodings, labels, pooling="mantra", epochs=1)
    assert again.pooling == first.pooling
    assert (again.weight - first.weight).norm() < (cold.weight - first.weight).norm()


@pytest.mark.parametrize(
    ("labels", "options", "cause"),
    [
        ([0, 1], {}, "for each of its 3 encodings"),
        (["a", "b", "a"], {}, "classes' numbers"),
        ([1, 1, 1], {}, "nothing to learn"),
        ([[2], [0], [1]], {}, "1 for present"),
        ([0, 1, 0], {"backbone": "resnet18"}, "no option 'backbone'"),
        ([0, 1, 0], {"start": Head(torch.zeros(2, 1, 5), torch.zeros(2, 1))}, "another encoder"),
    ],
)
def test_bad_arguments_get_a_sentence(labels, options, cause):
    with pytest.raises(wsl_viz.WslVizError, match=cause):
        wsl_viz.fit(bags(3)[0], labels, **options)


def test_a_model_lives_in_memory_until_it_is_saved(single, home):
    encoder = wsl_viz.Encoder(str(BACKBONE), 64)
    head = wsl_viz.fit([encoder.encode(photo(single, index)) for index in range(6)], [0, 1, 2] * 2)
    model = wsl_viz.Model.of(encoder, head, ["blue", "green", "red"])
    evidence = wsl_viz.explain(photo(single, 1), model)
    assert evidence.segment().found == {2: "green"} and "green" in evidence.to_html() and not home.exists()
    saved = wsl_viz.save_model(model, "mine")
    np.testing.assert_array_equal(wsl_viz.explain(photo(single, 1), "mine").class_maps, evidence.class_maps)
    assert saved.folder == home / "models" / "mine"
