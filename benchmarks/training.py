"""Fitting, and `wsl-viz train` from start to end, beside their baselines: python -m benchmarks.training DATA

DATA holds flowers/ and VOC2007/. The VOC rows read WSL_VIZ_HOME's cache, and fill it first if need be.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import psutil

import wsl_viz
from benchmarks.common import print_table, race, seconds
from wsl_viz.cli.terminal import TerminalProgress
from wsl_viz.data.dataset import targets
from wsl_viz.data.reading import read_dataset
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.evaluation.localisation_metrics import peak_hits, true_boxes
from wsl_viz.metrics import mean_average_precision
from wsl_viz.models.head import Head

NAME = "benchmark"
PER_CLASS = 30


class Command(NamedTuple):
    seconds: float
    peak_mb: int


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


def command(*arguments: object) -> Command:
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "wsl_viz", *map(str, arguments)])
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.05)
    if process.returncode:
        raise SystemExit(process.returncode)
    return Command(time.perf_counter() - start, peak >> 20)


def flowers(source: Path, scratch: Path) -> None:
    data = split_flowers(source, scratch / "flowers")
    dataset = read_dataset(data)
    samples = [sample for split in dataset.splits.values() for sample in split]
    start_up = min(command("explain", samples[0].path, "--out", scratch / "out").seconds for _ in range(2))
    first = command("train", data, "--name", NAME)
    model = wsl_viz.load_model(NAME)
    again = command("train", data, "--name", NAME, "--overwrite")
    with patch.dict(os.environ, WSL_VIZ_HOME=str(scratch / "empty")):
        stored = StoredEncodings(model.encoders[0], samples)
        stored.encoder.encode(samples[0].path)  # loading the backbone belongs to start-up
        encoding = seconds(stored.fill)
        encodings, labels = list(stored), [sample.labels[0] for sample in samples]
    fitting = race({"fit": lambda: wsl_viz.fit(encodings, labels)}, rounds=3)["fit"]
    rows: list[list[object]] = [
        ["`explain` on one image: start-up", start_up, "", ""],
        [f"Encoding {len(samples)} flowers at {stored.encoder}", encoding, "", ""],
        ["`fit` on their encodings", fitting, "", ""],
        ["`train`, first run", *first, f"start-up and {(first.seconds - start_up) / encoding:.2f} encodings"],
        ["`train`, features cached", *again, f"{again.seconds / start_up:.2f} start-ups"],
    ]
    print_table(["Work", "Seconds", "Peak MB", "Against its baseline"], rows)
    print(f"Cross-validated: {model.config.scores}\n")


def voc(source: Path) -> None:
    """One head on the shipped `voc`'s encoder and pooling, and its figures on val beside the shipped head's."""
    dataset, shipped = read_dataset(source), wsl_viz.load_model("voc", fast=True).encoding_with(rounded=True)
    samples, encoder, heads = dataset.splits["train"], shipped.encoders[0], {"shipped": shipped.heads[0]}
    StoredEncodings(encoder, samples, TerminalProgress()).fill()
    start, labels = time.perf_counter(), targets(samples, len(dataset.classes))
    heads["rebuilt"] = wsl_viz.fit(StoredEncodings(encoder, samples), labels, pooling=shipped.heads[0].pooling)
    print(f"One head on {len(samples):,} cached VOC images: {time.perf_counter() - start:.1f} s\n")
    validation = StoredEncodings(encoder, dataset.splits["val"], TerminalProgress())
    validation.fill()
    print_table(
        ["Head", "mAP", "Point localisation"], [[name, *scored(one, validation)] for name, one in heads.items()]
    )


def scored(head: Head, encodings: StoredEncodings) -> tuple[float, float]:
    truth = targets(encodings.samples, len(head.weight))
    scores, hits = np.zeros(truth.shape), np.zeros(truth.shape, dtype=bool)
    for row, (sample, encoding) in enumerate(zip(encodings.samples, encodings, strict=True)):
        scores[row], maps = head.scores(encoding), head.maps(encoding).numpy()
        for label in sample.labels:
            hits[row, label] = peak_hits(maps[label], encoding.grid, true_boxes(sample, label))
    return mean_average_precision(scores, truth), mean_average_precision(scores, truth, hits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=("flowers", "voc"))
    args = parser.parse_args()
    if args.only != "voc":
        with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ, WSL_VIZ_HOME=str(Path(scratch, "home"))):
            flowers(args.data / "flowers", Path(scratch))
    if args.only != "flowers":
        voc(args.data / "VOC2007")


if __name__ == "__main__":
    main()
