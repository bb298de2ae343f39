"""The latent SVMs that score a bag by its best instance alone: LSVM and LSSVM."""

from dataclasses import dataclass

import numpy as np

from wsl_viz.svm.bag_index import BagIndex
from wsl_viz.svm.base import BagClassifier
from wsl_viz.svm.cccp import Rounds, cccp, centroid_scores, cutting_plane_solver
from wsl_viz.svm.losses import LatentLoss, LssvmLoss, LsvmLoss
from wsl_viz.svm.spaces import Space


@dataclass(eq=False, repr=False, kw_only=True)
class _MaxPooledSVM(BagClassifier):
    tol: float = 0.01
    max_rounds: int = 50
    max_planes: int = 1000

    def _run(self, space: Space, layout: BagIndex, loss: LatentLoss, members: np.ndarray) -> Rounds:
        """`members`, [N] or [K, N], marks the bags of each row's class."""
        solver = cutting_plane_solver(space, loss, self.C, self.tol, self.max_planes)
        anchors = [lambda: layout.uniform, lambda: loss.anchor(centroid_scores(space, layout, members))]
        start = np.zeros((*members.shape[:-1], space.dimension))
        return cccp(space, loss, self.C, solver, anchors, start, self.tol, self.max_rounds)


class LSVM(_MaxPooledSVM):
    """Latent SVM (Felzenszwalb et al. 2010): ½|w|² + C mean [1 - y max s]₊, one-versus-all.

    Parameters
    ----------
    C : float, default=100.0
        The weight of the loss against ½|w|². Higher fits the training bags more closely.
    kernel : {"linear", "rbf", "multi-rbf"}, default="linear"
        How instances are compared. "multi-rbf" is the mean of five RBFs, each with twice the gamma of the last.
    gamma : float, optional
        The (first) RBF's coefficient. By default, the inverse of the mean squared distance between instances, or half
        of that for "multi-rbf".
    tol : float, default=0.01
        The share of the objective below which a gain, or the cutting plane's gap, ends the search.
    max_rounds : int, default=50
        The most times that instances are chosen and the weights solved for.
    max_planes : int, default=1000
        The most cutting planes in one solve.

    Attributes
    ----------
    objectives_, path_
        As in SyMIL. BagClassifier lists the others.
    """

    def _solve(self, space: Space, layout: BagIndex, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
        runs = [self._run(space, layout, LsvmLoss(layout, signs), signs > 0) for signs in self._one_versus_all(targets)]
        return self._keep_rounds(space, runs)


class LSSVM(_MaxPooledSVM):
    """Latent structural SVM (Yu and Joachims 2009), multi-class with the 0/1 loss Δ and a row of weights a class:

        ½|w|² + C mean (max_y,h [Δ(y*, y) + s_yh] - max_h s_y*h)

    Parameters
    ----------
    C : float, default=100.0
        The weight of the loss against ½|w|². Higher fits the training bags more closely.
    kernel : {"linear", "rbf", "multi-rbf"}, default="linear"
        How instances are compared. "multi-rbf" is the mean of five RBFs, each with twice the gamma of the last.
    gamma : float, optional
        The (first) RBF's coefficient. By default, the inverse of the mean squared distance between instances, or half
        of that for "multi-rbf".
    tol : float, default=0.01
        The share of the objective below which a gain, or the cutting plane's gap, ends the search.
    max_rounds : int, default=50
        The most times that instances are chosen and the weights solved for.
    max_planes : int, default=1000
        The most cutting planes in one solve.

    Attributes
    ----------
    objectives_ : list
        Holds one list, the objective after each round of CCCP. BagClassifier lists the other attributes.
    """

    def _solve(self, space: Space, layout: BagIndex, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
        run = self._run(space, layout, LssvmLoss(layout, targets), np.arange(len(self.classes_))[:, None] == targets)
        self.objectives_ = [run.objectives]
        return *space.affine(run.weights[-1]), run.converged
