"""A head from a latent SVM: SyMIL, MANTRA or LSSVM, with an image's windows as the bag."""

import warnings
from itertools import compress

import numpy as np
import torch

from wsl_viz.errors import WslVizError
from wsl_viz.models.head import Head
from wsl_viz.progress import Progress
from wsl_viz.training.problem import Problem
from wsl_viz.training.settings import TrainSettings

MAX_SVM_BYTES = 4 * 2**30


def solve(problem: Problem, settings: TrainSettings, progress: Progress, stage: str) -> Head:
    """One multi-class problem where the solver has one, else a problem for each class."""
    from wsl_viz.svm import LSSVM, MANTRA, SyMIL

    if problem.encodings[0].regions.nbytes * len(problem) > MAX_SVM_BYTES:
        raise WslVizError(
            f"The SVM solvers hold at most {MAX_SVM_BYTES >> 30} GB of regions: use a larger region scale."
        )
    bags, truth = [encoding.regions.numpy() for encoding in problem.encodings], problem.targets
    ranking = settings.solver == "mantra" and settings.loss == "ap"
    solver = {"symil": SyMIL, "mantra": MANTRA, "lssvm": LSSVM}[settings.solver or ""]
    options = {"C": settings.svm_c} | ({"loss": "ap"} if ranking else {})
    # A class with no training image keeps no weights, and a bias that never wins.
    weight, bias = np.zeros((truth.shape[1], bags[0].shape[1])), np.full(truth.shape[1], -1.0)
    with warnings.catch_warnings(record=True) as caught:
        if settings.solver != "symil" and not (problem.multi_label or ranking):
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
    return Head(*layer, settings.chosen_pooling(), multi_label=problem.multi_label)
