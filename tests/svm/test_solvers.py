from functools import partial

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from tests.svm.samples import planted
from wsl_viz.svm import LSSVM, LSVM, MANTRA, InstanceSVM, SyMIL, WitnessSVM, andrews
from wsl_viz.svm.bag_index import pack
from wsl_viz.svm.cutting_plane import WorkingSet, cut_at, minimise, solve_conflict
from wsl_viz.svm.losses import SymilLoss, mantra_multiclass
from wsl_viz.svm.spaces import KernelSpace, LinearSpace


def features(bags):
    """Φ of each bag, spelled out: centred instances with their radius as a constant feature."""
    instances = np.concatenate(bags)
    centre, radius = instances.mean(0), np.sqrt(instances.var(0).sum())
    return [np.column_stack([bag - centre, np.full(len(bag), radius)]) for bag in bags]


def test_the_cutting_plane_solves_symils_convex_step_as_one_large_qp_does():
    bags, targets = planted(8, n_features=2, shift=1)
    signs, C, lam, weight = 2.0 * targets - 1, 5, 0.5, 2
    rows, bounds, linear = [], [], np.zeros(3)
    for index, (phi, y) in enumerate(zip(features(bags), signs, strict=True)):
        first, third = np.eye(16)[[index, 8 + index]]  # slacks for max(1, own) and max(1 - other, own)
        for x in y * phi:
            rows += [[0, 0, 0, *first], [*-x, *first], [*x, *third], [*-x, *third]]
            bounds += [1, 0, 1, 0]
        linear -= (weight + lam) * y * phi.mean(0)
    cost = C / 8 * np.concatenate([linear, np.full(8, weight), np.full(8, lam)])
    constraint = LinearConstraint(np.array(rows), bounds)
    exact = minimize(lambda v: v[:3] @ v[:3] / 2 + cost @ v, np.ones(19), constraints=constraint, tol=1e-10)

    instances, layout = pack(bags)
    risk = partial(SymilLoss(layout, signs, np.full(8, weight), lam).bound, anchor=layout.uniform)
    found = minimise(LinearSpace(instances), risk, C, np.zeros(3), tol=1e-6, max_planes=500)
    assert found.converged
    assert found.objectives[-1] == pytest.approx(exact.fun, rel=1e-5)
    assert found.w == pytest.approx(exact.x[:3], abs=1e-2)


@pytest.mark.parametrize("seed", range(3))
def test_primal_and_dual_agree(seed):
    bags, targets = planted(60, seed=seed, shift=1.5)
    dual = SyMIL(3, solver="dual", tol=1e-4).fit(bags, targets)
    primal = SyMIL(3, solver="primal", tol=1e-4, epochs=150).fit(bags, targets)
    assert primal.objectives_[0][-1] == pytest.approx(dual.objectives_[0][-1], rel=0.01)
    assert np.linalg.norm(primal.coef_ - dual.coef_) < 0.1 * np.linalg.norm(dual.coef_)


@pytest.mark.parametrize(
    "model",
    [SyMIL(init="random"), SyMIL(kernel="rbf"), SyMIL(solver="primal"), SyMIL(proportion_weight=1), LSVM(), LSSVM()],
    ids=repr,
)
def test_the_cccp_objective_never_rises(model):
    [objectives] = model.set_params(tol=1e-3).fit(*planted(shift=1.5)).objectives_
    assert len(objectives) > 1
    assert (np.diff(objectives) < 0).all()


def test_symils_objectives_are_those_of_equation_3_7():
    bags, targets = planted(shift=1.5)
    model, signs = SyMIL(7, lam=0.5, tol=1e-3).fit(bags, targets), 2 * targets - 1
    instances = np.concatenate(bags)
    for (coef, intercept), objective in zip(model.path_[0], model.objectives_[0], strict=True):
        top, low = (np.array([pick(bag @ coef + intercept) for bag in bags]) for pick in (max, min))
        hinges = [1 - top[signs > 0], 1 + low[signs < 0], 0.5 * (1 - signs * (top + low))]
        norm = coef @ coef + (intercept + coef @ instances.mean(0)) ** 2 / instances.var(0).sum()
        assert objective == pytest.approx(norm / 2 + 7 * sum(np.maximum(0, hinge).mean() for hinge in hinges))


@pytest.mark.parametrize("make_space", [LinearSpace, partial(KernelSpace, gamma=None)])
def test_a_cut_that_builds_on_an_earlier_one_is_the_same_cut(make_space):
    rng = np.random.default_rng(0)
    instances, layout = pack(rng.normal(size=(6, 30, 3)))
    space = make_space(instances)
    risk = partial(SymilLoss(layout, np.tile([1.0, -1.0], 3), np.ones(6), 1).bound, anchor=layout.uniform)
    first, second = (cut_at(space, risk, 1, space.combine(rng.normal(size=180))) for _ in range(2))
    assert first.slope != pytest.approx(second.slope, abs=1e-2)
    assert cut_at(space, risk, 1, second.w, first).slope == pytest.approx(second.slope, abs=1e-5)


def test_after_each_conflict_the_planes_stay_below_the_risk_at_the_best_point():
    bags, targets = planted(4, shift=0)
    instances, layout = pack(bags)
    space, risk = LinearSpace(instances), partial(mantra_multiclass, layout=layout, targets=targets)
    rng, planes, conflicts = np.random.default_rng(0), WorkingSet(space, (2, 5), 30), 0
    best = cut_at(space, risk, 30, rng.normal(size=(2, 5)))
    planes.add(best.slope, best.offset)
    for _ in range(200):
        cut = cut_at(space, risk, 30, best.w + rng.normal(scale=0.3, size=(2, 5)))
        conflicts += np.vdot(cut.slope, best.w) + cut.offset > best.risk + 1e-9
        solve_conflict(planes, cut, best)
        best = min(best, cut, key=lambda point: point.objective)
        assert (planes.dot(best.w) + planes.offsets).max() == pytest.approx(best.risk, abs=1e-9)
    assert conflicts


def test_mantra_reaches_the_minimum_that_a_grid_finds():
    bags, targets = planted(16, n_features=2, shift=1.5)
    bags = [bag[:, :1] for bag in bags]
    # With two classes the best weights are (-v / 2, v / 2), and the loss is a hinge on v.
    grid = np.stack(np.meshgrid(*[np.linspace(-3, 3, 301)] * 2)).reshape(2, -1)
    pooled = np.array([(phi @ grid).max(0) + (phi @ grid).min(0) for phi in features(bags)])
    objectives = (grid**2).sum(0) / 4 + 10 * np.maximum(0, 1 - (2 * targets[:, None] - 1) * pooled).mean(0)
    assert MANTRA(10, tol=1e-4).fit(bags, targets).objectives_[0][-1] == pytest.approx(objectives.min(), rel=0.005)


def test_the_kernel_space_is_the_rbf_with_the_inverse_mean_squared_distance():
    instances, _ = pack(planted(10)[0])
    space, weights = KernelSpace(instances + 100, None), np.random.default_rng(0).normal(size=len(instances))
    weights[::2] = 0
    gamma = 1 / np.mean(((instances[:, None] - instances) ** 2).sum(-1))
    expected = (rbf_kernel(instances, gamma=gamma) + 1) @ weights
    assert space.scores(space.combine(weights)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_mi_svm_ends_at_an_svm_that_reproduces_its_own_labels(kernel):
    bags, targets = planted(shift=2)
    scores = InstanceSVM(40, kernel=kernel, gamma=0.3).fit(bags, targets).instance_scores(bags)
    labels = np.concatenate([y & ((s > 0) | (s == s.max())) for s, y in zip(scores, targets, strict=True)])[:, 0]
    svm = SVC(C=1, kernel=kernel, gamma=0.3).fit(np.concatenate(bags), labels)
    assert np.concatenate(scores)[:, 0] == pytest.approx(svm.decision_function(np.concatenate(bags)), abs=0.02)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_witness_svm_ends_at_an_svm_that_reproduces_its_own_witnesses(kernel):
    bags, targets = planted(shift=2)
    model = WitnessSVM(40, kernel=kernel, gamma=0.3).fit(bags, targets)
    examples = [bag[h] if y else bag for bag, h, y in zip(bags, model.extreme_instances(bags)[0], targets, strict=True)]
    svm = SVC(C=1, kernel=kernel, gamma=0.3).fit(np.concatenate(examples), targets.repeat(list(map(len, examples))))
    expected = [svm.decision_function(bag).max() for bag in bags]
    assert model.decision_function(bags) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("model", [InstanceSVM(40), WitnessSVM(40)], ids=repr)
def test_the_solver_for_many_instances_agrees_with_libsvm(model, monkeypatch):
    bags, targets = planted(100)
    exact = model.fit(bags, targets).decision_function(bags)
    monkeypatch.setattr(andrews, "MAX_LIBSVM_INSTANCES", 0)
    assert np.corrcoef(exact, model.fit(bags, targets).decision_function(bags))[0, 1] > 0.98


@pytest.mark.parametrize("model", [SyMIL(), SyMIL(init="random"), LSVM(), LSSVM()], ids=repr)
def test_cccp_leaves_zero_when_large_bags_overlap(model):
    targets = np.arange(200) % 2
    bags = np.random.default_rng(0).normal(size=(200, 30, 2)) + 0.5 * targets[:, None, None]
    assert model.fit(bags, targets).score(bags, targets) > 0.7


def test_mantra_gets_away_from_the_kink_at_zero():
    """With these bags, the search from w = 0 finds no better point."""
    random, targets = np.random.default_rng(6), np.arange(80) % 10
    centres = random.normal(size=(10, 10))[targets][:, None] + 0.3 * random.normal(size=(80, 1, 10))
    bags = (centres + random.normal(size=(80, 6, 10))) / 10
    assert MANTRA(C=100).fit(bags, targets).score(bags, targets) == 1
