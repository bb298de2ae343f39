"""The toy experiment of section 3.4.1.1: bags drawn from two overlapping Gaussians, SyMIL against LSVM."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, cross_val_score

from wsl_viz.svm import LSVM, SyMIL

SEPARATIONS = tuple(step / 10 for step in range(1, 11))
BAGS_A_CLASS, BAG_SIZE, FOLDS = 500, 20, 5
MODELS = {"SyMIL": SyMIL(C=1e4, tol=1e-3), "LSVM": LSVM(C=1e4, tol=1e-3)}  # the thesis's C


@dataclass(frozen=True, eq=False)
class Round:
    """A model after one round of CCCP."""

    coef: np.ndarray  # [2]
    intercept: float
    selected: np.ndarray  # [training bags, 2]: the instance that stands for each bag in training
    objective: float
    accuracy: float  # per cent, on the held-out bags


def toy_bags(separation: float, bags_a_class: int = BAGS_A_CLASS) -> tuple[np.ndarray, np.ndarray]:
    """Bags [N, BAG_SIZE, 2] and alternating labels of +1 and -1. A bag's instances follow N(y separation (1, 1), I).

    The noise is the same at every separation, so that only the distance changes.
    """
    signs = np.tile([1, -1], bags_a_class)
    noise = np.random.default_rng(0).standard_normal((len(signs), BAG_SIZE, 2))
    return noise + separation * signs[:, None, None], signs


def training_rounds(method: str, separation: float) -> list[Round]:
    """Train one of MODELS on the first four fifths of the bags, and score every round on the rest."""
    bags, signs = toy_bags(separation)
    split = len(bags) - len(bags) // FOLDS
    model = clone(MODELS[method]).fit(bags[:split], signs[:split])
    # SyMIL looks for the most negative instance of a negative bag. LSVM takes every bag's most positive one.
    direction = signs[:split, None] if model.uses_minimum else 1
    rounds = []
    for (coef, intercept), objective in zip(model.path_[0], model.objectives_[0], strict=True):
        model.coef_, model.intercept_ = coef[None], np.array([intercept])
        selected = bags[np.arange(split), (direction * (bags[:split] @ coef)).argmax(axis=1)]
        rounds.append(
            Round(coef, float(intercept), selected, objective, 100 * model.score(bags[split:], signs[split:]))
        )
    return rounds


def toy_accuracy(method: str, separation: float) -> float:
    """A point of Figure 3.4: the mean over five folds, in per cent."""
    return 100 * float(cross_val_score(MODELS[method], *toy_bags(separation), cv=StratifiedKFold(FOLDS)).mean())
