"""The primal stochastic solver of SyMIL's convex step (Algorithm 3.2, Eq. 3.17)."""

import numpy as np

from wsl_viz.svm.losses import SymilLoss
from wsl_viz.svm.spaces import LinearSpace

BATCH_BAGS = 32
FIRST_STEP = 3.0


class StochasticSolver:
    """Averaged SGD on ½|w|² + C bound(w), over batches of bags, with Bottou's step 1 / (t0 + t)."""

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
