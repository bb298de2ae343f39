"""How often a model calls photos unlike anything it learned: python -m benchmarks.unfamiliar MODEL FOLDER..."""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measuring import print_table
from wsl_viz.data.dataset import Sample
from wsl_viz.data.images import Photo, is_image, read_photo
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model


def made_up() -> list[Photo]:
    """Six pictures of one colour, and six of noise."""
    random = np.random.default_rng(1)
    flat = [Image.new("RGB", (640, 480), colour) for colour in ("white", "black", "silver", "blue", "yellow", "pink")]
    shapes = [(side, side, *bands) for side in (128, 500, 1200) for bands in ((), (3,))]
    noise = [Image.fromarray(random.integers(0, 256, shape, dtype=np.uint8)) for shape in shapes]
    return [read_photo(image) for image in flat + noise]


def unseen(model: Model, folder: Path, count: int) -> list[Photo]:
    """A seeded draw of the images below a folder, less those that the model learned from."""
    paths = np.random.default_rng(1).permutation(sorted(path for path in folder.rglob("*") if is_image(path)))
    photos = map(read_photo, paths[:count])
    return [one for one in photos if not (model.seen and model.seen.has_learned(Sample(folder, (), digest=one.digest)))]


def shares(model: Model, photos: Iterable[Photo]) -> list[float]:
    """In per cent: as the model is, and as if it were stored before models kept a note of their images."""
    older = replace(model, heads=tuple(replace(head, familiar=None) for head in model.heads))
    seen = (explain_photos(model, [photo])[0] for photo in photos)
    return (100 * np.mean([[one.unfamiliar, replace(one, model=older).unfamiliar] for one in seen], axis=0)).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folders", nargs="+", type=Path, help="the first has photos of the model's own classes")
    parser.add_argument("--own", type=int, default=450, help="photos from the first folder")
    parser.add_argument("--others", type=int, default=30, help="photos from each other folder")
    args = parser.parse_args()
    model = load_model(args.model, fast=True)
    sets = {str(one): unseen(model, one, args.others if i else args.own) for i, one in enumerate(args.folders)}
    sets["blank or noise"] = made_up()
    rows = ([name, len(photos), *shares(model, photos)] for name, photos in sets.items())
    print_table(["Photos", "Count", "Unlike, %", "As an older model, %"], rows)


if __name__ == "__main__":
    main()
