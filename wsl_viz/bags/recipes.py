"""The methods by name, and how each is trained when nobody chooses its settings."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, ParameterGrid, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline

from wsl_viz.errors import WslVizError
from wsl_viz.svm import LSSVM, LSVM, MANTRA, BagClassifier, BagScaler, InstanceSVM, SyMIL, WitnessSVM
from wsl_viz.svm.packing import Matrix

INNER_FOLDS = 3
_TOL = 0.03  # looser than the estimators' own, since a recipe fits many times


@dataclass(frozen=True)
class Method:
    """`grid` suits features as BagScaler leaves them."""

    title: str
    estimator: BagClassifier
    grid: dict[str, list[float]]
    linear_only: bool = False


_SYMIL_GRID = {"C": [20.0, 100, 500], "lam": [1.0, 4]}
METHODS = {
    "symil": Method("SyMIL", SyMIL(tol=_TOL), _SYMIL_GRID),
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
    """A method, and how it is trained when nobody chooses its settings.

    Parameters
    ----------
    method : str, default="symil"
        A key of METHODS.
    kernel : {"linear", "rbf"}, default="linear"
        How instances are compared.
    C : float, optional
        Fixes the weight of the loss, in place of the method's grid of values.
    lam : float, optional
        Likewise SyMIL's weight of the bags' own term.
    """

    method: str = "symil"
    kernel: str = "linear"
    C: float | None = None
    lam: float | None = None

    @property
    def title(self) -> str:
        """The method's name, as the app shows it."""
        return METHODS[self.method].title + (", RBF" if self.kernel == "rbf" else "")

    def check(self) -> None:
        """Refuse now what would fail only when this recipe's turn came."""
        method = METHODS[self.method]
        if method.linear_only and self.kernel != "linear":
            raise WslVizError(f"{method.title} needs the linear kernel; choose that, or leave this method out.")
        for name, value in (("C", self.C), ("lam", self.lam)):
            if value is not None and not 0 < value < np.inf:
                raise WslVizError(f"{name} must be a number above 0, not {value!r}.")

    def train(self, bags: Sequence[Matrix], targets: np.ndarray, seed: int = 0) -> tuple[Pipeline, list[dict]]:
        """Scale, search and fit on these bags alone.

        A search on a hundred bags is noisy. So a linear max + min model is the mean of the fits with every setting of
        its grid, which is again such a model. Averaging would bias a max, so the others search for the best setting.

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
        scaler = BagScaler()
        scaled = scaler.fit_transform(bags)
        estimator, grid = self._search_space()
        averaged = estimator.uses_minimum and self.kernel == "linear"
        chosen = list(ParameterGrid(grid)) if averaged else [_best_settings(estimator, grid, scaled, targets, seed)]
        fits = [clone(estimator).set_params(**settings).fit(scaled, targets) for settings in chosen]
        if averaged:
            fits[0].coef_ = np.mean([fit.coef_ for fit in fits], axis=0)
            fits[0].intercept_ = np.mean([fit.intercept_ for fit in fits], axis=0)
        return make_pipeline(scaler, fits[0]), chosen

    def _search_space(self) -> tuple[BagClassifier, dict[str, list[float]]]:
        method = METHODS[self.method]
        estimator, grid = clone(method.estimator).set_params(kernel=self.kernel), dict(method.grid)
        if isinstance(estimator, SyMIL) and self.kernel == "rbf":
            estimator.set_params(lam=2)  # kernel fits are slower, so only C is searched for
            grid.pop("lam", None)
        fixed = {"C": self.C, "lam": self.lam if isinstance(estimator, SyMIL) else None}
        return estimator, grid | {name: [value] for name, value in fixed.items() if value is not None}


def _best_settings(
    estimator: BagClassifier, grid: dict[str, list[float]], bags: list[Matrix], targets: np.ndarray, seed: int
) -> dict[str, float]:
    """The grid's best by inner cross-validation. With too few bags for that, its middle one."""
    settings = list(ParameterGrid(grid))
    folds = min(INNER_FOLDS, np.unique(targets, return_counts=True)[1].min())
    if len(settings) == 1 or folds < 2:
        return dict(settings[len(settings) // 2])
    splits = StratifiedKFold(folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # a setting that fits badly simply loses
        search = GridSearchCV(estimator, grid, cv=splits, refit=False, error_score="raise").fit(bags, targets)
    return dict(search.best_params_)
