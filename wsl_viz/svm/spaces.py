"""The kernels, and their feature spaces: linear, exact and Nyström. The solvers use only their common methods.

A loss is a function of the instance scores, [n] or [K, n]. A space turns weights into those scores, and a gradient
with respect to the scores into one with respect to the weights, so every loss works with any kernel.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from wsl_viz.errors import WslVizError
from wsl_viz.svm.bag_index import BagIndex, Matrix

KERNELS = {"linear": "linear", "rbf": "RBF", "multi-rbf": "multi-RBF"}
# How many RBFs a kernel is the mean of. Each has twice the gamma of the last. Saved models rely on these numbers.
WIDTHS = {"rbf": 1, "multi-rbf": 5}
MAX_KERNEL_INSTANCES = 15_000  # the kernel matrix then takes 0.9 GB
MAX_EXACT_INSTANCES = 8_000  # past this, the multi-RBF kernel is approximated through landmarks
LANDMARKS = 1_024
MAX_LANDMARK_INSTANCES = 200_000  # their coordinates then take 0.8 GB
_LIMITS = {"rbf": MAX_KERNEL_INSTANCES, "multi-rbf": MAX_LANDMARK_INSTANCES}

# Instance scores -> the loss, and its subgradient with respect to those scores.
Risk: TypeAlias = Callable[[np.ndarray], tuple[float, np.ndarray]]


def usual_gamma(radius: float, widths: int) -> float:
    """The inverse of the mean squared distance between instances. Of several RBFs, the second has that."""
    return 1 / (2 * radius**2) / min(widths, 2)


def mean_of_rbfs(exponents: np.ndarray, widths: int) -> np.ndarray:
    """The mean of exp(e), exp(2e), exp(4e)... for exponents e = -gamma |a - b|², which it overwrites."""
    rbf = np.exp(exponents, out=exponents)
    total = rbf.copy()
    for _ in range(widths - 1):
        total += np.square(rbf, out=rbf)
    return np.divide(total, widths, out=total)


def kernel_matrix(these: Matrix, those: Matrix, gamma: float, widths: int) -> np.ndarray:
    """[m, D] and [v, D] -> [m, v], in double precision."""
    return mean_of_rbfs(-gamma * euclidean_distances(these.astype(float), those, squared=True), widths)


def centre_and_radius(instances: Matrix) -> tuple[np.ndarray, float]:
    """The mean instance [D], and the root mean squared distance to it (1 if all instances are equal)."""
    count = instances.shape[0]
    if sparse.issparse(instances):
        centre = np.asarray(instances.mean(axis=0, dtype=float)).ravel()
        squares = row_norms(instances, squared=True).sum(dtype=float) - count * centre @ centre
    else:
        centre = instances.mean(axis=0, dtype=float)
        origin, rows = centre.astype(instances.dtype), 1 + 2**16 // instances.shape[1]
        blocks = (instances[start : start + rows] - origin for start in range(0, count, rows))
        squares = sum(float(np.vdot(block, block)) for block in blocks)
    return centre, float(np.sqrt(squares / count)) if squares > 1e-20 * count * (centre @ centre) else 1.0


class LinearSpace:
    """Φ(x) = [x - centre, radius], never stored. The last weight is thus an intercept that suits any scale."""

    def __init__(self, instances: Matrix) -> None:
        self.instances = instances
        self.centre, self.radius = centre_and_radius(instances)
        self.dimension = instances.shape[1] + 1

    def affine(self, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[..., D + 1] -> coefficients [..., D] and intercepts [...] on the features as given."""
        return w[..., :-1], w[..., -1] * self.radius - w[..., :-1] @ self.centre

    def scores(self, w: np.ndarray, instances: Matrix = None) -> np.ndarray:
        """<w, Φ(x)> for some instances, or for all: [..., D + 1] -> [..., n]."""
        return self.expand(*self.affine(w), instances)

    def expand(self, coef: np.ndarray, intercept: np.ndarray, instances: Matrix = None) -> np.ndarray:
        """The scores of a model in the form that `affine` gives."""
        instances = self.instances if instances is None else instances
        return np.add((instances @ coef.T.astype(instances.dtype)).T, intercept[..., None], order="C")

    def combine(self, weights: np.ndarray, instances: Matrix = None) -> np.ndarray:
        """Σ weights[h] Φ(x_h): [..., n] -> [..., D + 1]."""
        instances = self.instances if instances is None else instances
        total = weights.sum(axis=-1, keepdims=True)
        summed = _weighted_rows(weights, instances) - total * self.centre
        return np.concatenate([summed, total * self.radius], axis=-1)

    def metric(self, w: np.ndarray) -> np.ndarray:
        """The vector whose plain dot product with any v is <v, w>."""
        return w


class KernelSpace:
    """k(a, b) = exp(-gamma |a - b|²) + 1, or the mean of that at several `widths`. The constant gives an intercept.

    A weight vector Σ a[h] Φ(x_h) is stored as [a, K a], so that sums of vectors carry their scores along.
    """

    def __init__(self, instances: Matrix, gamma: float | None, widths: int = 1) -> None:
        self.instances, self.dimension, self.widths = instances, 2 * instances.shape[0], widths
        centre, radius = centre_and_radius(instances)
        self.gamma = gamma or usual_gamma(radius, widths)
        points = instances if sparse.issparse(instances) else instances - centre
        self._points = (points * np.sqrt(2 * self.gamma)).astype(np.float32)
        self._half_norms = row_norms(self._points, squared=True) / 2
        self._kernel = np.empty((instances.shape[0],) * 2, np.float32)
        self._known = np.zeros(instances.shape[0], bool)

    def rows(self, wanted: np.ndarray) -> np.ndarray:
        """The [n, n] kernel matrix, with at least these rows filled. Most instances are never selected."""
        missing = wanted[~self._known[wanted]]
        for start in range(0, len(missing), 128):
            block = missing[start : start + 128]
            # scikit-learn's rbf_kernel would check and measure all the points again for every few rows.
            products = safe_sparse_dot(self._points[block], self._points.T, dense_output=True)
            products -= self._half_norms
            products -= self._half_norms[block, None]
            self._kernel[block] = mean_of_rbfs(np.minimum(products, 0, out=products), self.widths)
        self._known[missing] = True
        return self._kernel

    def affine(self, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[..., 2n] -> each instance's coefficient [..., n], and intercepts [...]."""
        coef = w[..., : self.dimension // 2]
        return coef, coef.sum(axis=-1)

    def scores(self, w: np.ndarray) -> np.ndarray:
        return w[..., self.dimension // 2 :]

    def combine(self, weights: np.ndarray) -> np.ndarray:
        return np.concatenate([weights, self.expand(*self.affine(weights))], axis=-1)

    def expand(self, coef: np.ndarray, intercept: np.ndarray) -> np.ndarray:
        kernel = self.rows(np.flatnonzero(np.atleast_2d(coef).any(axis=0)))
        product = coef.astype(np.float32) @ kernel if coef.all() else _sparse_product(coef, kernel)
        return product + intercept[..., None]

    def metric(self, w: np.ndarray) -> np.ndarray:
        return np.concatenate([self.scores(w), np.zeros_like(self.scores(w))], axis=-1)

    def support(self, coef: np.ndarray) -> tuple[Matrix, np.ndarray]:
        """The instances [V, D] that a model needs, one at least, and their weights [R, V]."""
        used = np.flatnonzero(coef.any(axis=0) | (np.arange(coef.shape[1]) == 0))
        return self.instances[used], coef[:, used]


class LandmarkSpace(LinearSpace):
    """The part of a kernel's space that some instances span (Nyström's method), at a cost in proportion to n.

    These landmarks are drawn evenly from the bags, so that a few large bags do not take them all.
    """

    def __init__(self, instances: Matrix, layout: BagIndex, gamma: float | None, widths: int) -> None:
        self.gamma = gamma or usual_gamma(centre_and_radius(instances)[1], widths)
        count, chances = layout.n_instances, layout.uniform / layout.n_bags
        self._landmarks = instances[np.random.default_rng(0).choice(count, LANDMARKS, replace=False, p=chances)]
        values, vectors = np.linalg.eigh(kernel_matrix(self._landmarks, self._landmarks, self.gamma, widths))
        kept = values > 1e-6 * values[-1]  # repeated landmarks add no direction
        self._basis = vectors[:, kept] / np.sqrt(values[kept])
        coordinates = np.empty((count, kept.sum()), np.float32)
        for rows in gen_batches(count, 1024):
            coordinates[rows] = kernel_matrix(instances[rows], self._landmarks, self.gamma, widths) @ self._basis
        super().__init__(coordinates)

    def support(self, coef: np.ndarray) -> tuple[Matrix, np.ndarray]:
        """The landmarks [V, D] and their weights [R, V]."""
        return self._landmarks, coef @ self._basis.T


Space: TypeAlias = LinearSpace | KernelSpace


def make_space(kernel: str, instances: Matrix, layout: BagIndex, gamma: float | None) -> Space:
    check_kernel_size(kernel, layout.n_instances)
    if kernel == "linear":
        return LinearSpace(instances)
    if kernel == "multi-rbf" and layout.n_instances > MAX_EXACT_INSTANCES:
        return LandmarkSpace(instances, layout, gamma, WIDTHS[kernel])
    return KernelSpace(instances, gamma, WIDTHS[kernel])


def check_kernel_size(kernel: str, n_instances: int, place: str = "") -> None:
    if n_instances > _LIMITS.get(kernel, np.inf):
        raise WslVizError(
            f"{place}{n_instances:,} instances are past the {KERNELS[kernel]} kernel's limit of {_LIMITS[kernel]:,}; "
            "use the linear kernel."
        )


def squared_norm(space: Space, w: np.ndarray) -> float:
    return float(np.vdot(w, space.metric(w)))


def _weighted_rows(weights: np.ndarray, matrix: Matrix) -> np.ndarray:
    """weights @ matrix. A loss touches few instances of each bag, which pays to exploit on a large matrix."""
    if sparse.issparse(matrix) or matrix.size < 2**19:
        return weights.astype(matrix.dtype) @ matrix
    return _sparse_product(weights, matrix)


def _sparse_product(weights: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """weights @ matrix, reading only the rows that have a weight."""
    used = np.flatnonzero(weights != 0)  # several times quicker than on the floats
    ends = used.searchsorted(np.arange(0, weights.size + 1, len(matrix)))
    compressed = (weights.ravel()[used].astype(matrix.dtype), used % len(matrix), ends)
    product = sparse.csr_array(compressed, shape=(len(ends) - 1, len(matrix))) @ matrix
    return product.reshape(*weights.shape[:-1], -1)
