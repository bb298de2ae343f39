"""SyMIL: chapter 3 and Appendix A of the thesis."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_random_state

from wsl_viz.errors import WslVizError
from wsl_viz.svm.bag_index import BagIndex
from wsl_viz.svm.base import BagClassifier
from wsl_viz.svm.cccp import ConvexSolver, Rounds, StochasticSolver, cccp, centroid_scores, cutting_plane_solver
from wsl_viz.svm.losses import LabelProportion, SymilLoss
from wsl_viz.svm.spaces import LinearSpace, Space


@dataclass(eq=False, repr=False, kw_only=True)
class SyMIL(BagClassifier):
    """Symmetric multiple-instance learning. A bag's score is max + min of its instances' scores s (Eq. 3.3).

    Minimises, by CCCP, with several classes one-versus-all (Eq. 3.7):

        ½|w|² + C (mean⁺ [1 - max s]₊ + mean⁻ [1 + min s]₊ + lam mean [1 - y (max s + min s)]₊)

    Parameters
    ----------
    C : float, default=100.0
        The weight of the loss against ½|w|². Higher fits the training bags more closely.
    kernel : {"linear", "rbf", "multi-rbf"}, default="linear"
        How instances are compared. "multi-rbf" is the mean of five RBFs, each with twice the gamma of the last.
    gamma : float, optional
        The (first) RBF's coefficient. By default, the inverse of the mean squared distance between instances, or half
        of that for "multi-rbf".
    lam : float, default=1.0
        The weight of the bags' own term, the third, against the instances' two.
    solver : {"auto", "dual", "primal"}, default="auto"
        The 1-slack cutting plane, or SGD (linear kernel only). "auto" is dual, unless the label-proportion term needs
        primal.
    instance_constraints : bool, default=True
        False leaves out constraints 1 and 2, the first two terms.
    proportion_weight : float, default=0.0
        C_p / C of Appendix A. Above 0, it adds the label-proportion term.
    proportion : float, default=0.8
        The share of a bag's instances that this term asks to agree with its label.
    rho : float, default=2.0
        How sharply it counts them, by sigmoid(rho s).
    init : {"auto", "mean", "centroids", "random"}, default="auto"
        A bag's first latent instance: its mean instance; the one furthest along the line between the classes'
        centroids; or a random one, as in the thesis. "auto" is centroids if a linear model has more features than
        instances, as with text, and otherwise mean. A start that leads nowhere gives way to centroids.
    tol : float, default=0.01
        The share of the objective below which a gain, or the cutting plane's gap, ends the search.
    max_rounds : int, default=50
        The most times that instances are chosen and the weights solved for.
    max_planes : int, default=1000
        The most cutting planes in one solve.
    epochs : int, default=50
        The primal solver's passes over the bags in each round.
    random_state : int or None, default=0
        Seeds the random start and the primal solver.
    first_round_share : float, default=0.0
        The model is this share of the first round's weights, and for the rest the last round's. From the mean
        instances, the first round learns from every instance; the last has narrowed to a few in each bag.
    refit_intercept : bool, default=False
        With two classes, True moves the intercept afterwards, so that a bag scores 0 where logistic regression on the
        training bags' scores gives even odds. It helps most if one class is rare.

    Attributes
    ----------
    objectives_ : list of lists
        The objective after each round, for each row of weights.
    path_ : list of lists
        With the linear kernel, the (coefficients [D], intercept) of the same rounds. BagClassifier lists the other
        attributes.
    """

    uses_minimum = True

    lam: float = 1.0
    solver: str = "auto"
    instance_constraints: bool = True
    proportion_weight: float = 0.0
    proportion: float = 0.8
    rho: float = 2.0
    init: str = "auto"
    tol: float = 0.01
    max_rounds: int = 50
    max_planes: int = 1000
    epochs: int = 50
    random_state: int | None = 0
    first_round_share: float = 0.0
    refit_intercept: bool = False

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require_choice("solver", "auto", "dual", "primal")
        self._require_choice("init", "auto", "mean", "centroids", "random")
        if not (self.proportion_weight >= 0 and 0 <= self.proportion <= 1):
            raise WslVizError("proportion_weight must be 0 or more, and proportion between 0 and 1.")
        if not 0 <= self.first_round_share <= 1:
            raise WslVizError(f"first_round_share must be between 0 and 1, not {self.first_round_share!r}.")
        if self.proportion_weight and (self.solver == "dual" or self.kernel != "linear"):
            raise WslVizError("The label-proportion term needs the primal solver and the linear kernel.")
        if self.solver == "primal" and self.kernel != "linear":
            raise WslVizError("The primal solver needs the linear kernel.")

    def _solve(self, space: Space, layout: BagIndex, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
        runs = [self._solve_binary(space, layout, signs) for signs in self._one_versus_all(targets)]
        coef, intercept, converged = self._keep_rounds(space, runs, self.first_round_share)
        if self.refit_intercept and len(runs) == 1:
            [pooled] = self._pool(space.expand(coef, intercept), layout)
            intercept = intercept - _even_odds(pooled, targets) / 2  # max and min each hold the intercept
        return coef, intercept, converged

    def _solve_binary(self, space: Space, layout: BagIndex, signs: np.ndarray) -> Rounds:
        rng = check_random_state(self.random_state)
        class_share = np.where(signs > 0, np.mean(signs > 0), np.mean(signs < 0))
        extension = (
            LabelProportion(self.proportion_weight, self.proportion, self.rho) if self.proportion_weight else None
        )
        loss = SymilLoss(layout, signs, self.instance_constraints / class_share, self.lam, extension)
        solver: ConvexSolver
        if isinstance(space, LinearSpace) and (self.solver == "primal" or extension):
            solver = StochasticSolver(space, loss, self.C, self.epochs, rng)
        else:
            solver = cutting_plane_solver(space, loss, self.C, self.tol, self.max_planes)
        anchors = {
            "random": lambda: loss.anchor(rng.random_sample(layout.n_instances)),
            # At w = 0 all instances tie, so their mean is as much a subgradient of the concave part as any one of them.
            "mean": lambda: layout.uniform,
            "centroids": lambda: loss.anchor(centroid_scores(space, layout, signs > 0)),
        }
        # With so many features, a round on the means scores all of a bag's instances alike, and leaves none to choose.
        wide = isinstance(space, LinearSpace) and space.dimension > layout.n_instances
        init = self.init if self.init != "auto" else "centroids" if wide else "mean"
        first_anchors = [anchors[name] for name in dict.fromkeys([init, "centroids"])]
        return cccp(space, loss, self.C, solver, first_anchors, np.zeros(space.dimension), self.tol, self.max_rounds)


def _even_odds(scores: np.ndarray, targets: np.ndarray) -> float:
    """The score at which both classes are as likely, kept within the margins in case the scores tell nothing."""
    odds = LogisticRegression(C=10).fit(scores[:, None], targets)
    return float(np.clip(-odds.intercept_[0] / max(odds.coef_[0, 0], 1e-3), -1, 1))
