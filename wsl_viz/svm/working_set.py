"""The cutting planes of a 1-slack problem, and the quadratic program over them (Appendix B)."""

import daqp
import numpy as np

from wsl_viz.svm.spaces import Space

PATIENCE = 20  # a plane that this many programs in a row left unused is dropped


class WorkingSet:
    """A model of the risk, max(0, max_j <a_j, w> + b_j), for the objective ½|w|² + C risk(w).

    The thesis writes a plane as g = -a, c = b.
    """

    def __init__(self, space: Space, shape: tuple[int, ...], C: float) -> None:
        self.space, self.shape, self.C = space, shape, C
        self.offsets = np.empty(0)
        self.margins = np.empty(0)  # how far below the risk each plane must stay; only a non-convex risk needs it
        self._slopes = np.empty((PATIENCE, int(np.prod(shape))))
        self._gram = np.empty((0, 0))
        self._idle = np.empty(0, int)

    def add(self, slope: np.ndarray, offset: float, margin: float = 0.0) -> None:
        count = len(self.offsets)
        slot = int(self._idle.argmax()) if count and self._idle.max() >= PATIENCE else count
        if slot == count:
            columns = self.offsets, self.margins, self._idle
            self.offsets, self.margins, self._idle = (np.concatenate([column, [0]]) for column in columns)
            gram, self._gram = self._gram, np.empty((count + 1, count + 1))
            self._gram[:count, :count] = gram
            if count == len(self._slopes):
                self._slopes = np.concatenate([self._slopes, np.empty_like(self._slopes)])
        self._slopes[slot], self.offsets[slot], self.margins[slot], self._idle[slot] = slope.ravel(), offset, margin, 0
        self._gram[slot] = self._gram[:, slot] = self.dot(slope)

    def dot(self, w: np.ndarray) -> np.ndarray:
        """<a_j, w> for each plane."""
        return self._slopes[: len(self.offsets)] @ self.space.metric(w).ravel()

    def solve(self) -> tuple[np.ndarray, float]:
        """The model's minimiser w = -Σ α_j a_j and its minimum, from the dual

        max αᵀb - ½ αᵀHα   subject to α ≥ 0 and Σα ≤ C,   with H_ij = <a_i, a_j>.
        """
        count = len(self.offsets)
        hessian = self.C * self._gram  # in units of α / C
        # Planes can be linearly dependent; a ridge at the level of rounding keeps the program strictly convex.
        hessian.flat[:: count + 1] += 1e-7 * hessian.diagonal() + 1e-9
        upper, lower = np.ones(count + 1), np.zeros(count + 1)
        upper[:count], lower[count] = np.inf, -np.inf
        shares, *_ = daqp.solve(hessian, -self.offsets, np.ones((1, count)), upper, lower, primal_tol=1e-10)
        # Any feasible α gives a true lower bound, so a program that was solved badly cannot pass for convergence.
        shares = np.fmax(shares, 0)
        alpha = self.C * shares / max(1.0, shares.sum())
        self._idle = np.where(shares > 1e-9, 0, self._idle + 1)
        w = -(alpha @ self._slopes[:count]).reshape(self.shape)
        return w, float(alpha @ self.offsets - alpha @ self._gram @ alpha / 2)
