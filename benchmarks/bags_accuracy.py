"""Accuracy of each recipe on Musk1, Musk2, Elephant and Fox, 10 times 10-fold on the same folds.

python benchmarks/bags_accuracy.py FOLDER    (FOLDER holds musk1.csv, musk2.csv, elephant.csv and fox.csv)

Each repeat is saved as it ends, so a run can be stopped and continued. Set OMP_NUM_THREADS=1 to time one core.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

from wsl_viz.bags import BagSet, Recipe, cross_validate, read_bags
from wsl_viz.storage import home, replacing

SETS = ("musk1", "musk2", "elephant", "fox")
RECIPES = {
    "symil": Recipe(),
    "multi-rbf": Recipe(kernel="multi-rbf"),
    "linear": Recipe(kernel="linear"),
    "rbf": Recipe(kernel="rbf"),
    "thesis": Recipe("symil-thesis"),
    "lssvm-multi-rbf": Recipe("lssvm", "multi-rbf"),
    **{name: Recipe(name) for name in ("mi-svm", "MI-SVM", "lsvm", "lssvm", "mantra")},
}
Repeats = list[dict[str, float]]  # the accuracy and the CPU seconds of each


def measure(data: BagSet, recipe: Recipe, folder: Path, repeats: int, budget: float) -> Repeats:
    """The first repeats of a longer run have the same folds, so each call to cross_validate adds only one."""
    path = folder / "repeats.json"
    done: Repeats = json.loads(path.read_text()) if path.exists() else []
    while len(done) < repeats and (not done or sum(one["seconds"] for one in done) < budget):
        start = time.process_time()
        [result] = cross_validate(data, [recipe], 10, len(done) + 1, checkpoints=folder)
        done.append({"accuracy": float(result.accuracies[-1].mean()), "seconds": time.process_time() - start})
        with replacing(path) as temporary:
            temporary.write_text(json.dumps(done))
    return done[:repeats]


def cell(done: Repeats) -> str:
    accuracies, seconds = ([one[key] for one in done] for key in ("accuracy", "seconds"))
    spread = f" ± {np.std(accuracies, ddof=1):.1f}" if len(done) > 1 else ""
    return f"{np.mean(accuracies):.1f}{spread} ({len(done)} × {np.median(seconds):.0f} s)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--budget", type=float, default=np.inf, help="CPU seconds after which a cell stops repeating")
    parser.add_argument("--rows", nargs="+", choices=RECIPES, default=list(RECIPES))
    parser.add_argument("--results", type=Path, default=home() / "bags-accuracy", help="empty it when the code changes")
    args = parser.parse_args()
    sets = {name: read_bags(args.folder / f"{name}.csv") for name in SETS}
    print("Per cent ± the standard deviation between repeats (repeats × the CPU seconds of one)\n")
    print("| Method |", " | ".join(name.capitalize() for name in SETS), "| Mean |")
    print("|---" * (len(SETS) + 2) + "|")
    for number, (row, recipe) in enumerate(RECIPES.items()):
        if row in args.rows:
            folder = args.results / f"{number}-{row}"  # some disks take mi-svm and MI-SVM for one name
            cells = [measure(data, recipe, folder / name, args.repeats, args.budget) for name, data in sets.items()]
            mean = np.mean([np.mean([one["accuracy"] for one in done]) for done in cells])
            print(f"| {recipe.title} |", " | ".join(map(cell, cells)), f"| {mean:.1f} |", flush=True)


if __name__ == "__main__":
    main()
