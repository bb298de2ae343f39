"""MANTRA: chapter 4 of the thesis."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.metrics import roc_curve

from wsl_viz.svm.bag_index import BagIndex
from wsl_viz.svm.base import BagClassifier
from wsl_viz.svm.cutting_plane import Solution, minimise
from wsl_viz.svm.losses import mantra_multiclass, mantra_ranking
from wsl_viz.svm.spaces import Risk, Space


@dataclass(eq=False, repr=False, kw_only=True)
class MANTRA(BagClassifier):
    """Minimum-maximum latent structural SVM. A class's score s(x, y) is max + min of its instances' scores (Eq. 4.2).

    Minimises, by the non-convex 1-slack cutting plane (Eq. 4.9, Algorithm 4.1):

        ½|w|² + C mean max_y [Δ(y*, y) + s(x, y) - s(x, y*)]

    Parameters
    ----------
    C : float, default=100.0
        The weight of the loss against ½|w|². Higher fits the training bags more closely.
    kernel : {"linear", "rbf", "multi-rbf"}, default="linear"
        How instances are compared. "multi-rbf" is the mean of five RBFs, each with twice the gamma of the last.
    gamma : float, optional
        The (first) RBF's coefficient. By default, the inverse of the mean squared distance between instances, or half
        of that for "multi-rbf".
    loss : {"multiclass", "ap"}, default="multiclass"
        The 0/1 loss, with a row of weights for each class; or 1 - average precision of the bags' ranking,
        one-versus-all. A ranking ignores the intercept, so that is set afterwards, where the balanced accuracy on the
        training bags is highest.
    tol : float, default=0.01
        The share of the objective below which a gain, or the cutting plane's gap, ends the search.
    max_planes : int, default=1000
        The most cutting planes in one solve.

    Attributes
    ----------
    objectives_ : list of lists
        The best objective after each plane, for each problem. BagClassifier lists the other attributes.
    """

    uses_minimum = True

    loss: str = "multiclass"
    tol: float = 0.01
    max_planes: int = 1000

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require_choice("loss", "multiclass", "ap")

    def _solve(self, space: Space, layout: BagIndex, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
        if self.loss == "multiclass":
            risk = partial(mantra_multiclass, layout=layout, targets=targets)
            runs = [self._run(space, layout, risk, np.zeros((len(self.classes_), space.dimension)))]
            coef, intercept = space.affine(runs[0].w)
        else:
            positives = [signs > 0 for signs in self._one_versus_all(targets)]
            risks = [partial(mantra_ranking, layout=layout, positive=positive) for positive in positives]
            runs = [self._run(space, layout, risk, np.zeros(space.dimension)) for risk in risks]
            coef, intercept = space.affine(np.array([run.w for run in runs]))
            pooled = self._pool(space.expand(coef, intercept), layout)
            intercept = intercept - np.array(list(map(_best_threshold, pooled, positives))) / 2
        self.objectives_ = [run.objectives for run in runs]
        return coef, intercept, all(run.converged for run in runs)

    def _run(self, space: Space, layout: BagIndex, risk: Risk, start: np.ndarray) -> Solution:
        def risk_sharing_ties(scores: np.ndarray) -> tuple[float, np.ndarray]:
            """At w = 0 all instances tie: the first plane takes each bag's mean, not whichever comes first."""
            value, gradient = risk(scores)
            return value, gradient if scores.any() else layout.spread(layout.sum(gradient)) * layout.uniform

        def risk_of_means(scores: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = risk(layout.spread(layout.sum(scores * layout.uniform)))
            return value, layout.spread(layout.sum(gradient)) * layout.uniform

        descend = partial(minimise, space, C=self.C, tol=self.tol, max_planes=self.max_planes)
        run = descend(risk_sharing_ties, start=start, convex=False)
        if run.w.any():
            return run
        # The risk has a kink at 0, where the search can stall. The convex problem on the bags' means leads away.
        again = descend(risk_sharing_ties, start=descend(risk_of_means, start=start).w, convex=False)
        return min(run, again, key=lambda one: one.objectives[-1])


def _best_threshold(scores: np.ndarray, positive: np.ndarray) -> float:
    """Halfway between the two neighbouring scores that best separate the classes."""
    false_rate, true_rate, thresholds = roc_curve(positive, scores, drop_intermediate=False)
    best = 1 + int(np.argmax((true_rate - false_rate)[1:]))
    return float(thresholds[best : best + 2].mean())
