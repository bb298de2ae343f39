"""The cross-validated score beside that on new images, and wrong labels: python -m benchmarks.held_out_scores DATA

DATA holds tiles/, brain/ and aircraft/. With wrong labels, a tenth of the images labelled normal show something.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import wsl_viz
from benchmarks.common import print_table
from wsl_viz.data.dataset import Dataset
from wsl_viz.data.names import is_normal
from wsl_viz.data.reading import read_dataset

RUNS: list[tuple[str, str, bool, dict[str, Any]]] = [
    ("tiles", "test", False, {"sizes": (168,), "normal_class": ""}),
    ("tiles", "test", False, {}),
    *((name, split, wrong, {}) for name, split in [("brain", "test"), ("aircraft", "val")] for wrong in (False, True)),
]


def with_wrong_labels(dataset: Dataset) -> tuple[Dataset, set[str]]:
    """Also gives the names of the images that were relabelled."""
    normal = tuple(label for label, name in enumerate(dataset.classes) if is_normal(name))
    samples = list(dataset.splits["train"])
    others = [index for index, sample in enumerate(samples) if sample.labels != normal]
    chosen = np.random.default_rng(0).choice(others, round((len(samples) - len(others)) / 9), replace=False)
    for index in chosen:
        samples[index] = replace(samples[index], labels=normal)
    return replace(dataset, splits=dataset.splits | {"train": tuple(samples)}), {samples[i].path.name for i in chosen}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, rows = parser.parse_args().data, []
    for name, split, wrong, options in RUNS:
        dataset = read_dataset(data / name)
        dataset, planted = with_wrong_labels(dataset) if wrong else (dataset, set())
        model = wsl_viz.train(dataset, "benchmark", overwrite=True, **options)
        [(metric, score)], figures = model.config.scores.items(), wsl_viz.evaluate(dataset, model, split=split).figures
        suspects = {Path(file).name for file in model.config.suspects}
        found = [figures.get(key, "") for key in (metric, "caught", "false_alarms", "object_f1")]
        rows.append(
            [
                name,
                metric,
                len(planted),
                score,
                str(model.config.interval),
                *found,
                len(suspects),
                len(suspects & planted),
            ]
        )
    titles = (
        "Set",
        "Metric",
        "Wrong labels",
        "Score",
        "Interval",
        "On new images",
        "Caught",
        "False alarms",
        "Object F1",
    )
    print_table([*titles, "Suspects", "Wrong among them"], rows)


if __name__ == "__main__":
    main()
