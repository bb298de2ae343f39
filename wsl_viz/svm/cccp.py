"""The concave-convex procedure (Algorithm 3.1): fix each bag's latent instance, solve, and choose again."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from wsl_viz.svm.cutting_plane import minimise
from wsl_viz.svm.losses import LatentLoss
from wsl_viz.svm.spaces import Space, squared_norm

# (anchor, starting weights) -> the weights that minimise the convex bound, and whether that converged.
ConvexSolver: TypeAlias = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, bool]]


class Rounds(NamedTuple):
    weights: list[np.ndarray]  # after each round; the last is the solution
    objectives: list[float]
    converged: bool


def cutting_plane_solver(space: Space, loss: LatentLoss, C: float, tol: float, max_planes: int) -> ConvexSolver:
    def solve(anchor: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, bool]:
        solution = minimise(space, partial(loss.bound, anchor=anchor), C, w, tol, max_planes)
        return solution.w, solution.converged

    return solve


def cccp(
    space: Space,
    loss: LatentLoss,
    C: float,
    solve: ConvexSolver,
    anchor: np.ndarray,
    w: np.ndarray,
    tol: float,
    max_rounds: int,
) -> Rounds:
    """Minimise ½|w|² + C loss(w), from the first `anchor`, until a round gains under `tol` of the objective."""
    weights: list[np.ndarray] = []
    objectives: list[float] = []
    for _ in range(max_rounds):
        w, solved = solve(anchor, w)
        scores = space.scores(w)
        anchor = loss.anchor(scores)
        objective = squared_norm(space, w) / 2 + C * loss.bound(scores, anchor)[0]
        gain = objectives[-1] - objective if objectives else np.inf
        if gain > 0:  # a stochastic solver can end above its start
            weights.append(w)
            objectives.append(objective)
        if gain <= tol * objective:
            return Rounds(weights, objectives, solved)
    return Rounds(weights, objectives, False)
