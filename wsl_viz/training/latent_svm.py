"""A head from a latent SVM: SyMIL, MANTRA or LSSVM, with an image's windows as the bag."""

import warnings
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import torch

from wsl_viz.bag import Bag
from wsl_viz.data.splits import spread
from wsl_viz.errors import WslVizError
from wsl_viz.grid import Grid
from wsl_viz.models.head import Head
from wsl_viz.progress import SILENT, Progress
from wsl_viz.training.objective import Problem
from wsl_viz.training.settings import TrainSettings

MAX_SVM_BYTES = 4 * 2**30
WORKING_BYTES = 1 << 28  # of regions, past which bags that are not single images are mined
MINING_ROUNDS, MINED = 3, 32  # regions of each bag in a round


def fit_svm(problem: Problem, settings: TrainSettings, progress: Progress, stage: str) -> Head:
    """Large bags are fitted on a working set of their regions, which grows as in hard-negative mining.

    Only a bag's highest and lowest regions enter the loss. So each round adds those of the last round's weights,
    starting from a fit to the bags' means.
    """
    first = problem.encodings[0]
    if isinstance(first.layout, Grid) or _region_bytes(problem) <= WORKING_BYTES:
        return _fit(problem, settings, progress, stage)
    means = [Bag.of(bag.mean[None]) for bag in problem.encodings]
    head, sets = _fit(replace(problem, encodings=means), settings, SILENT, stage), [bag.features for bag in means]
    for done in range(MINING_ROUNDS):
        progress.step(stage, done, MINING_ROUNDS)
        for index, bag in enumerate(problem.encodings):
            scores, count = head.maps(bag), min(bag.layout.regions, max(1, MINED // (2 * len(head.weight))))
            places = torch.cat([scores.topk(count).indices, scores.topk(count, largest=False).indices]).unique()
            sets[index] = torch.cat([sets[index], bag.features[places].float()]).unique(dim=0)
        last = done == MINING_ROUNDS - 1
        head = _fit(replace(problem, encodings=list(map(Bag.of, sets))), settings, progress if last else SILENT, stage)
    return head


def _region_bytes(problem: Problem) -> float:
    """In float32, judged by a few of the bags."""
    sizes = [problem.encodings[index].features.numel() for index in spread(range(len(problem)), 8)]
    return 4 * len(problem) * float(np.mean(sizes))


def _fit(problem: Problem, settings: TrainSettings, progress: Progress, stage: str) -> Head:
    """One multi-class problem if the solver has one and the classes compete, else a problem for each class."""
    from wsl_viz.svm import LSSVM, MANTRA, SyMIL

    if problem.encodings[0].regions.nbytes * len(problem) > MAX_SVM_BYTES:
        raise WslVizError(
            f"The SVM solvers hold at most {MAX_SVM_BYTES >> 30} GB of regions: use a larger region scale."
        )
    bags, truth = [encoding.regions.numpy() for encoding in problem.encodings], problem.targets
    loss = settings.chosen_loss(problem.task)
    ranking = settings.solver == "mantra" and loss == "ap"
    solver = {"symil": SyMIL, "mantra": MANTRA, "lssvm": LSSVM}[settings.solver or ""]
    options: dict[str, Any] = {"C": settings.svm_c} | ({"loss": "ap"} if ranking else {})
    # A class with no training image keeps no weights, and a bias that never wins.
    weight, bias = np.zeros((truth.shape[1], bags[0].shape[1])), np.full(truth.shape[1], -1.0)
    with warnings.catch_warnings(record=True) as caught:
        if settings.solver != "symil" and loss == "cross-entropy":
            progress.step(stage, 0, 1)
            fitted = solver(**options).fit(bags, truth.argmax(axis=1))
            weight[fitted.classes_], bias[fitted.classes_] = fitted.coef_, fitted.intercept_
        else:
            for label, column in enumerate(truth.T):
                progress.step(stage, label, truth.shape[1])
                if (column > 0).any() and (column == 0).any():
                    fitted = solver(**options).fit(list(compress(bags, column >= 0)), column[column >= 0])
                    # With a row for "absent" and one for "present", their difference is the class's map.
                    sign = np.array([-1.0, 1.0])[-len(fitted.coef_) :]
                    weight[label], bias[label] = sign @ fitted.coef_, sign @ fitted.intercept_
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        progress.warn(message)
    layer = torch.tensor(weight).float()[:, None], torch.tensor(bias).float()[:, None]
    return Head(*layer, settings.chosen_pooling(), task=problem.task)
