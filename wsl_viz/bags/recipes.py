"""The methods by name, and the default hyperparameters of each."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, ParameterGrid, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline

from wsl_viz.errors import WslVizError
from wsl_viz.svm import LSSVM, LSVM, MANTRA, BagClassifier, BagScaler, InstanceSVM, SyMIL, WitnessSVM
from wsl_viz.svm.bag_index import Matrix
from wsl_viz.svm.spaces import KERNELS, WIDTHS, usual_gamma

INNER_FOLDS = 3
MAX_AUTO_INSTANCES = 50_000  # past this, trying a kernel would take minutes that nobody asked for
_TOL = 0.03  # looser than the estimators' own, since a recipe fits many times


@dataclass(frozen=True)
class Method:
    """`grid` suits features as BagScaler leaves them, unless the method is run `as_published`."""

    title: str
    estimator: BagClassifier
    grid: dict[str, list[float]]
    linear_only: bool = False
    as_published: bool = False  # features are not scaled, and the grid is searched whatever the kernel


_SYMIL_GRID = {"C": [20.0, 100, 500], "lam": [1.0, 4]}
METHODS = {
    "symil": Method("SyMIL", SyMIL(tol=_TOL), _SYMIL_GRID),
    "symil-thesis": Method(  # section 3.4.2
        "SyMIL as in the thesis", SyMIL(init="random"), {"C": [1e4], "lam": [0.1, 0.2, 0.5, 1]}, as_published=True
    ),
    "symil-primal": Method("SyMIL by SGD", SyMIL(solver="primal", tol=_TOL), _SYMIL_GRID, linear_only=True),
    "symil-bag-only": Method(
        "SyMIL without constraints 1 and 2", SyMIL(instance_constraints=False, tol=_TOL), {"C": [20.0, 100, 500]}
    ),
    "symil-proportion": Method(
        "SyMIL with label proportion",
        SyMIL(lam=2, proportion_weight=3, tol=_TOL),
        {"C": [20.0, 100, 500], "rho": [1.0, 4]},
        linear_only=True,
    ),
    "mantra": Method("MANTRA", MANTRA(tol=_TOL), {"C": [10.0, 30, 100, 300, 1000]}),
    "mantra-ap": Method("MANTRA for AP", MANTRA(loss="ap", tol=_TOL), {"C": [1.0, 10, 100, 1000]}),
    "lsvm": Method("LSVM", LSVM(tol=_TOL), {"C": [100.0, 500, 2500]}),
    "lssvm": Method("LSSVM", LSSVM(tol=_TOL), {"C": [20.0, 100, 500]}),
    "mi-svm": Method("mi-SVM", InstanceSVM(), {"C": [300.0, 1000, 3000]}),
    "MI-SVM": Method("MI-SVM", WitnessSVM(), {"C": [300.0, 1000, 3000]}),
}


def method_name(text: str) -> str:
    """A key of METHODS. Letter case matters only between mi-svm and MI-SVM, as in their paper."""
    name = "MI-SVM" if text.startswith("MI") and text.upper() == "MI-SVM" else text.lower()
    if name not in METHODS:
        raise WslVizError(f"{text!r} is not a method; choose from {', '.join(METHODS)}.")
    return name


@dataclass(frozen=True)
class Recipe:
    """A method with its kernel and hyperparameters. Those that are left out have defaults.

    Parameters
    ----------
    method : str, default="symil"
        A key of METHODS.
    kernel : {"auto", "linear", "rbf", "multi-rbf"}, default="auto"
        How instances are compared. With "auto", the method "symil" takes linear or multi-RBF, whichever does better in
        inner folds of its training bags. Other methods take linear.
    C : float, optional
        Fixes the weight of the loss, in place of the method's grid of values.
    lam : float, optional
        Fixes SyMIL's lambda, the weight of its bag-level loss.
    """

    method: str = "symil"
    kernel: str = "auto"
    C: float | None = None
    lam: float | None = None

    def __post_init__(self) -> None:
        if self.kernel == "auto" and self.method != "symil":
            object.__setattr__(self, "kernel", "linear")

    @property
    def title(self) -> str:
        """The method's name, as the app shows it."""
        return METHODS[self.method].title + (f", {KERNELS[self.kernel]}" if self.kernel in WIDTHS else "")

    def check(self) -> None:
        """Raise an error for invalid settings before any training starts."""
        method = METHODS[self.method]
        if self.kernel not in ("auto", *KERNELS):
            raise WslVizError(f"kernel must be one of auto, {', '.join(KERNELS)}, not {self.kernel!r}.")
        if method.linear_only and self.kernel in WIDTHS:
            raise WslVizError(f"{method.title} needs the linear kernel; choose that, or leave this method out.")
        for name, value in (("C", self.C), ("lam", self.lam)):
            if value is not None and not 0 < value < np.inf:
                raise WslVizError(f"{name} must be a number above 0, not {value!r}.")

    def train(self, bags: Sequence[Matrix], targets: np.ndarray, seed: int = 0) -> tuple[Pipeline, list[dict]]:
        """Scale, search and fit on these bags alone.

        A grid search on a hundred bags is noisy. So multi-RBF SyMIL has one fixed setting, and a linear max + min
        model averages the weights of its whole grid. Averaging would bias a max, so the other methods search for the
        best setting, as the thesis's protocol does.

        Parameters
        ----------
        bags : list of arrays or sparse matrices
            Each is [instances, D].
        targets : ndarray
            Each bag's class.
        seed : int, default=0
            Decides the inner folds.

        Returns
        -------
        (Pipeline, list of dict)
            The model, and the settings that went into it.
        """
        if self.kernel == "auto":
            return replace(self, kernel=self._better_kernel(bags, targets, seed)).train(bags, targets, seed)
        as_published = METHODS[self.method].as_published
        scaler = BagScaler(None if as_published else "bag" if self.kernel == "multi-rbf" else "instance")
        scaled = scaler.fit_transform(bags)
        estimator, grid = self._search_space(len(bags))
        averaged = estimator.uses_minimum and self.kernel == "linear" and not as_published
        chosen = list(ParameterGrid(grid)) if averaged else [_best_settings(estimator, grid, scaled, targets, seed)]
        fits = [clone(estimator).set_params(**settings).fit(scaled, targets) for settings in chosen]
        if averaged:
            fits[0].coef_ = np.mean([fit.coef_ for fit in fits], axis=0)
            fits[0].intercept_ = np.mean([fit.intercept_ for fit in fits], axis=0)
        return make_pipeline(scaler, fits[0]), chosen

    def _better_kernel(self, bags: Sequence[Matrix], targets: np.ndarray, seed: int) -> str:
        """By the area under the ROC curve, which is steadier than accuracy on few bags. A tie goes to linear."""
        splits = _inner_splits(targets, seed)
        # Sparse features are mostly text, where the thesis found a linear model better.
        if not splits or any(map(sparse.issparse, bags)) or sum(map(len, bags)) > MAX_AUTO_INSTANCES:
            return "linear"
        # One fit stands in for the mean of the grid's six.
        one_linear_fit = replace(self, kernel="linear", C=self.C or 100, lam=self.lam or 4)
        candidates = one_linear_fit, replace(self, kernel="multi-rbf")
        with warnings.catch_warnings(action="ignore"):  # a kernel that fits badly simply loses
            best = max(candidates, key=lambda one: sum(_held_out_auc(one, bags, targets, *split) for split in splits))
        return best.kernel

    def _search_space(self, n_bags: int) -> tuple[BagClassifier, dict[str, list[float]]]:
        method = METHODS[self.method]
        estimator, grid = clone(method.estimator).set_params(kernel=self.kernel), dict(method.grid)
        if method.as_published:
            estimator.set_params(solver="primal" if self.kernel == "linear" else "dual")  # section 3.3.2
        elif self.kernel == "multi-rbf":
            estimator.set_params(gamma=usual_gamma(1, WIDTHS[self.kernel]))  # the scaler's radius, with bags equal
            if isinstance(estimator, SyMIL):
                estimator.set_params(first_round_share=0.5, refit_intercept=True)
                grid = {"C": [round(3 * n_bags**0.5, 1)], "lam": [8.0]}  # more bags can bear a closer fit
        elif self.kernel == "rbf" and isinstance(estimator, SyMIL):
            estimator.set_params(lam=2)  # kernel fits are slower, so only C is searched for
            grid.pop("lam", None)
        fixed = {"C": self.C, "lam": self.lam if isinstance(estimator, SyMIL) else None}
        return estimator, grid | {name: [value] for name, value in fixed.items() if value is not None}


def _inner_splits(targets: np.ndarray, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The (training, test) bags of each inner fold; none, if a class has a single bag."""
    folds = min(INNER_FOLDS, np.unique(targets, return_counts=True)[1].min())
    return list(StratifiedKFold(folds, shuffle=True, random_state=seed).split(targets, targets)) if folds > 1 else []


def _held_out_auc(
    recipe: Recipe, bags: Sequence[Matrix], targets: np.ndarray, train: np.ndarray, test: np.ndarray
) -> float:
    """Of more than two classes, the mean of each against the rest."""
    model, _ = recipe.train([bags[at] for at in train], np.take(targets, train))
    members = np.take(targets, test)[:, None] == model.classes_
    scores = model.decision_function([bags[at] for at in test])
    return float(roc_auc_score(members if scores.ndim > 1 else members[:, 1], scores))


def _best_settings(
    estimator: BagClassifier, grid: dict[str, list[float]], bags: list[Matrix], targets: np.ndarray, seed: int
) -> dict[str, float]:
    """The grid's best by inner cross-validation. With too few bags for that, its middle one."""
    settings = list(ParameterGrid(grid))
    splits = _inner_splits(targets, seed)
    if len(settings) == 1 or not splits:
        return dict(settings[len(settings) // 2])
    with warnings.catch_warnings(action="ignore"):  # a setting that fits badly simply loses
        search = GridSearchCV(estimator, grid, cv=splits, refit=False, error_score="raise").fit(bags, targets)
    return dict(search.best_params_)
