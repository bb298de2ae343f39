from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from tests.svm.samples import planted, planted_csv
from wsl_viz.bags import METHODS, Recipe, cross_validate, job, load_model, read_bags, recipes, validation
from wsl_viz.bags.toy import toy_accuracy, toy_bags, training_rounds
from wsl_viz.errors import WslVizError
from wsl_viz.progress import SILENT, Progress
from wsl_viz.svm import SyMIL
from wsl_viz.svm.spaces import MAX_KERNEL_INSTANCES, MAX_LANDMARK_INSTANCES

QUICK = Recipe(kernel="linear", C=100, lam=1)


def rings(seed):
    """Instances on a circle, but for one near the centre of each positive bag."""
    rng, targets = np.random.default_rng(seed), np.arange(80) % 2
    angles, radii = rng.uniform(0, 2 * np.pi, (80, 4, 1)), np.full((80, 4, 1), 3.0)
    radii[targets == 1, 0] = 0.3
    return list(radii * np.concatenate([np.cos(angles), np.sin(angles)], axis=-1)), targets


@pytest.fixture
def data(bags_file):
    return read_bags(bags_file)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns(method):
    model, _ = Recipe(method, C=300, lam=1).train(*planted(60))
    assert model.score(*planted(seed=1)) > 0.9


def test_the_default_stays_linear_where_a_kernel_is_no_better_or_not_tried(monkeypatch):
    def kernel(bags, targets):
        return Recipe().train(bags, targets)[0][-1].kernel

    bags, targets = rings(0)
    assert kernel(*planted()) == kernel(*planted(45, 3)) == Recipe("mantra").kernel == "linear"
    assert kernel(list(map(sparse.csr_array, bags)), targets) == kernel(bags[:3], targets[:3]) == "linear"
    monkeypatch.setattr(recipes, "MAX_AUTO_INSTANCES", 100)
    assert kernel(bags, targets) == "linear"


def test_the_default_finds_a_witness_that_no_plane_separates():
    linear, default = (recipe.train(*rings(0))[0].score(*rings(1)) for recipe in (Recipe(kernel="linear"), Recipe()))
    assert linear < 0.75 < 0.95 < default


@pytest.mark.parametrize(("kernel", "solver"), [("linear", "primal"), ("rbf", "dual")])
def test_the_thesis_protocol_is_section_3_4_2(kernel, solver):
    bags, targets = planted(12, shift=1)
    model, [settings] = Recipe("symil-thesis", kernel).train(bags, targets)
    printed = SyMIL(C=1e4, kernel=kernel, solver=solver, init="random")
    inner, unscaled = StratifiedKFold(3, shuffle=True, random_state=0), [bag.astype(np.float32) for bag in bags]
    search = GridSearchCV(printed, {"lam": [0.1, 0.2, 0.5, 1]}, cv=inner).fit(unscaled, targets)
    assert settings == {"C": 1e4} | search.best_params_
    assert model.decision_function(bags) == pytest.approx(search.decision_function(unscaled))


def test_a_linear_model_is_the_mean_of_the_fits_with_every_setting(data):
    model, settings = Recipe(kernel="linear").train(data.bags, data.targets)
    scaled = model[0].transform(data.bags)
    fits = [SyMIL(tol=model[1].tol, **one).fit(scaled, data.targets).coef_ for one in settings]
    assert len(fits) == 6
    assert model[1].coef_ == pytest.approx(np.mean(fits, axis=0))


def test_a_search_passes_over_a_setting_that_cannot_fit(monkeypatch):
    bags, targets = planted(n_features=2)
    monkeypatch.setitem(METHODS, "MI-SVM", replace(METHODS["MI-SVM"], grid={"C": [1e-5, 1e-4, 300.0]}))
    assert Recipe("MI-SVM").train(bags, targets)[1] == [{"C": 300}]


def test_methods_share_folds_that_cover_each_bag_once_a_repeat(data):
    first, second = cross_validate(data, [QUICK, Recipe("lsvm", C=100)], folds=3, repeats=2)
    tested = [fold.test for fold in first.folds]
    assert tested == [fold.test for fold in second.folds]
    assert sorted(np.concatenate(tested[:3])) == sorted(np.concatenate(tested[3:])) == list(range(24))
    assert tested[:3] != tested[3:]


@pytest.mark.parametrize("method", ["mantra", "symil"])
def test_nothing_is_learnt_from_a_folds_test_bags(data, method):
    [before] = cross_validate(data, [Recipe(method)], folds=2)
    moved = before.folds[0].test[0]
    bags = [bag * 1e3 if at == moved else bag for at, bag in enumerate(data.bags)]
    [after] = cross_validate(replace(data, bags=bags), [Recipe(method)], folds=2)
    assert after.folds[0].scores[1:] == pytest.approx(before.folds[0].scores[1:])
    assert after.folds[1].scores != pytest.approx(before.folds[1].scores)


def test_the_accuracy_is_that_of_the_held_out_predictions():
    [result] = cross_validate(read_bags(planted_csv(shift=0.5), "t.csv"), [QUICK], folds=3)
    _, *rows = validation.prediction_rows([result])
    assert 0 < result.figures()["accuracy"] == pytest.approx(100 * np.mean([row[4] == row[5] for row in rows]))
    assert result.figures()["accuracy"] < 100


def test_a_warning_is_reported_once(data):
    class Heard(list, Progress):
        warn = list.append

    cross_validate(replace(data, bags=[np.ones((1, 2))] * 24), [QUICK], folds=3, progress=(heard := Heard()))
    assert [message[:29] for message in heard] == ["SyMIL predicts a single class"]


def test_what_cannot_run_is_refused_at_once(data):
    with pytest.raises(WslVizError, match="13 folds need 13 bags of each class, and 'no' has 12"):
        cross_validate(data, [QUICK], folds=13)
    with pytest.raises(WslVizError, match="two classes or more"):
        cross_validate(replace(data, classes=("no",), targets=0 * data.targets), [QUICK])
    with pytest.raises(WslVizError, match="use the linear kernel"):
        cross_validate(replace(data, bags=[np.ones((MAX_KERNEL_INSTANCES // 23, 1))] * 24), [Recipe(kernel="rbf")])
    with pytest.raises(WslVizError, match="multi-RBF kernel's limit of 200,000"):
        huge = [np.ones((MAX_LANDMARK_INSTANCES // 23, 1))] * 24
        cross_validate(replace(data, bags=huge), [Recipe(kernel="multi-rbf")])


def test_a_resumed_job_redoes_only_what_is_missing(bags_file, tmp_path, monkeypatch):
    request = job.BagsJobParams(
        upload=job.stage_upload(bags_file.read_bytes()), name="bags.csv", recipes=[QUICK], folds=3
    )
    params, folder = request.model_dump(mode="json"), tmp_path / "work"
    folder.mkdir()
    first = job.run(params, folder, SILENT)
    (folder / "folds" / "0-1.json").write_text("{")
    calls, run_fold = [], validation._run_fold
    monkeypatch.setattr(validation, "_run_fold", lambda *args: calls.append(1) or run_fold(*args))
    assert job.run(params, folder, SILENT) == first
    assert len(calls) == 1
    assert load_model(job.model_path(folder, 0)).description.classes == ("no", "yes")


def test_the_toy_experiment_shows_what_the_thesis_reports():
    assert toy_accuracy("SyMIL", 0.3) > toy_accuracy("LSVM", 0.3) + 5 > 75
    negative = toy_bags(0.5)[1][:800] < 0
    symil, lsvm = (training_rounds(method, 0.5)[-1].selected[negative].mean() for method in ("SyMIL", "LSVM"))
    assert symil < -1 < 0 < lsvm  # LSVM's negative instances lie on the positive side
