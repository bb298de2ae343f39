"""Accuracy of each default recipe on Musk1, Musk2, Elephant and Fox, 10 times 10-fold on the same folds.

python benchmarks/bags_accuracy.py FOLDER    (FOLDER holds musk1.csv, musk2.csv, elephant.csv and fox.csv)
"""

import argparse
import time
from pathlib import Path

from wsl_viz.bags import Recipe, cross_validate, read_bags

SETS = ("musk1", "musk2", "elephant", "fox")
RECIPES = (Recipe(), *map(Recipe, ("mantra", "lssvm", "lsvm", "MI-SVM", "mi-svm")), Recipe(kernel="rbf"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=10)
    args = parser.parse_args()
    sets = [read_bags(args.folder / f"{name}.csv") for name in SETS]
    print("Per cent, ± the standard deviation between repeats (CPU seconds for one 10-fold run)\n")
    print("| Method |", " | ".join(name.capitalize() for name in SETS), "| Mean |")
    print("|---" * (len(SETS) + 2) + "|")
    for recipe in RECIPES:
        cells, means = [], []
        for data in sets:
            start = time.process_time()
            figures = cross_validate(data, [recipe], 10, args.repeats)[0].figures()
            seconds = (time.process_time() - start) / args.repeats
            cells.append(f"{figures['accuracy']:.1f} ± {figures['repeat_std'] or 0:.1f} ({seconds:.0f} s)")
            means.append(figures["accuracy"])
        print(f"| {recipe.title} |", " | ".join(cells), f"| {sum(means) / len(means):.1f} |", flush=True)


if __name__ == "__main__":
    main()
