"""Mask IoU in several fields, from image labels and with a few points: python -m benchmarks.fields DATA

Features are cached, so a second run takes only the fits. `--split train` scores the masks of the training images, which
is where constants are chosen.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import wsl_viz
from benchmarks.common import explained, print_table
from wsl_viz.data.dataset import Sample, targets
from wsl_viz.data.marks import BACKGROUND, Mark
from wsl_viz.data.reading import read_dataset
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.masks.objects import depths, innermost
from wsl_viz.masks.segmentation import segment
from wsl_viz.models.model import Model
from wsl_viz.training.postprocessing import refit_masks

FIELDS = "steel", "brain", "tiles", "pets"
PETS = 50  # training images of each kind
IMAGES = 10  # that are marked
POINTS = 3  # on the object in each, and as many off it
SMALLEST_ERROR = 4  # the radius in pixels of one that is worth a click

Truths = dict[Sample, np.ndarray]
Points = list[tuple[int, np.ndarray]]  # each a label and an (x, y) in pixels
User = Callable[[int, np.ndarray, np.ndarray, np.random.Generator], Points]


def write_pets(voc: Path, folder: Path) -> None:
    """VOC's cats and dogs as two class folders, laid out as the other fields are."""
    dataset = read_dataset(voc)
    labels = {name: dataset.classes.index(name) for name in ("cat", "dog")}
    for name, label in labels.items():
        for split, images, masks in (
            ("train", "pets/train", "pets-train-masks"),
            ("val", "pets/test", "pets/ground_truth"),
        ):
            own = [one for one in dataset.splits[split] if set(one.labels) & set(labels.values()) == {label}]
            own.sort(key=lambda one: one.mask is None)
            for part in images, masks:
                (folder / part / name).mkdir(parents=True)
            for one in own[:PETS] if split == "train" else [one for one in own if one.mask]:
                shutil.copy(one.path, folder / images / name)
                if one.mask:
                    truth = np.asarray(Image.open(voc / "SegmentationClass" / f"{one.path.stem}.png")) == label + 1
                    Image.fromarray(truth).save(folder / masks / name / f"{one.path.stem}_mask.png")


def truths(samples: Sequence[Sample], folder: Path) -> Truths:
    paths = {one: folder / one.path.parent.name / f"{one.path.stem}_mask.png" for one in samples}
    masks = {one: np.asarray(Image.open(path).convert("L")) > 0 for one, path in paths.items() if path.exists()}
    return {one: mask for one, mask in masks.items() if mask.any()}


def random_points(label: int, truth: np.ndarray, mask: np.ndarray, random: np.random.Generator) -> Points:
    """As many on the object as off it, whatever the model's mask is."""
    areas = (label, truth), (BACKGROUND, ~truth)
    return [(own, at[::-1]) for own, area in areas if area.any() for at in random.choice(np.argwhere(area), POINTS)]


def corrections(label: int, truth: np.ndarray, mask: np.ndarray, random: np.random.Generator) -> Points:
    """One in the middle of what the mask misses, and one in the middle of what it wrongly covers."""
    areas = (label, truth & ~mask), (BACKGROUND, mask & ~truth)
    return [(own, innermost(area)) for own, area in areas if depths(area).max() >= SMALLEST_ERROR]


def with_points(model: Model, pool: Truths, user: User, random: np.random.Generator) -> Model:
    marked = []
    chosen = (list(pool)[index] for index in random.permutation(len(pool))[:IMAGES])
    for sample, mask in default_masks(model, chosen).items():
        label, truth = model.label(sample.path.parent.name), pool[sample]
        points = user(label, truth, mask, random)
        marks = tuple(Mark(own, *((at + 0.5) / truth.shape[::-1]).tolist()) for own, at in points)
        marked.append(replace(sample, labels=(label,), marks=marks))
    return refit_masks(model, StoredEncodings(model.encoders[0], marked), targets(marked, len(model.classes)))


def default_masks(model: Model, samples: Iterable[Sample]) -> Truths:
    return {sample: segment(evidence).mask > 0 for sample, evidence in explained(model, list(samples))}


def mask_iou(masks: Truths, scored: Truths) -> float:
    ious = [(masks[sample] & truth).sum() / (masks[sample] | truth).sum() for sample, truth in scored.items()]
    return 100 * float(np.mean(ious))


def split_by_tile(scored: Truths, random: np.random.Generator) -> tuple[Truths, Truths]:
    """The photos of a quarter of the tiles, and those of the others. Each class numbers its tiles anew."""
    tiles = {one: f"{one.path.parent.name}/{one.path.name.split('_')[0]}" for one in scored}
    names = sorted(set(tiles.values()))
    taken = set(random.permutation(names)[: len(names) // 4])
    pool = {one: mask for one, mask in scored.items() if tiles[one] in taken}
    return pool, {one: mask for one, mask in scored.items() if one not in pool}


def measure(root: Path, model: Model, split: str, seeds: int) -> list[object]:
    splits = read_dataset(root).splits
    training = truths(splits["train"], root.with_name(f"{root.name}-train-masks"))
    scored = training if split == "train" and training else truths(splits["test"], root / "ground_truth")
    unmarked = default_masks(model, scored)
    everything = 100 * float(np.mean([mask.mean() for mask in scored.values()]))
    row: list[object] = [root.name, len(scored), everything, mask_iou(unmarked, scored)]
    for user in random_points, corrections:
        gains = []
        for random in map(np.random.default_rng, range(seeds)):
            pool, rest = (training, scored) if training else split_by_tile(scored, random)
            masks = default_masks(with_points(model, pool, user, random), rest)
            gains.append(mask_iou(masks, rest) - mask_iou(unmarked, rest))
        row.append(f"{np.mean(gains):+.1f} ({min(gains):+.1f} to {max(gains):+.1f})")
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--fields", nargs="+", choices=FIELDS, default=FIELDS)
    parser.add_argument("--split", choices=("train", "test"), default="test")
    parser.add_argument("--seeds", type=int, default=3, help="draws of the points")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_pets(args.data / "VOC2007", Path(scratch))
        roots = [(Path(scratch) if name == "pets" else args.data) / name for name in args.fields]
        models = (wsl_viz.train(root, f"field-{root.name}", overwrite=True, patches=False) for root in roots)
        rows = (measure(root, model, args.split, args.seeds) for root, model in zip(roots, models, strict=True))
        print_table(["Field", "Images", "Every pixel", "Image labels", "Random points", "Corrections"], rows)


if __name__ == "__main__":
    main()
