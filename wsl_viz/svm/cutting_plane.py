"""The 1-slack cutting plane, for a convex risk (Algorithm 3.3) and for a non-convex one (Algorithm 4.1)."""

from typing import NamedTuple

import numpy as np

from wsl_viz.svm.spaces import Risk, Space, squared_norm
from wsl_viz.svm.working_set import WorkingSet

# Planes are cut this far along the way from the best point to the program's solution. At 1, as printed in the
# thesis, the iterates swing widely and need several times as many planes to reach the same optimum.
REACH = 0.25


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
    """Where a gradient weighs most instances as an `earlier` one did, only the others are read."""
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
        """With less, the model would promise a gain at the new point, and the search would return there."""
        return (best.objective - squared_norm(space, cut.w) / 2) / C - float(np.vdot(slope, space.metric(cut.w)))

    slope, offset = cut.slope, cut.offset
    highest_offset = best.risk - float(np.vdot(slope, space.metric(best.w))) - margin
    if offset > highest_offset:
        if lowest_offset(slope) > highest_offset:
            slope = -best.w / C
        offset = lowest_offset(slope)
    planes.add(slope, offset, margin)
