"""What SAM adds to a model's masks and boxes: python -m benchmarks.masks DATA --model voc --split val

The refined mask, SAM's, and SAM's without negative prompts. The time is a mask's, without the model's own pass.
"""

import argparse
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

import wsl_viz
from benchmarks.common import print_table
from wsl_viz.data.reading import read_dataset
from wsl_viz.evaluation import localisation_metrics
from wsl_viz.evaluation.titles import FIGURES
from wsl_viz.masks.sam import prompts
from wsl_viz.masks.segmentation import segment

METRICS = "miou", "mask_iou", "box_iou", "box_hits", "detection_map", "corloc"
VARIANTS = {"`refined`": ("refined", 0), "`sam`": ("sam", prompts.NEGATIVES), "`sam`, no negative prompts": ("sam", 0)}


def measure(args: argparse.Namespace, level: str, negatives: int) -> tuple[dict[str, float], float]:
    """The metrics, and the median milliseconds of a mask that has something in it."""
    dataset, seconds = read_dataset(args.data), []
    samples = [one for one in dataset.splits[args.split] if one.mask or not args.masked]
    dataset.splits[args.split] = tuple(samples[:: args.every])

    def timed(evidence: wsl_viz.Evidence, asked: str) -> object:
        start = time.perf_counter()
        mask = segment(evidence, asked)
        if asked == level and mask.found:
            seconds.append(time.perf_counter() - start)
        return mask

    with patch.object(prompts, "NEGATIVES", negatives), patch.object(localisation_metrics, "segment", timed):
        report = wsl_viz.evaluate(dataset, args.model, split=args.split, level=level, tile=args.tile)
    return report.figures, 1000 * float(np.median(seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="voc")
    parser.add_argument("--split", default="val")
    parser.add_argument("--tile")
    parser.add_argument("--masked", action="store_true", help="only the images that have a true mask")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="every Nth image")
    args = parser.parse_args()
    results = {title: measure(args, *variant) for title, variant in VARIANTS.items()}
    names = [name for name in METRICS if name in results["`refined`"][0]]
    rows = ([title, *(figures[name] for name in names), round(took)] for title, (figures, took) in results.items())
    print_table(["Level", *(FIGURES[name] for name in names), "ms"], rows)


if __name__ == "__main__":
    main()
