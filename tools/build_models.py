"""Rebuild shipped models: `python tools/build_models.py DATA NAME...`, where DATA holds VOC2007/ and scene15/."""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from wsl_viz.cli.terminal import TerminalProgress
from wsl_viz.data.dataset import targets
from wsl_viz.data.reading import read_dataset
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.evaluation.evaluate import evaluate
from wsl_viz.models.catalog import SHIPPED, delete_model
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model, write_model
from wsl_viz.training.segmenter import fit_segmenter
from wsl_viz.training.train import train

VOC = "The 20 PASCAL VOC classes (labels by Everingham, Van Gool, Williams, Winn and Zisserman)"
PAIRED = {"backbone": "resnet50", "maps": 1, "learning_rate": 0.005}
RECIPES: dict[str, dict[str, Any]] = {
    "voc": {"k_plus": "2%", "k_minus": "2%", "alpha": 0.5, "description": f"{VOC}, with the best maps and masks."},
    "voc-resnet50": {
        "backbone": "resnet50",
        "k_plus": "10%",
        "k_minus": "10%",
        "alpha": 0.4,
        "learning_rate": 0.006,
        "batch_size": 64,
        "epochs": 8,
        "description": f"{VOC}, on the network closest to the thesis's.",
    },
    "voc-max": {**PAIRED, "pooling": "max", "description": f"{VOC}, trained without h-, for lesson 4."},
    "voc-max-min": {**PAIRED, "pooling": "mantra", "description": f"{VOC}, trained with h-, for lesson 4."},
    "scenes": {
        "solver": "mantra",
        "validation": False,
        "sizes": (224,),
        "region_scales": (60,),
        "svm_c": 300,
        "description": "The 15-Scene classes (labels by Oliva, Torralba, Fei-Fei, Perona, Lazebnik, Schmid and Ponce).",
    },
}
FOR_LESSONS = ("voc-max", "voc-max-min")
SHOWN = ("map", "accuracy", "localization_map", "miou")


def trained(source: Path, name: str) -> Model:
    options = {"sizes": (448,), "keep_aspect": False, "split": "train", "patches": False} | RECIPES[name]
    model = train(source, f"rebuilt-{name}", overwrite=True, progress=TerminalProgress(), **options)
    delete_model(model.name)
    if name in FOR_LESSONS:
        model = replace(model, postprocessing=())
    return model


def with_new_segmenter(source: Path, name: str) -> Model:
    """The shipped model after the last step of training alone, which leaves its scores and maps as they are."""
    model, dataset = load_model(name, fast=True), read_dataset(source)
    (head,), (after,), samples = model.heads, model.postprocessing, dataset.splits["train"]
    if after.segmenter is not None:
        encodings = StoredEncodings(replace(model.encoders[0], rounded=True), samples)
        segmenter = fit_segmenter(head, encodings, targets(samples, len(dataset.classes)), TerminalProgress())
        after = replace(after, segmenter=segmenter)
    return replace(model, postprocessing=(after,))


def build(data: Path, name: str, score: bool, masks_only: bool) -> None:
    source, split = (data / "scene15", "test") if name == "scenes" else (data / "VOC2007", "val")
    model = (with_new_segmenter if masks_only else trained)(source, name)
    config = model.config
    if score:
        figures = evaluate(source, model, split=split, progress=TerminalProgress()).figures
        scores = {figure: round(figures[figure], 1) for figure in SHOWN if figure in figures}
        scores = config.scores | {"miou": scores["miou"]} if masks_only and "miou" in scores else scores
        config = config.model_copy(update={"scores": scores, "scored_on": f"{source.name} {split}"})
        print(name, figures)
    shutil.rmtree(SHIPPED / name, ignore_errors=True)
    (SHIPPED / name).mkdir()
    write_model(SHIPPED / name, replace(model, config=config))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="+", choices=RECIPES)
    parser.add_argument("--no-score", dest="score", action="store_false", help="keep the scores that training gave")
    parser.add_argument("--masks-only", action="store_true", help="keep the shipped head, and learn its segmenter anew")
    arguments = parser.parse_args()
    for one in arguments.names:
        build(arguments.data, one, arguments.score, arguments.masks_only)
