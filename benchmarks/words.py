"""Classes from their names alone: python -m benchmarks.words DATA [voc] [outside] [speed]"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, seconds
from wsl_viz import evaluate, explain, from_words
from wsl_viz.data.reading import read_dataset
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.evaluation.report import Report
from wsl_viz.examples import example_photo
from wsl_viz.metrics import mean_average_precision
from wsl_viz.words.typed import words_encoder

ANSWERS = ("Present, and said to be", "Absent, and said to be")
# As COCO spells them.
IN_VOC = {
    "airplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "couch", "cow", "dining table",
    "dog", "horse", "motorcycle", "person", "potted plant", "sheep", "train", "tv",
}  # fmt: skip


def answers(scores: np.ndarray, targets: np.ndarray) -> list[float]:
    return [100 * float((scores[targets > 0] > 0).mean()), 100 * float((scores[targets == 0] <= 0).mean())]


def pointing(report: Report) -> float:
    return 100 * float(report.hits[report.targets > 0].mean())


def voc(data: Path) -> None:
    dataset = read_dataset(data / "VOC2007")
    report = evaluate(dataset, from_words(dataset.classes), split="val")
    figures = report.figures
    row = [figures["map"], pointing(report), figures["localization_map"], figures["miou"]]
    print_table(
        ["mAP", "Pointing", "Point localisation", "mIoU", *ANSWERS], [row + answers(report.scores, report.targets)]
    )
    heads = [from_words(name).heads[0] for name in dataset.classes]
    encodings = StoredEncodings(words_encoder(fast=True), dataset.splits["val"])
    alone = np.array([[float(head.scores(encoding)) for head in heads] for encoding in encodings])
    row = [mean_average_precision(alone, report.targets), float(np.abs(alone - report.scores).max())]
    print_table(["mAP, one name at a time", "Largest change of a score"], [row])


def outside(data: Path) -> None:
    def rows() -> Iterator[list[object]]:
        for name, split in (("coco", None), ("flowers", None), ("huskies", "test")):
            dataset = read_dataset(data / name)
            report = evaluate(dataset, from_words([one for one in dataset.classes if one not in IN_VOC]), split=split)
            figure = "map" if dataset.multi_label else "accuracy"
            points = pointing(report) if report.boxed.any() else ""
            found = f"{report.figures[figure]:.1f} {figure}", points, *answers(report.scores, report.targets)
            yield [name, len(report.paths), len(report.classes), *found]

    print_table(["Data", "Images", "Names", "Score", "Pointing", *ANSWERS], rows())


def speed(_data: Path) -> None:
    photo, names = example_photo("coffee").pixels, ["coffee cup", "spoon", "saucer", "table", "foam", "zebra"]
    times = [seconds(partial(explain, photo, classes=names[: last + 1])) for last in range(len(names))]
    print_table(["First name, with loading (s)", "Each further name (s)"], [[times[0], float(np.median(times[1:]))]])


if __name__ == "__main__":
    from_words("anything", download=True)
    for part in (speed, voc, outside):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part(Path(sys.argv[1]))
