"""The concave-convex procedure (Algorithm 3.1): fix each bag's latent instance, solve, and choose again."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from wsl_viz.svm.bag_index import BagIndex
from wsl_viz.svm.cutting_plane import minimise
from wsl_viz.svm.losses import LatentLoss, SymilLoss
from wsl_viz.svm.spaces import LinearSpace, Space, squared_norm

# (anchor, starting weights) -> the weights that minimise the convex bound, and whether that converged.
ConvexSolver: TypeAlias = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, bool]]

FLAT = 0.5  # scores that span less than this, against a margin of 1, do not tell instances apart
BATCH_BAGS, FIRST_STEP = 32, 3.0  # of the stochastic solver


class Rounds(NamedTuple):
    weights: list[np.ndarray]  # after each round; the last is the solution
    objectives: list[float]
    converged: bool


def cutting_plane_solver(space: Space, loss: LatentLoss, C: float, tol: float, max_planes: int) -> ConvexSolver:
    def solve(anchor: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, bool]:
        solution = minimise(space, partial(loss.bound, anchor=anchor), C, w, tol, max_planes)
        return solution.w, solution.converged

    return solve


class StochasticSolver:
    """Algorithm 3.2: averaged SGD on ½|w|² + C bound(w), over batches of bags, with Bottou's step 1 / (t0 + t)."""

    def __init__(self, space: LinearSpace, loss: SymilLoss, C: float, epochs: int, rng: np.random.RandomState) -> None:
        self.space, self.C, self.rng = space, C, rng
        count = loss.layout.n_bags
        self.batches = [loss.subset(bags) for bags in np.array_split(rng.permutation(count), -(-count // BATCH_BAGS))]
        self.epochs = epochs
        # The first step then moves a bag's score by about the margin, whatever C and the features' scale.
        steepness = loss.weights.mean() + loss.lam + (loss.proportion.steepness if loss.proportion else 0)
        self.time = 1 + C * steepness * space.radius**2 / FIRST_STEP

    def __call__(self, anchor: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, bool]:
        order = np.concatenate([self.rng.permutation(len(self.batches)) for _ in range(self.epochs)])
        average = w
        for step, index in enumerate(order):
            loss, rows = self.batches[index]
            instances = self.space.instances[rows]
            _, gradient = loss.bound(self.space.scores(w, instances), anchor[rows])
            self.time += 1
            w = w - (w + self.C * self.space.combine(gradient, instances)) / self.time
            average = average + (w - average) * 4 / (step + 4)
        return average, True  # SGD has no test of its own; CCCP stops once a round gains nothing


def centroid_scores(space: Space, layout: BagIndex, members: np.ndarray) -> np.ndarray:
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
