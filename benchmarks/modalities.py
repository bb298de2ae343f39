"""How much a present class's modalities differ: python -m benchmarks.modalities VOC_FOLDER --model voc"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

import wsl_viz
from benchmarks.common import explained, print_table
from wsl_viz.data.reading import read_dataset
from wsl_viz.evidence.modalities import mean_correlation
from wsl_viz.pooling.adjustment import Adjustment

LIVE = 0.2  # of the strongest modality's peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="voc")
    args = parser.parse_args()
    found = defaultdict(list)
    for _, evidence in explained(wsl_viz.load_model(args.model, fast=True), read_dataset(args.data).splits["val"]):
        for label in evidence.present:
            splits = {f"M = {m}": evidence.adjusted(Adjustment(maps=m)).modality_maps(label) for m in (3, 4)}
            splits["the published layer"] = evidence.head.layer_maps(evidence.features.flatten(0, 1), label).numpy()
            for title, maps in splits.items():
                peaks = maps.reshape(len(maps), -1).max(axis=1)
                found[title].append((mean_correlation(maps) or 0, 100 * np.mean(peaks > LIVE * peaks.max())))
    rows = ([title, f"{np.mean(pairs, axis=0)[0]:.4f}", np.mean(pairs, axis=0)[1]] for title, pairs in found.items())
    print_table([f"`{args.model}`", "Mean correlation", "Live maps, %"], rows)


if __name__ == "__main__":
    main()
