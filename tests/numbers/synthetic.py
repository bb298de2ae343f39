"""Images of red dots on grey, with a table of how many each has."""

import numpy as np
from PIL import Image

SIDE, CELL = 84, 14


def dotted(count, seed):
    """An image, and its dots' centres. No two dots touch."""
    random = np.random.default_rng(seed)
    pixels = random.integers(124, 132, (SIDE, SIDE, 3), dtype=np.uint8)
    corners = 2 * CELL * np.stack(np.divmod(random.permutation(9)[:count], 3), axis=1) + CELL * (seed % 2)
    for x, y in corners:
        pixels[y : y + CELL, x : x + CELL] = 230, 30, 30
    return Image.fromarray(pixels), corners + CELL / 2


def dot_set(folder, train=24, test=6):
    """The true points of each split lie beside the folder, in train-points.csv and test-points.csv."""
    rows = ["file,dots"]
    for split, seeds in {"train": range(train), "test": range(train, train + test)}.items():
        (folder / split).mkdir(parents=True)
        points = ["file,x,y"]
        for seed in seeds:
            image, centres = dotted(seed * 5 % 7, seed)
            image.save(folder / (name := f"{split}/{seed:02}.png"))
            rows.append(f"{name},{len(centres)}")
            points += [f"{name},{x},{y}" for x, y in centres]
        (folder.parent / f"{split}-points.csv").write_text("\n".join(points))
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder
