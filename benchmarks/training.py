"""`wsl-viz train` from start to end, with default settings: python -m benchmarks.training DATA

DATA holds flowers/ and VOC2007/. The VOC run reads WSL_VIZ_HOME's cache, which tools/build_models.py fills.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

import wsl_viz
from benchmarks.measuring import print_table, seconds
from wsl_viz.data.reading import read_dataset
from wsl_viz.encoders.devices import pick_device
from wsl_viz.models.catalog import delete_model
from wsl_viz.progress import SILENT
from wsl_viz.storage import home
from wsl_viz.training.settings import train_settings
from wsl_viz.training.team import Team
from wsl_viz.training.train import prepare

NAME = "benchmark"
PER_CLASS = 30


def split_flowers(source: Path, folder: Path) -> Path:
    """Each class's first photos by name are for training, and the rest for scoring."""
    dataset = read_dataset(source)
    for label, name in enumerate(dataset.classes):
        paths = sorted(sample.path for sample in dataset.splits["all"] if label in sample.labels)
        for place, path in enumerate(paths):
            target = folder / ("train" if place < PER_CLASS else "val") / name
            target.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, target)
    return folder


def run(storage: Path, data: str | Path, *options: str) -> list[object]:
    """The seconds, the peak resident MB and the validation score of one command."""
    os.environ["WSL_VIZ_HOME"] = str(storage)
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "wsl_viz", "train", str(data), "--name", NAME, *options])
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.2)
    taken, (score,) = time.perf_counter() - start, wsl_viz.load_model(NAME).config.scores.values()
    delete_model(NAME)
    return [round(taken), peak >> 20, score]


def one_head(voc: Path) -> float:
    """The seconds of a head's gradient descent alone."""
    settings = train_settings(sizes=[448])
    fitter, [regions] = prepare(read_dataset(voc), settings, Team(pick_device()), SILENT, None)
    return seconds(lambda: fitter.fit(regions, range(fitter.validation.start), "", watched=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, warm = parser.parse_args().data, home()
    with tempfile.TemporaryDirectory() as scratch:
        empty, flowers = Path(scratch, "home"), split_flowers(data / "flowers", Path(scratch, "flowers"))
        rows = [
            [f"flowers, {PER_CLASS} photos a class", *run(empty, flowers)],
            ["the same again, with another α", *run(empty, flowers, "--alpha", "0.5")],
            ["shapes", *run(empty, "shapes")],
            ["VOC at 448 px, features cached", *run(warm, data / "VOC2007", "--size", "448")],
        ]
    print_table(["Data", "Seconds", "Peak MB", "Accuracy or mAP"], rows)
    print(f"One head on the VOC features: {one_head(data / 'VOC2007'):.0f} s")


if __name__ == "__main__":
    main()
