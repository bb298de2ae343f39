"""Repeated, stratified cross-validation of several recipes on the same folds."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError
from sklearn.model_selection import RepeatedStratifiedKFold

from wsl_viz.bags.bagset import BagSet
from wsl_viz.bags.recipes import METHODS, Recipe
from wsl_viz.errors import WslVizError
from wsl_viz.progress import SILENT, Progress
from wsl_viz.storage import write_file
from wsl_viz.svm.spaces import KERNELS, check_kernel_size

USUAL_FOLDS = 10
MAX_REPEATS = 100


class Fold(BaseModel):
    """The predictions for the bags in `test`, by a model trained on the other bags."""

    test: list[int]
    predicted: list[int]
    scores: list[float]
    settings: list[dict[str, float]]
    kernel: str | None = None  # folds that were stored before there was a choice have their recipe's


@dataclass(frozen=True, eq=False)
class Validation:
    """One recipe's folds, repeat after repeat."""

    recipe: Recipe
    data: BagSet
    folds: list[Fold]
    repeats: int

    @property
    def accuracies(self) -> np.ndarray:
        """Per cent, [repeats, folds]."""
        correct = [np.mean(self.data.targets[fold.test] == fold.predicted) for fold in self.folds]
        return 100 * np.reshape(correct, (self.repeats, -1))

    def figures(self) -> dict[str, Any]:
        """`std` is over all folds, and `repeat_std` over the means of the repeats."""
        accuracies = self.accuracies
        return {
            "method": self.recipe.method,
            "kernel": self.recipe.kernel,
            "accuracy": float(accuracies.mean()),
            "std": float(accuracies.std(ddof=1)),
            "repeat_std": float(accuracies.mean(axis=1).std(ddof=1)) if self.repeats > 1 else None,
            "folds": accuracies.shape[1],
            "repeats": self.repeats,
            "fold_accuracies": accuracies.ravel().tolist(),
            "settings": [fold.settings for fold in self.folds],
            "fold_kernels": [fold.kernel or self.recipe.kernel for fold in self.folds],
        }


def chosen_kernels(figures: dict[str, Any]) -> str:
    """In words, which kernels the folds chose; nothing, if they had no choice."""
    if figures["kernel"] != "auto":
        return ""
    title, kernels = METHODS[figures["method"]].title, figures["fold_kernels"]
    [(most, count)] = Counter(kernels).most_common(1)
    return f"{title} chose the {KERNELS[most]} kernel in {count} of {len(kernels)} folds."


def cross_validate(
    data: BagSet,
    recipes: Sequence[Recipe],
    folds: int | None = None,
    repeats: int = 1,
    seed: int = 0,
    progress: Progress = SILENT,
    checkpoints: Path | None = None,
) -> list[Validation]:
    """Score methods on the same stratified folds. Scaling and every setting are fitted inside a fold's training bags.

    Parameters
    ----------
    data : BagSet
        Labelled bags.
    recipes : list of Recipe
        The methods.
    folds : int, optional
        By default 10, or as many as the smallest class has bags.
    repeats : int, default=1
        How many times the folds are drawn, up to 100.
    seed : int, default=0
        Decides the folds.
    progress : Progress, optional
        Receives progress reports and warnings. By default nothing is shown.
    checkpoints : Path, optional
        A folder that keeps each fold's result, so that a second call does not redo it.

    Returns
    -------
    list of Validation
        One for each recipe, with `accuracies` [repeats, folds] in per cent, which its `figures()` sums up.
    """
    splits = make_folds(data, recipes, folds, repeats, seed)
    results = []
    said: set[str] = set()
    for index, recipe in enumerate(recipes):
        done = []
        for number, (train, test) in enumerate(splits):
            progress.step("Cross-validating", index * len(splits) + number, len(recipes) * len(splits))
            path = checkpoints / f"{index}-{number}.json" if checkpoints else None
            with reporting_warnings(progress, said):
                done.append(_stored(path) or _store(path, _run_fold(data, recipe, train, test, seed)))
        results.append(Validation(recipe, data, done, repeats))
    progress.step("Cross-validating", len(recipes) * len(splits), len(recipes) * len(splits))
    return results


def make_folds(
    data: BagSet, recipes: Sequence[Recipe], folds: int | None, repeats: int, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The (training, test) bags of each fold. Whatever would fail later is refused here."""
    for recipe in recipes:
        recipe.check()
    if len(data.classes) < 2:
        found = f"all have the label {data.classes[0]!r}" if data.classes else "have no labels"
        raise WslVizError(f"{data.name}: training needs two classes or more, and these bags {found}.")
    counts = np.bincount(data.targets)
    folds = max(2, min(USUAL_FOLDS, counts.min())) if folds is None else folds
    if folds < 2 or not 1 <= repeats <= MAX_REPEATS or not 0 <= seed < 2**32:
        raise WslVizError(f"Choose 2 folds or more, 1 to {MAX_REPEATS} repeats, and a seed from 0 to {2**32 - 1}.")
    if counts.min() < folds:
        raise WslVizError(
            f"{data.name}: {folds} folds need {folds} bags of each class, and {data.classes[counts.argmin()]!r} has "
            f"{counts.min()}."
        )
    for recipe in recipes:
        check_kernel_size(recipe.kernel, data.n_instances, f"{data.name}: ")
    splitter = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)
    return list(splitter.split(data.targets, data.targets))


def prediction_rows(results: Sequence[Validation]) -> Iterator[list[object]]:
    """A header, then each bag's held-out prediction by each recipe in each repeat."""
    yield ["method", "repeat", "fold", "bag", "label", "predicted", "score"]
    for result in results:
        data = result.data
        for number, fold in enumerate(result.folds):
            repeat, place = divmod(number, len(result.folds) // result.repeats)
            for bag, predicted, score in zip(fold.test, fold.predicted, fold.scores, strict=True):
                labels = data.classes[data.targets[bag]], data.classes[predicted]
                yield [result.recipe.title, repeat + 1, place + 1, data.ids[bag], *labels, round(score, 6)]


@contextmanager
def reporting_warnings(progress: Progress, said: set[str] | None = None) -> Iterator[None]:
    """Pass the estimators' warnings to `progress`, except those already in `said`, which gains the new ones."""
    said = set() if said is None else said
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        yield
    for message in sorted({str(warning.message) for warning in caught or []} - said):
        said.add(message)
        progress.warn(message)


def _run_fold(data: BagSet, recipe: Recipe, train: np.ndarray, test: np.ndarray, seed: int) -> Fold:
    model, settings = recipe.train([data.bags[bag] for bag in train], data.targets[train], seed)
    predicted, scores = decide(model.decision_function([data.bags[bag] for bag in test]))
    return Fold(
        test=test.tolist(),
        predicted=predicted.tolist(),
        scores=scores.tolist(),
        settings=settings,
        kernel=model[-1].kernel,
    )


def decide(decisions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each bag's class and one score: of two classes, above 0 for the positive one; of more, the best class's."""
    if decisions.ndim == 1:
        return (decisions > 0).astype(int), decisions
    return decisions.argmax(axis=1), decisions.max(axis=1)


def _stored(path: Path | None) -> Fold | None:
    with suppress(FileNotFoundError, ValidationError):
        return Fold.model_validate_json(path.read_bytes()) if path else None
    return None


def _store(path: Path | None, fold: Fold) -> Fold:
    if path:
        write_file(path, fold.model_dump_json().encode())
    return fold
