"""Table 3.4: every method on the same folds of each MIL benchmark."""

import hashlib
from functools import partial
from pathlib import Path

import numpy as np

from wsl_viz.bags import BagSet, Recipe, cross_validate, read_bags
from wsl_viz.bags.recipes import method_name
from wsl_viz.bags.validation import make_folds
from wsl_viz.errors import WslVizError
from wsl_viz.progress import Progress
from wsl_viz.reproduce.experiments import Experiment, Options, Row
from wsl_viz.reproduce.fits import Fit, Fitter, digest
from wsl_viz.reproduce.results import Column, Measured, cells_of

# Table 3.4 gives the mean of each group. Table 3.3 gives each set's numbers of bags and of features.
GROUPS = {"Musk": ("Musk1", "Musk2"), "Image": ("Elephant", "Fox", "Tiger")}
SHAPES = {"Musk1": (92, 166), "Musk2": (102, 166)} | dict.fromkeys(GROUPS["Image"], (200, 230))


def measure(experiment: Experiment, files: dict[str, Path], options: Options, fitter: Fitter) -> Measured:
    rows = _rows(experiment, options.methods or ())
    recipes = {row.title: Recipe(**row.settings) for row in rows}
    sets = {name: read_bags(path) for name, path in files.items()}
    folds = {_fold_count(data, list(recipes.values())) for data in sets.values()}
    fits = {}
    for name, data in sets.items():
        for warning in data.warnings:
            fitter.progress.warn(f"{name}: {warning}")
        content = hashlib.sha256(files[name].read_bytes()).hexdigest()
        for title, recipe in recipes.items():
            fits[f"{title} on {name}"] = Fit(digest(content, recipe), partial(_accuracy, data, recipe))
    outcomes = fitter(fits)

    groups = {group: found for group, names in GROUPS.items() if (found := [name for name in names if name in sets])}
    figures: dict[str, list[dict[str, float]]] = {title: [] for title in recipes}
    for title, seeds in figures.items():
        for seed in range(fitter.seeds):
            scores = {name: outcomes[f"{title} on {name}"][seed].figures["accuracy"] for name in sets}
            means = {group: float(np.mean([scores[name] for name in names])) for group, names in groups.items()}
            seeds.append(means | scores)

    columns = []
    notes = ["A seed draws the folds. Figures are accuracies. The thesis's for single sets are from its Table A.1."]
    for group in groups:
        missing = " and ".join(name for name in GROUPS[group] if name not in sets)
        columns.append(Column(name=group, title=f"{group} sets" + f" (ours lack {missing})" * bool(missing)))
        if missing:
            notes.append(
                f"The thesis's mean of the {group} sets includes {missing}, so compare the gains and not the means."
            )
    columns += [Column(name=name, title=name, plotted=False) for name in sets]
    for name, data in sets.items():
        if (len(data.bags), data.n_features) != SHAPES[name]:
            notes.append(
                f"This {name} has {len(data.bags):,} bags and {data.n_features:,} features, where the thesis's has "
                f"{SHAPES[name][0]} and {SHAPES[name][1]}."
            )
    protocol = {
        "Sets": ", ".join(f"{name} ({path.name})" for name, path in files.items()),
        "Folds": f"{fitter.seeds} x {' or '.join(map(str, sorted(folds)))}-fold cross-validation",
        "Features": "standardised and passed through asinh, inside each fold",
        "SyMIL": "C is 20, 100 or 500, and the start is each bag's mean. With RBF, inner folds choose C",
        "Averaging": "the two linear SyMIL rows average their fits over C and λ, while the baselines choose one C",
    }
    if Recipe("symil-thesis") in recipes.values():
        notes.append(f'The row "{Recipe("symil-thesis").title}" has the thesis\'s settings, and unscaled features.')
    return Measured(columns, cells_of(rows, columns, figures), protocol, notes)


def _rows(experiment: Experiment, methods: tuple[str, ...]) -> list[Row]:
    """The table's own, and then those of the other methods that were asked for."""
    rows = {Recipe(**row.settings): row for row in experiment.rows}
    for method in map(method_name, methods):
        recipe = Recipe(method)
        title = "SyMIL, kernel chosen" if recipe.kernel == "auto" else recipe.title
        thesis = rows[Recipe("symil", "linear")].thesis if method == "symil-thesis" else {}
        rows.setdefault(recipe, Row(title, {"method": method}, thesis))
    return list(rows.values())


def _fold_count(data: BagSet, recipes: list[Recipe]) -> int:
    """Whatever would fail in a later fit is refused here."""
    if len(data.classes) > 2:
        raise WslVizError(f"{data.name}: Table 3.4 needs bags of two classes, and these have {len(data.classes)}.")
    return len(make_folds(data, recipes, None, 1, 0))


def _accuracy(data: BagSet, recipe: Recipe, seed: int, progress: Progress) -> dict[str, float]:
    [result] = cross_validate(data, [recipe], seed=seed, progress=progress)
    return {"accuracy": float(result.accuracies.mean())}
