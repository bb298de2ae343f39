"""The kernels by name, and their formula."""

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from wsl_viz.svm.packing import Matrix

KERNELS = {"linear": "linear", "rbf": "RBF", "multi-rbf": "multi-RBF"}
# How many RBFs a kernel is the mean of. Each has twice the gamma of the last. Saved models rely on these numbers.
WIDTHS = {"rbf": 1, "multi-rbf": 5}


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
