"""mi-SVM and MI-SVM (Andrews et al. 2003): an ordinary SVM, refitted until what it is given stops changing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.svm import SVC
from sklearn.utils.extmath import safe_sparse_dot

from wsl_viz.svm.bag_index import BagIndex, Matrix
from wsl_viz.svm.base import BagClassifier
from wsl_viz.svm.cutting_plane import minimise
from wsl_viz.svm.spaces import KernelSpace, LinearSpace, Space

# LIBSVM is exact, and quickest on few instances. Its time grows as their square, and the cutting plane's in proportion.
MAX_LIBSVM_INSTANCES = 1_500

Fitted = tuple[np.ndarray, np.ndarray, bool]  # coefficients, intercept, and whether the solver converged
# Takes examples, as sparse weights [m, n] on the instances, and their boolean labels [m].
Trainer = Callable[[Matrix, np.ndarray], Fitted]


@dataclass(eq=False, repr=False, kw_only=True)
class _AlternatingSVM(BagClassifier):
    """Minimises ½|w|² + C / N Σ [1 - y s]₊ over a choice of examples; N is the number of bags."""

    max_rounds: int = 50

    def _solve(self, space: Space, layout: BagIndex, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
        large = layout.n_instances > MAX_LIBSVM_INSTANCES
        C = self.C / layout.n_bags
        train = _cutting_plane(space, C) if isinstance(space, LinearSpace) and large else _libsvm(space, C)
        runs = [self._alternate(train, space, layout, signs > 0) for signs in self._one_versus_all(targets)]
        coef, intercept, converged = zip(*runs, strict=True)
        return np.array(coef), np.array(intercept), all(converged)

    def _alternate(self, train: Trainer, space: Space, layout: BagIndex, positive: np.ndarray) -> Fitted:
        examples, labels = self._first_examples(layout, positive)
        seen = set()
        for _ in range(self.max_rounds):
            seen.add((examples.indices.tobytes(), labels.tobytes()))
            coef, intercept, solved = train(examples, labels)
            examples, labels = self._next_examples(layout, positive, space.expand(coef, intercept))
            if (examples.indices.tobytes(), labels.tobytes()) in seen:
                return coef, intercept, solved
        return coef, intercept, False

    def _first_examples(self, layout: BagIndex, positive: np.ndarray) -> tuple[Matrix, np.ndarray]:
        raise NotImplementedError

    def _next_examples(self, layout: BagIndex, positive: np.ndarray, scores: np.ndarray) -> tuple[Matrix, np.ndarray]:
        raise NotImplementedError


class InstanceSVM(_AlternatingSVM):
    """mi-SVM. Every instance is an example. In a positive bag it takes the label of its score, and the best is +1.

    Parameters
    ----------
    C : float, default=100.0
        The weight of the loss against ½|w|². Higher fits the training bags more closely.
    kernel : {"linear", "rbf", "multi-rbf"}, default="linear"
        How instances are compared. "multi-rbf" is the mean of five RBFs, each with twice the gamma of the last.
    gamma : float, optional
        The (first) RBF's coefficient. By default, the inverse of the mean squared distance between instances, or half
        of that for "multi-rbf".
    max_rounds : int, default=50
        The most times that instances are chosen and the weights solved for.
    """

    def _first_examples(self, layout: BagIndex, positive: np.ndarray) -> tuple[Matrix, np.ndarray]:
        return self._next_examples(layout, positive, np.ones(layout.n_instances))

    def _next_examples(self, layout: BagIndex, positive: np.ndarray, scores: np.ndarray) -> tuple[Matrix, np.ndarray]:
        labels = layout.spread(positive) & (scores > 0)
        labels[layout.argmax(scores)[positive]] = True
        return _selection(np.arange(layout.n_instances), layout), labels


class WitnessSVM(_AlternatingSVM):
    """MI-SVM. The examples are all negative instances and one witness a positive bag: its mean, then its best.

    Parameters
    ----------
    C : float, default=100.0
        The weight of the loss against ½|w|². Higher fits the training bags more closely.
    kernel : {"linear", "rbf", "multi-rbf"}, default="linear"
        How instances are compared. "multi-rbf" is the mean of five RBFs, each with twice the gamma of the last.
    gamma : float, optional
        The (first) RBF's coefficient. By default, the inverse of the mean squared distance between instances, or half
        of that for "multi-rbf".
    max_rounds : int, default=50
        The most times that instances are chosen and the weights solved for.
    """

    def _first_examples(self, layout: BagIndex, positive: np.ndarray) -> tuple[Matrix, np.ndarray]:
        ends = np.append(layout.starts, layout.n_instances)
        means = sparse.csr_array((layout.uniform, np.arange(layout.n_instances), ends))
        negatives = _selection(np.flatnonzero(layout.spread(~positive)), layout)
        examples = sparse.vstack([means[positive], negatives], format="csr")
        return examples, np.arange(examples.shape[0]) < positive.sum()

    def _next_examples(self, layout: BagIndex, positive: np.ndarray, scores: np.ndarray) -> tuple[Matrix, np.ndarray]:
        rows = np.append(layout.argmax(scores)[positive], np.flatnonzero(layout.spread(~positive)))
        return _selection(rows, layout), np.arange(len(rows)) < positive.sum()


def _selection(rows: np.ndarray, layout: BagIndex) -> Matrix:
    return sparse.csr_array((np.ones(len(rows)), rows, np.arange(len(rows) + 1)), (len(rows), layout.n_instances))


def _libsvm(space: Space, C: float) -> Trainer:
    """The kernel matrix is computed once, where a loop around SVC would compute it in every round."""
    if isinstance(space, KernelSpace):
        kernel = space.rows(np.arange(space.instances.shape[0]))
    else:
        # LIBSVM keeps a kernel in single precision, for which dense points must be near the origin.
        origin = 0 * space.centre if sparse.issparse(space.instances) else space.centre
        points = (space.instances - origin if origin.any() else space.instances).astype(np.float32)
        kernel = safe_sparse_dot(points, points.T, dense_output=True)

    def train(examples: Matrix, labels: np.ndarray) -> Fitted:
        if examples.nnz == len(labels):  # single instances: all of them in order, or a selection
            rows = examples.indices
            gram = kernel if np.array_equal(rows, np.arange(len(kernel))) else kernel[rows].take(rows, axis=1)
        else:
            weights = examples.astype(kernel.dtype)
            gram = weights @ (weights @ kernel).T
        with config_context(assume_finite=True, skip_parameter_validation=True):
            svm = SVC(C=C, kernel="precomputed", max_iter=2_000 * len(labels)).fit(gram, labels)
        coef = np.bincount(svm.support_, svm.dual_coef_[0], len(labels)) @ examples
        intercept = svm.intercept_[0]
        if isinstance(space, LinearSpace):
            coef = (coef.astype(np.float32) @ points).astype(float)
            intercept -= coef @ origin
        return coef, intercept, svm.fit_status_ == 0

    return train


def _cutting_plane(space: LinearSpace, C: float) -> Trainer:
    """Each round starts from the last one's weights."""
    w = np.zeros(space.dimension)

    def train(examples: Matrix, labels: np.ndarray) -> Fitted:
        nonlocal w
        signs, transposed = np.where(labels, 1.0, -1.0), examples.T.tocsr()

        def hinge(scores: np.ndarray) -> tuple[float, np.ndarray]:
            slack = np.maximum(0, 1 - signs * (examples @ scores))
            return float(slack.sum()), transposed @ (-signs * (slack > 0))

        w, _, converged = minimise(space, hinge, C, w, tol=0.01, max_planes=1000)
        return *space.affine(w), converged

    return train
