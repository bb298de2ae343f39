"""MANTRA beside LSSVM and a whole-image SVM, on the same features: python -m benchmarks.scenes SCENE15_FOLDER"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.svm import LinearSVC

import wsl_viz
from benchmarks.measuring import print_table
from wsl_viz.data.reading import read_dataset
from wsl_viz.encoders.stored import StoredEncodings
from wsl_viz.svm import LSSVM, MANTRA

SMALL_SCALE = 0.3  # as in Table 4.2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    dataset, model = read_dataset(parser.parse_args().data), wsl_viz.load_model("scenes", fast=True)
    splits = dataset.splits["train"], dataset.splits["test"]
    known, truth = (np.array([sample.labels[0] for sample in samples]) for samples in splits)

    def bags(region_scale: float) -> list[np.ndarray]:
        encoder = replace(model.encoders[0], region_scale=region_scale, rounded=True)
        return [np.stack([one.regions.numpy() for one in StoredEncodings(encoder, samples)]) for samples in splits]

    rows: list[list[object]] = [["`scenes`", wsl_viz.evaluate(dataset, model, split="test").figures["accuracy"]]]
    train, test = (one[:, 0] for one in bags(1.0))
    whole = make_pipeline(Normalizer(), LinearSVC())
    search = GridSearchCV(whole, {"linearsvc__C": [0.1, 1, 10, 100]}, cv=StratifiedKFold(3)).fit(train, known)
    rows.append(["a linear SVM on the whole image's mean feature", 100 * search.score(test, truth)])
    train, test = bags(SMALL_SCALE)
    for solver in (MANTRA, LSSVM):
        fitted = solver(C=model.config.training["svm_c"]).fit(train, known)
        rows.append([f"{solver.__name__}, regions of {SMALL_SCALE:.0%}", 100 * np.mean(fitted.predict(test) == truth)])
    print_table(["Method", "Accuracy"], rows)


if __name__ == "__main__":
    main()
