from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

import wsl_viz
from tests.training.tiny import BACKBONE, photo
from wsl_viz.bag import Bag
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.grid import Grid
from wsl_viz.models.head import Head
from wsl_viz.models.terms import MutedConcepts, NegativePrompts
from wsl_viz.tasks import MultiClass
from wsl_viz.training import alternation
from wsl_viz.training.fit import fit_heads
from wsl_viz.training.objective import Anchor, FeatureStatistics, Marks, Mute, Objective, Priors, Problem
from wsl_viz.training.settings import TrainSettings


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
    assert head.task.exclusive != several


@pytest.mark.parametrize("no_data", [0, 3])
@pytest.mark.parametrize("preset", ["max", "average", "mantra", "wildcat"])
def test_the_chosen_features_give_the_pooled_score(preset, no_data):
    random = torch.Generator().manual_seed(0)
    head = Head(torch.randn(3, 1, 12, generator=random), torch.randn(3, 1, generator=random), wsl_viz.PRESETS[preset])
    [encoding], _, _ = bags(1)
    if no_data:
        encoding = replace(
            encoding, layout=replace(encoding.grid, valid=np.arange(encoding.grid.regions) % no_data > 0)
        )
    head = head.with_terms(NegativePrompts(torch.randn(2, 12, generator=random), torch.zeros(2), torch.ones(3, 2)))
    blank = replace(head, weight=0 * head.weight, bias=0 * head.bias)
    features, added = alternation.select_features(head.weight[:, 0], blank, encoding)
    linear = (features * head.weight[:, 0]).sum(dim=1)
    torch.testing.assert_close(linear + added + head.offset_gain * head.bias[:, 0], head.scores(encoding))


def test_with_the_regions_fixed_it_is_scikit_learns_logistic_regression(monkeypatch):
    monkeypatch.setattr(alternation, "STEPS", 300)
    encodings, labels, _ = bags(50)  # whose classes differ in size
    problem = Problem(encodings, np.eye(3, dtype=np.int8)[labels], MultiClass(), priors=Priors(0.1, 0))
    statistics, zero = FeatureStatistics.of(encodings), Head(torch.zeros(3, 1, 12), torch.zeros(3, 1))
    pooled = statistics.standardiser(torch.stack([one.regions.mean(dim=0) for one in encodings]))
    head, _ = alternation.solve(Objective(problem, statistics), pooled, 0, zero, statistics.standardiser, 1)
    expected = LogisticRegression(C=10, class_weight="balanced", tol=1e-8).fit(pooled, labels)
    np.testing.assert_allclose(head.weight[:, 0] * statistics.standardiser.scale, expected.coef_, atol=0.1)


def test_both_solvers_reach_the_minimum_of_one_objective():
    """With average pooling it is convex. The formula is written out here, and minimised by PyTorch's L-BFGS."""
    (encodings, labels, _), random = bags(48), torch.Generator().manual_seed(0)
    anchor, muted, marked = (torch.randn(count, 12, generator=random) for count in (3, 2, 4))
    terms = Anchor(anchor, 0.05), Mute(0.3 * muted), Marks(marked, 1, True, torch.zeros(12))
    problem = Problem(encodings, np.eye(3, dtype=np.int8)[labels], MultiClass(), terms, Priors(0.5, 0.01))
    (_, scale), steps = FeatureStatistics.of(encodings)
    means = torch.stack([one.regions.mean(dim=0) for one in encodings])

    def formula(weight, bias):
        return (
            torch.nn.functional.cross_entropy(means @ weight.T + bias, torch.from_numpy(labels))
            + 0.5 / 48 / 2 * (scale * weight).square().sum()
            + 0.01 * (weight @ steps.T).square().sum() / 3
            + 0.05 * (weight - anchor).square().sum()
            + (0.3 * weight @ muted.T).square().sum() / 3
            + 0.25 * (3 - marked @ weight[1] - bias[1]).relu().square().mean()
        )

    layer = torch.zeros(3, 12, requires_grad=True), torch.zeros(3, requires_grad=True)
    optimiser = torch.optim.LBFGS(layer, max_iter=200, line_search_fn="strong_wolfe")
    optimiser.step(lambda: (optimiser.zero_grad(), (value := formula(*layer)).backward(), value)[-1])
    for options in ({}, {"batch_size": 48, "learning_rate": 0.02, "epochs": 120}):
        *_, last = fit_heads(problem, [np.arange(48)], TrainSettings(pooling="average", **options))
        reached = formula(last.heads[0].weight.mean(dim=1), last.heads[0].bias.mean(dim=1))
        assert (reached.item(), last.loss) == pytest.approx((formula(*layer).item(),) * 2, rel=0.01)


def test_a_head_that_leaves_images_out_learns_nothing_from_their_labels():
    (encodings, labels, _), subsets = bags(30), [np.arange(30), np.arange(21)]
    heads = []
    for own in (labels, np.r_[labels[:21], (labels[21:] + 1) % 3]):
        *_, last = fit_heads(Problem(encodings, np.eye(3, dtype=np.int8)[own], MultiClass()), subsets, TrainSettings())
        heads.append(last.heads)
    assert torch.equal(heads[0][1].weight, heads[1][1].weight) and not torch.equal(
        heads[0][0].weight, heads[1][0].weight
    )


def test_bags_without_a_grid_can_be_fitted():
    encodings, labels, _ = bags(60)
    unplaced = [Bag.of(one.regions) for one in encodings]
    head = wsl_viz.fit(unplaced, labels, pooling="max")
    assert [int(head.scores(one).argmax()) for one in unplaced] == labels.tolist()


@pytest.mark.parametrize("options", [{}, {"batch_size": 16, "epochs": 2}], ids=str)
def test_a_warm_start_keeps_muted_concepts_and_learns_nothing_from_them(options):
    encodings, labels, _ = bags(30)
    concepts = torch.stack([torch.zeros(12), torch.eye(12)[11]])[None]  # the second is of regions whose last is over 50
    muted = MutedConcepts(concepts, torch.tensor([[0.0, -50]]), torch.tensor([[0.0, 1]]), torch.zeros(12))
    start, heads = wsl_viz.fit(encodings, labels).with_terms(muted), []
    for shortcut in (0, 9):
        for encoding, label in zip(encodings, labels, strict=True):
            encoding.features[0, 0] = 100 * torch.eye(12)[11] + shortcut * torch.eye(12)[5 + label]
        heads.append(wsl_viz.fit(encodings, labels, start=start, **options))
    assert heads[0].terms == (muted,) and torch.equal(heads[0].weight, heads[1].weight)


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
