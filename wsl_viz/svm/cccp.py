"""The concave-convex procedure (Algorithm 3.1): fix each bag's latent instance, solve, and choose again."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from wsl_viz.svm.cutting_plane import minimise
from wsl_viz.svm.losses import LatentLoss
from wsl_viz.svm.packing import Layout
from wsl_viz.svm.spaces import Space, squared_norm

# (anchor, starting weights) -> the weights that minimise the convex bound, and whether that converged.
ConvexSolver: TypeAlias = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, bool]]

FLAT = 0.5  # scores that span less than this, against a margin of 1, do not tell instances apart


class Rounds(NamedTuple):
    weights: list[np.ndarray]  # after each round; the last is the solution
    objectives: list[float]
    converged: bool


def cutting_plane_solver(space: Space, loss: LatentLoss, C: float, tol: float, max_planes: int) -> ConvexSolver:
    def solve(anchor: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, bool]:
        solution = minimise(space, partial(loss.bound, anchor=anchor), C, w, tol, max_planes)
        return solution.w, solution.converged

    return solve


def centroid_scores(space: Space, layout: Layout, members: np.ndarray) -> np.ndarray:
    """Scores [..., n] along the line from the other bags' centroid to that of the boolean `members` [..., N]."""
    inside = members.sum(axis=-1, keepdims=True)
    contrast = np.where(members, 1 / inside, -1 / (layout.n_bags - inside))
    return space.scores(space.combine(layout.uniform * layout.spread(contrast)))


def cccp(
    space: Space,
    loss: LatentLoss,
    C: float,
    solve: ConvexSolver,
    first_anchors: Sequence[Callable[[], np.ndarray]],
    start: np.ndarray,
    tol: float,
    max_rounds: int,
) -> Rounds:
    """Minimise ½|w|² + C loss(w), until a round gains under `tol` of the objective.

    When bags are large and overlap, no w can make an arbitrary instance the best of its bag, and the first round ends
    at w = 0, which CCCP never leaves. So `first_anchors` are tried in turn, until one gives scores that are not flat.
    """
    for first_anchor in first_anchors:
        w, solved = solve(first_anchor(), start)
        if np.ptp(space.scores(w), axis=-1).max() > FLAT:
            break
    weights: list[np.ndarray] = []
    objectives: list[float] = []
    while True:
        scores = space.scores(w)
        anchor = loss.anchor(scores)
        objective = squared_norm(space, w) / 2 + C * loss.bound(scores, anchor)[0]
        gain = objectives[-1] - objective if objectives else np.inf
        if gain > 0:  # a stochastic solver can end above its start
            weights.append(w)
            objectives.append(objective)
        if gain <= tol * objective or len(weights) >= max_rounds:
            return Rounds(weights, objectives, solved and gain <= tol * objective)
        w, solved = solve(anchor, w)
