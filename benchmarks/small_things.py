"""Finding and counting with default settings, beside the nearest normal region: python -m benchmarks.small_things DATA

DATA holds tiles/ and aircraft/. With an empty WSL_VIZ_HOME, the first row's seconds are those of a first run.
With --scene, it measures the time and memory of `explain --tile auto` on ever larger scenes instead.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import wsl_viz
from benchmarks.common import print_table
from wsl_viz.data.dataset import Dataset
from wsl_viz.data.reading import read_dataset
from wsl_viz.data.targets import without_normal

SETS = {
    "tiles": ("good", ("auroc", "peak_hits", "mask_iou", "clean_masks", "pixel_auroc", "caught")),
    "aircraft": (None, ("object_f1", "object_precision", "object_recall", "count_error")),
}
SCENE_SIDES = 2560, 5120, 10_000


def normal_images_alone(dataset: Dataset, normal_class: str | None) -> Dataset:
    training = dataset.splits["train"]
    labelled = without_normal(dataset, normal_class or "").splits["train"]
    return replace(dataset, splits={"train": tuple(a for a, b in zip(training, labelled, strict=True) if not b.labels)})


def reach(data: Path) -> None:
    for name, (normal_class, figures) in SETS.items():
        dataset, rows = read_dataset(data / name), []
        for method, learned in {"default": dataset, "nearest": normal_images_alone(dataset, normal_class)}.items():
            start = time.perf_counter()
            model = wsl_viz.train(learned, f"{name}-{method}", normal_class=normal_class, overwrite=True)
            taken = round(time.perf_counter() - start)
            found = wsl_viz.evaluate(dataset, model, split="test", tile="auto" if name == "aircraft" else None).figures
            rows.append([method, taken, *(found[figure] for figure in figures)])
        print_table([name, "Seconds to train", *figures], rows)


def scenes(data: Path) -> None:
    """A test scene, mirrored outwards to each size, under the model that `reach` stored."""
    pixels, rows = np.asarray(Image.open(min((data / "aircraft" / "images" / "test").iterdir()))), []
    with tempfile.TemporaryDirectory() as scratch:
        for side in SCENE_SIDES:
            scene, more = Path(scratch, "scene.jpg"), (0, side - len(pixels))
            Image.fromarray(np.pad(pixels, (more, more, (0, 0)), mode="symmetric")).save(scene, quality=90)
            options = ["--model", "aircraft-default", "--tile", "auto", "--fast", "--out", f"{scratch}/out"]
            start = time.perf_counter()
            process = subprocess.Popen([sys.executable, "-m", "wsl_viz", "explain", scene, *options])
            _, status, usage = os.wait4(process.pid, 0)
            rows.append([round(side**2 / 1e6), status, round(time.perf_counter() - start), usage.ru_maxrss >> 10])
    print_table(["Megapixels", "Status", "Seconds", "Peak MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--scene", action="store_true")
    args = parser.parse_args()
    (scenes if args.scene else reach)(args.data)


if __name__ == "__main__":
    main()
