"""What bfloat16 costs in accuracy: python -m benchmarks.fast_path VOC_FOLDER --model voc

A CPU without bfloat16 emulates it, slowly, with the same rounding.
"""

import argparse
from pathlib import Path

import numpy as np
import torch

import wsl_viz
from benchmarks.common import explained, print_table
from wsl_viz.data.dataset import targets
from wsl_viz.data.reading import read_dataset
from wsl_viz.encoders.backbone import Backbone, to_input
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.evidence.explain import from_encodings
from wsl_viz.metrics import mean_average_precision


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="voc")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use every Nth image of val")
    args = parser.parse_args()
    exact = wsl_viz.load_model(args.model, device="cpu")
    fast = Backbone(exact.backbone().folder, torch.device("cpu"), torch.bfloat16)
    samples = read_dataset(args.data).splits["val"][:: args.every]
    scores, shared = [], []
    for sample, slow in explained(exact, samples):
        features = fast.features([to_input(slow.photo.pixels, (exact.config.scales[0].size,) * 2)])
        quick = from_encodings(exact, slow.photo, [Encoding(features[0], slow.grid)])
        scores.append((slow.scores, quick.scores))
        shared += [np.isin(quick.regions(label)[0], slow.regions(label)[0]).mean() for label in sample.labels]
    truth = targets(samples, len(exact.classes))
    figures = [mean_average_precision(one, truth) for one in np.swapaxes(scores, 0, 1)]
    header = ["Model", "Images", "mAP, float32", "mAP, bfloat16", "h+ regions in common, %"]
    print_table(header, [[f"`{args.model}`", len(samples), *figures, 100 * float(np.mean(shared))]])


if __name__ == "__main__":
    main()
