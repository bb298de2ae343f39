"""The 1-slack cutting plane, for a convex risk (Algorithm 3.3) and for a non-convex one (Algorithm 4.1)."""

from typing import NamedTuple

import daqp
import numpy as np

from wsl_viz.svm.spaces import Risk, Space, squared_norm

# Planes are cut this far along the way from the best point to the program's solution. At 1, as printed in the
# thesis, the iterates swing widely and need several times as many planes to reach the same optimum.
REACH = 0.25
PATIENCE = 20  # a plane that this many programs in a row left unused is dropped


class WorkingSet:
    """A model of the risk, max(0, max_j <a_j, w> + b_j), for the objective ½|w|² + C risk(w).

    Appendix B writes a plane as g = -a, c = b.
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


class Solution(NamedTuple):
    w: np.ndarray
    objectives: list[float]  # the best so far, from the start on
    converged: bool


class Cut(NamedTuple):
    """The risk's tangent <slope, ·> + offset at w."""

    w: np.ndarray
    risk: float
    objective: float
    slope: np.ndarray
    offset: float
    gradient: np.ndarray  # the slope, with respect to the instance scores


def cut_at(space: Space, risk: Risk, C: float, w: np.ndarray, earlier: Cut | None = None) -> Cut:
    """If the gradient is mostly the same as an `earlier` one, only the changed instances are read."""
    scores = space.scores(w)
    value, gradient = risk(scores)
    objective = squared_norm(space, w) / 2 + C * value
    if earlier and 2 * np.count_nonzero(gradient != earlier.gradient) < np.count_nonzero(gradient != 0):
        slope = earlier.slope + space.combine(gradient - earlier.gradient)
    else:
        slope = space.combine(gradient)
    return Cut(w, value, objective, slope, value - float(np.vdot(gradient, scores)), gradient)


def minimise(
    space: Space, risk: Risk, C: float, start: np.ndarray, tol: float, max_planes: int, convex: bool = True
) -> Solution:
    """Minimise ½|w|² + C risk(scores of w), for a risk ≥ 0, until the planes' minimum is within `tol` of the best.

    `tol` is a share of the objective. The result is never worse than `start`.
    """
    planes = WorkingSet(space, start.shape, C)
    first = best = cut_at(space, risk, C, start)
    planes.add(best.slope, best.offset)
    objectives = [best.objective]
    for _ in range(max_planes):
        target, lower_bound = planes.solve()
        if best.objective - lower_bound <= tol * best.objective + 1e-9 * C:
            return Solution(best.w, objectives, True)
        cut = cut_at(space, risk, C, best.w + REACH * (target - best.w), first)
        if convex:
            planes.add(cut.slope, cut.offset)
        else:
            solve_conflict(planes, cut, best)
        best = min(best, cut, key=lambda point: point.objective)
        objectives.append(best.objective)
    return Solution(best.w, objectives, False)


def solve_conflict(planes: WorkingSet, cut: Cut, best: Cut) -> None:
    """Add a non-convex risk's plane so that the model stays below the risk at the best point (Do and Artières)."""
    space, C = planes.space, planes.C
    margin = squared_norm(space, cut.w - best.w) / (2 * C)
    if cut.objective < best.objective:
        planes.margins += margin
        planes.offsets = np.minimum(planes.offsets, cut.risk - planes.dot(cut.w) - planes.margins)
        planes.add(cut.slope, cut.offset)
        return

    def lowest_offset(slope: np.ndarray) -> float:
        """Below this offset, the planes would predict a gain at the new point, and the search would return to it."""
        return (best.objective - squared_norm(space, cut.w) / 2) / C - float(np.vdot(slope, space.metric(cut.w)))

    slope, offset = cut.slope, cut.offset
    highest_offset = best.risk - float(np.vdot(slope, space.metric(best.w))) - margin
    if offset > highest_offset:
        if lowest_offset(slope) > highest_offset:
            slope = -best.w / C
        offset = lowest_offset(slope)
    planes.add(slope, offset, margin)
