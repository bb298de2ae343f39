"""What 16-bit arithmetic costs: python -m benchmarks.fast_path VOC_FOLDER --model voc"""

import argparse
from pathlib import Path

import numpy as np

import wsl_viz
from benchmarks.measuring import explained, print_table
from wsl_viz.data.dataset import targets
from wsl_viz.data.reading import read_dataset
from wsl_viz.evaluation.metrics import mean_average_precision


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="voc")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use every Nth image of val")
    args = parser.parse_args()
    exact, fast = wsl_viz.load_model(args.model), wsl_viz.load_model(args.model, fast=True)
    samples = read_dataset(args.data).splits["val"][:: args.every]
    scores, shared = [], []
    for sample, quick in explained(fast, samples):
        slow = wsl_viz.explain(sample.path, exact)
        scores.append((slow.scores, quick.scores))
        shared += [np.isin(quick.regions(label)[0], slow.regions(label)[0]).mean() for label in sample.labels]
    truth = targets(samples, len(exact.classes))
    figures = [mean_average_precision(one, truth) for one in np.swapaxes(scores, 0, 1)]
    header = ["Model", "Images", "mAP, float32", f"mAP, {fast.backbone().dtype}", "h+ regions in common, %"]
    print_table(header, [[f"`{args.model}`", len(samples), *figures, 100 * float(np.mean(shared))]])


if __name__ == "__main__":
    main()
