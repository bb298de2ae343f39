"""Counts and points of trees, and grades of solar cells: python -m benchmarks.regression DATA"""

import csv
import sys
import tempfile
from pathlib import Path

import wsl_viz

MARKED = 10


def some_points(table: Path, out: Path) -> Path:
    """Every point of a few images that are spread evenly over the listing."""
    with table.open() as source, out.open("w", newline="") as target:
        header, *rows = csv.reader(source)
        files = sorted({row[0] for row in rows})
        kept = files[3 :: round(len(files) / MARKED)][:MARKED]
        csv.writer(target).writerows([header, *(row for row in rows if row[0] in kept)])
    return out


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        marks = some_points(data / "trees-points-train.csv", Path(folder) / "marks.csv")
        points = data / "trees-points-test.csv"
        for name, target, given in [("trees", "count", None), ("trees", "count", marks), ("solar", "grade", None)]:
            model = wsl_viz.train(
                data / name, f"benchmark-{name}", overwrite=True, target=target, marks=given or "none"
            )
            report = wsl_viz.evaluate(data / name, model, points=points if target == "count" else None)
            print(
                name, "with marks" * bool(given), *model.config.choices, model.config.scores, report.figures, sep="\n  "
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
