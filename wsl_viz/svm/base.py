"""What the estimators share: checks, labels, kernels, and the way from instance scores to a prediction."""

import warnings
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted

from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_CLASSES
from wsl_viz.svm.bag_index import BagIndex, Bags, Matrix, pack
from wsl_viz.svm.cccp import Rounds
from wsl_viz.svm.spaces import KERNELS, WIDTHS, KernelSpace, LandmarkSpace, Space, kernel_matrix, make_space


class SingleClassWarning(UserWarning):
    """A fitted model gives all its training bags one label."""


@dataclass(eq=False, repr=False)
class BagClassifier(ClassifierMixin, BaseEstimator):
    """The base of the classifiers of bags. A bag is an array or sparse matrix [instances, D].

    The model has R rows of weights: one for each class, or a single one, in favour of `classes_[1]`, if there are two
    classes and the method is binary. After `fit`, the instance scores [instances, R] of a bag are

        linear:  bag @ coef_.T + intercept_
        rbf:     exp(-gamma_ |bag - support_vectors_|²) @ dual_coef_.T + intercept_

    and with "multi-rbf" the mean of the latter at 1, 2, 4, 8 and 16 times `gamma_`.

    Parameters
    ----------
    C : float, default=100.0
        The weight of the loss against ½|w|². Higher fits the training bags more closely.
    kernel : {"linear", "rbf", "multi-rbf"}, default="linear"
        How instances are compared. "multi-rbf" is the mean of five RBFs, each with twice the gamma of the last.
    gamma : float, optional
        The (first) RBF's coefficient. By default, the inverse of the mean squared distance between instances, or half
        of that for "multi-rbf".

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    n_features_in_ : int
        D.
    coef_ : ndarray [R, D]
        The weights, with the linear kernel.
    support_vectors_, dual_coef_, gamma_
        The instances [V, D], their weights [R, V] and the kernel's coefficient, with the other kernels.
    intercept_ : ndarray [R]
        What is added to every instance's score.
    converged_ : bool
        False if the solver stopped at its limit of iterations.
    """

    uses_minimum: ClassVar[bool] = False  # whether a bag's score is max + min, or max alone
    C: float = 100.0
    _: KW_ONLY
    kernel: str = "linear"
    gamma: float | None = None

    def fit(self, X: Bags, y: Any) -> Self:
        """Learn from bags' labels. Warns if the solver does not converge, or if every bag gets one class.

        Parameters
        ----------
        X : list of arrays or sparse matrices
            The N bags, each [instances, D].
        y : array [N]
            Each bag's label, of any type.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._check_settings()
        instances, layout = pack(X)
        targets = self._encode(y, layout.n_bags)
        self.n_features_in_ = instances.shape[1]
        space = make_space(self.kernel, instances, layout, self.gamma)
        coef, self.intercept_, self.converged_ = self._solve(space, layout, targets)
        if isinstance(space, KernelSpace | LandmarkSpace):
            (self.support_vectors_, self.dual_coef_), self.gamma_ = space.support(coef), space.gamma
        else:
            self.coef_ = coef

        name = type(self).__name__
        if not self.converged_:
            message = f"{name} stopped at its limit of iterations before it converged: lower C or scale the features."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        if np.ptp(self._choose(self._pool(space.expand(coef, self.intercept_), layout))) == 0:
            message = f"{name} predicts a single class for all its training bags: raise C or scale the features."
            warnings.warn(message, SingleClassWarning, stacklevel=2)
        return self

    def predict(self, X: Bags) -> np.ndarray:
        """Label bags.

        Parameters
        ----------
        X : list of arrays or sparse matrices
            The N bags, each [instances, D].

        Returns
        -------
        ndarray [N]
            One of `classes_` for each.
        """
        chosen = self._choose(self._pool(*self._score(X)))
        return self.classes_[chosen]

    def decision_function(self, X: Bags) -> np.ndarray:
        """Score bags.

        Parameters
        ----------
        X : list of arrays or sparse matrices
            The N bags, each [instances, D].

        Returns
        -------
        ndarray [N, classes] or [N]
            With two classes, one score a bag, which is above 0 for `classes_[1]`.
        """
        pooled = self._pool(*self._score(X))
        if len(pooled) == 2:
            return pooled[1] - pooled[0]
        return pooled[0] if len(pooled) == 1 else pooled.T

    def instance_scores(self, X: Bags) -> list[np.ndarray]:
        """Score every instance.

        Parameters
        ----------
        X : list of arrays or sparse matrices
            The N bags, each [instances, D].

        Returns
        -------
        list of ndarray [instances, R]
            One for each bag, with a column for each row of weights.
        """
        scores, layout = self._score(X)
        return layout.split(scores.T)

    def extreme_instances(self, X: Bags) -> tuple[np.ndarray, np.ndarray]:
        """Find each bag's h+ and h-.

        Parameters
        ----------
        X : list of arrays or sparse matrices
            The N bags, each [instances, D].

        Returns
        -------
        (ndarray [N, R], ndarray [N, R])
            The position in its bag of the instance that scores highest, and of the one that scores lowest.
        """
        scores, layout = self._score(X)
        return (layout.argmax(scores) - layout.starts).T, (layout.argmin(scores) - layout.starts).T

    def _solve(self, space: Space, layout: BagIndex, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
        """Coefficients [R, D] (with a kernel [R, n]), intercepts [R], and whether the solver converged."""
        raise NotImplementedError

    def _one_versus_all(self, targets: np.ndarray) -> list[np.ndarray]:
        """Labels of +1 and -1 [N] for each row of weights."""
        rows = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        return [np.where(targets == row, 1.0, -1.0) for row in rows]

    def _keep_rounds(
        self, space: Space, runs: list[Rounds], first_share: float = 0
    ) -> tuple[np.ndarray, np.ndarray, bool]:
        """What `_solve` returns, from a run of CCCP for each row of weights."""
        self.objectives_ = [run.objectives for run in runs]
        if self.kernel == "linear":
            self.path_ = [[space.affine(w) for w in run.weights] for run in runs]
        weights = [first_share * run.weights[0] + (1 - first_share) * run.weights[-1] for run in runs]
        return *space.affine(np.array(weights)), all(run.converged for run in runs)

    def _check_settings(self) -> None:
        self._require_choice("kernel", *KERNELS)
        settings = self.get_params()
        for name in settings.keys() & {"C", "gamma", "lam", "rho", "tol", "epochs", "max_rounds", "max_planes"}:
            value = settings[name]
            if not (name == "gamma" and value is None) and not (isinstance(value, Real) and 0 < float(value) < np.inf):
                raise WslVizError(f"{name} must be a number above 0, not {value!r}.")

    def _require_choice(self, name: str, *choices: str) -> None:
        if getattr(self, name) not in choices:
            raise WslVizError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}.")

    def _encode(self, y: Any, n_bags: int) -> np.ndarray:
        labels = np.asarray(y)
        if labels.shape != (n_bags,):
            raise WslVizError(f"There are {n_bags} bags, but the labels have shape {labels.shape}.")
        try:
            self.classes_, targets = np.unique(labels, return_inverse=True)
        except TypeError:
            raise WslVizError("The labels mix types, or one is missing.") from None
        if (labels != labels).any():
            raise WslVizError(f"The label of bag {np.flatnonzero(labels != labels)[0]} is missing.")
        if not 2 <= len(self.classes_) <= MAX_CLASSES:
            raise WslVizError(f"Training needs 2 to {MAX_CLASSES:,} classes, and there are {len(self.classes_):,}.")
        return targets

    def _score(self, X: Bags) -> tuple[np.ndarray, BagIndex]:
        check_is_fitted(self, "intercept_")
        instances, layout = pack(X, self.n_features_in_)
        if self.kernel == "linear":
            scores = instances @ self.coef_.T.astype(instances.dtype)
        else:
            scores = np.concatenate([self._expand(instances[rows]) for rows in gen_batches(layout.n_instances, 1024)])
        return np.add(scores.T, self.intercept_[:, None], order="C"), layout

    def _expand(self, instances: Matrix) -> np.ndarray:
        return kernel_matrix(instances, self.support_vectors_, self.gamma_, WIDTHS[self.kernel]) @ self.dual_coef_.T

    def _pool(self, scores: np.ndarray, layout: BagIndex) -> np.ndarray:
        """[R, n] -> [R, N]"""
        pooled = np.maximum.reduceat(scores, layout.starts, axis=-1)
        return pooled + np.minimum.reduceat(scores, layout.starts, axis=-1) if self.uses_minimum else pooled

    @staticmethod
    def _choose(pooled: np.ndarray) -> np.ndarray:
        return (pooled[0] > 0).astype(int) if len(pooled) == 1 else pooled.argmax(axis=0)
