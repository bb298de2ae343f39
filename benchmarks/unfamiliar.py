"""How often a model calls photos unlike anything it learned: python -m benchmarks.unfamiliar MODEL FOLDER..."""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import print_table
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


def share(model: Model, photos: Iterable[Photo]) -> float:
    return 100 * float(np.mean([explain_photos(model, [photo])[0].unfamiliar for photo in photos]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folders", nargs="+", type=Path, help="the first has photos of the model's own classes")
    parser.add_argument("--own", type=int, default=450, help="photos from the first folder")
    parser.add_argument("--others", type=int, default=30, help="photos from each other folder")
    parser.add_argument("--sizes", type=int, nargs="*", default=[], help="lower ones, as the live view uses")
    args = parser.parse_args()
    model = load_model(args.model, fast=True)
    sets = {str(one): unseen(model, one, args.others if i else args.own) for i, one in enumerate(args.folders)}
    sets["blank or noise"] = made_up()
    sizes = model.encoders[0].size, *args.sizes
    rows = (
        [name, len(photos), *(share(model.encoding_with(size=size), photos) for size in sizes)]
        for name, photos in sets.items()
    )
    print_table(["Photos", "Count", *(f"Unlike at {size} px, %" for size in sizes)], rows)


if __name__ == "__main__":
    main()
