import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from tests.svm.samples import planted
from wsl_viz.errors import WslVizError
from wsl_viz.svm import LSSVM, LSVM, MANTRA, BagScaler, InstanceSVM, SingleClassWarning, SyMIL, WitnessSVM
from wsl_viz.svm.spaces import MAX_KERNEL_INSTANCES

KERNELLED = [SyMIL(), MANTRA(), MANTRA(loss="ap"), LSVM(), LSSVM(), InstanceSVM(), WitnessSVM()]
LINEAR = [*KERNELLED, SyMIL(solver="primal"), SyMIL(instance_constraints=False), SyMIL(proportion_weight=1)]
ALL = LINEAR + [clone(model).set_params(kernel=kernel) for model in KERNELLED for kernel in ("rbf", "multi-rbf")]


@pytest.mark.parametrize("model", ALL, ids=repr)
@pytest.mark.parametrize("names", [["no", "yes"], [0.5, -7.0, 3.0]])
def test_every_model_learns_any_labels_despite_repeats_and_a_constant_feature(model, names):
    def awkward(seed):
        bags, targets = planted(45, len(names), seed=seed)
        return [np.column_stack([bag, np.ones(len(bag))]).repeat(2, axis=0) for bag in bags], np.array(names)[targets]

    fitted, (bags, labels) = clone(model).fit(*awkward(0)), awkward(1)
    assert np.mean(fitted.predict(bags) == labels) > 0.9
    assert fitted.decision_function(bags).shape == ((45,) if len(names) == 2 else (45, 3))


@pytest.mark.parametrize("model", [SyMIL(), MANTRA(), LSVM(), LSSVM()], ids=repr)
def test_inference_matches_enumeration(model):
    bags, targets = planted(30, 3)
    fitted = clone(model).fit([bag + 5 for bag in bags], targets)
    (top, low), decisions = fitted.extreme_instances(bags), fitted.decision_function(bags)
    for index, (bag, reported) in enumerate(zip(bags, fitted.instance_scores(bags), strict=True)):
        scores = bag @ fitted.coef_.T + fitted.intercept_
        assert reported == pytest.approx(scores)
        assert (top[index].tolist(), low[index].tolist()) == (scores.argmax(0).tolist(), scores.argmin(0).tolist())
        assert decisions[index] == pytest.approx(scores.max(0) + isinstance(model, SyMIL | MANTRA) * scores.min(0))


@pytest.mark.parametrize(
    "model",
    [SyMIL(), SyMIL(solver="primal"), SyMIL(kernel="rbf"), SyMIL(kernel="multi-rbf"), MANTRA(), WitnessSVM()],
    ids=repr,
)
def test_sparse_bags_give_the_model_of_dense_ones(model):
    bags, targets = planted()
    bags = [bag * (abs(bag) > 0.4) for bag in bags]
    compressed = [sparse.csr_matrix(bag) for bag in bags]
    dense = clone(model).fit(bags, targets).decision_function(bags)
    assert clone(model).fit(compressed, targets).decision_function(compressed) == pytest.approx(dense, abs=0.05)


def test_text_sized_bags_stay_sparse():
    rng, targets = np.random.default_rng(0), np.arange(40) % 2
    words = [np.append(rng.integers(2, 60_000, 11), target) for target in targets]
    bags = [sparse.csr_array((np.ones(12), used, [0, 4, 8, 12]), shape=(3, 60_000)) for used in words]
    pipeline = make_pipeline(BagScaler(), SyMIL()).fit(bags[:30], targets[:30])
    assert all(map(sparse.issparse, pipeline[0].transform(bags)))
    assert pipeline.score(bags[30:], targets[30:]) == 1


def test_a_float32_array_of_bags_is_a_list_of_them():
    bags = np.random.default_rng(0).normal(size=(40, 64, 256)).astype(np.float32)
    targets = np.arange(40) % 4
    bags[np.arange(40), :, targets] += 2
    as_list = MANTRA(1).fit(list(bags.astype(float)), targets)
    assert MANTRA(1).fit(bags, targets).coef_ == pytest.approx(as_list.coef_, abs=0.01)


def test_a_pipeline_can_be_searched():
    bags, targets = planted(shift=3)
    bags = [bag * [1e4, 1e-3, 1, 1] + 1e5 for bag in bags]
    search = GridSearchCV(make_pipeline(BagScaler(), SyMIL()), {"symil__C": [10, 100]}, cv=2).fit(bags, targets)
    assert search.best_score_ > 0.9


def test_symil_is_symmetric_in_its_classes():
    bags, targets = planted(shift=1.5)
    assert SyMIL().fit(bags, 1 - targets).coef_ == pytest.approx(-SyMIL().fit(bags, targets).coef_)


@pytest.mark.filterwarnings("ignore::wsl_viz.svm.SingleClassWarning")
def test_only_the_rbf_separates_rings():
    rng, targets = np.random.default_rng(0), np.arange(60) % 2
    angles = rng.uniform(0, 2 * np.pi, (60, 2))
    bags = np.stack([np.cos(angles), np.sin(angles)], axis=-1) * (1 + 2 * targets[:, None, None])
    scores = [SyMIL(kernel=k).fit(bags[:40], targets[:40]).score(bags[40:], targets[40:]) for k in ("linear", "rbf")]
    assert scores[0] < 0.8 < scores[1]


def test_the_first_rounds_share_mixes_two_models():
    bags, targets = planted(shift=1.5)
    plain, mixed = (SyMIL(first_round_share=share).fit(bags, targets) for share in (0, 0.25))
    first = plain.path_[0][0][0]
    assert first != pytest.approx(plain.coef_[0], abs=0.01)
    assert mixed.coef_[0] == pytest.approx(0.25 * first + 0.75 * plain.coef_[0])


def test_a_refitted_intercept_puts_even_odds_at_zero():
    bags, targets = planted(80, 4, shift=1)
    plain, refitted = (SyMIL(refit_intercept=refit).fit(bags, targets == 0) for refit in (False, True))

    def chance_at_zero(model):
        odds = LogisticRegression(C=10).fit(model.decision_function(bags)[:, None], targets == 0)
        return odds.predict_proba([[0]])[0, 1]

    assert chance_at_zero(refitted) == pytest.approx(0.5, abs=0.01)
    assert chance_at_zero(plain) != pytest.approx(0.5, abs=0.05)


def test_the_proportion_term_makes_more_instances_agree_with_their_bag():
    bags, targets = planted(60)
    bags = [bag + np.array([0, 0, 0, 0.3 * (target - 0.5)]) for bag, target in zip(bags, targets, strict=True)]

    def agreement(weight):
        model = SyMIL(solver="primal", proportion_weight=weight, proportion=1, rho=4)
        scores = model.fit(bags, targets).instance_scores(bags)
        return np.mean([np.mean((one > 0) == target) for one, target in zip(scores, targets, strict=True)])

    assert agreement(10) > agreement(0) + 0.01


def test_mantra_ranks_a_rare_class():
    (bags, targets), (others, truth) = planted(80, 8, 8), planted(80, 8, 8, seed=1)
    model = MANTRA(loss="ap").fit(bags, targets == 0)
    assert average_precision_score(truth == 0, model.decision_function(others)) > 0.95


def test_mantra_starts_even_if_every_bag_opens_with_the_same_instance():
    bags, targets = planted()
    bags = [np.vstack([np.zeros(4), bag]) for bag in bags]
    assert MANTRA().fit(bags, targets).score(bags, targets) > 0.95


@pytest.mark.parametrize("model", [SyMIL(max_rounds=1), MANTRA(max_planes=2), InstanceSVM(max_rounds=1)], ids=repr)
def test_stopping_early_warns(model):
    with pytest.warns(ConvergenceWarning, match="before it converged"):
        model.fit(*planted())


@pytest.mark.parametrize("model", ALL, ids=repr)
def test_identical_bags_fit_and_warn_of_a_single_class(model):
    with pytest.warns(SingleClassWarning):
        clone(model).fit([np.ones((2, 3))] * 6, [0, 1] * 3)


ONE = np.ones((2, 3))


@pytest.mark.parametrize(
    ("model", "bags", "labels", "message"),
    [
        (SyMIL(), [], [], "no bags"),
        (SyMIL(), 5, [0], "list of tables"),
        (SyMIL(), [ONE, ONE[:0]], [0, 1], r"Bag 1 has shape \(0, 3\)"),
        (SyMIL(), ONE, [0, 1], "Bag 0 has shape"),
        (SyMIL(), [ONE, ONE[:, :2]], [0, 1], "Bag 1 has 2 features"),
        (SyMIL(), [ONE, ONE * np.nan], [0, 1], "Bag 1 holds a missing"),
        (SyMIL(), [ONE, [["a", "b", "c"]]], [0, 1], "not real numbers"),
        (SyMIL(), [ONE, ONE], [0], "2 bags"),
        (SyMIL(), [ONE, ONE], [1, 1], "there are 1"),
        (SyMIL(), [ONE, ONE], [1, np.nan], "bag 1 is missing"),
        (SyMIL(), [ONE, ONE], ["a", None], "one is missing"),
        (SyMIL(C=0), [ONE, ONE], [0, 1], "C must be"),
        (SyMIL(kernel="rbf", solver="primal"), [ONE, ONE], [0, 1], "linear kernel"),
        (SyMIL(solver="dual", proportion_weight=1), [ONE, ONE], [0, 1], "primal solver"),
        (SyMIL(first_round_share=2), [ONE, ONE], [0, 1], "between 0 and 1"),
        (MANTRA(loss="auc"), [ONE, ONE], [0, 1], "multiclass, ap"),
        (SyMIL(kernel="rbf"), [ONE, np.ones((MAX_KERNEL_INSTANCES, 3))], [0, 1], "use the linear kernel"),
    ],
)
def test_bad_input_names_its_cause(model, bags, labels, message):
    with pytest.raises(WslVizError, match=message):
        model.fit(bags, labels)


def test_prediction_needs_a_fit_on_as_many_features():
    with pytest.raises(NotFittedError):
        SyMIL().predict([ONE])
    with pytest.raises(WslVizError, match="3 features, where 4"):
        SyMIL().fit(*planted()).predict([ONE])


def test_bags_need_neither_torch_nor_streamlit():
    code = "import sys, wsl_viz.bags.job; print({'torch', 'streamlit'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
