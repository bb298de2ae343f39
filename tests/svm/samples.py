"""Small seeded bags."""

import numpy as np


def planted(n_bags=40, n_classes=2, n_features=4, seed=0, shift=4.0):
    """Bags of 1 to 6 noisy instances, one of which is moved along its class's axis."""
    rng = np.random.default_rng(seed)
    targets = np.arange(n_bags) % n_classes
    bags = [rng.normal(scale=0.5, size=(rng.integers(1, 7), n_features)) for _ in targets]
    for bag, target in zip(bags, targets, strict=True):
        bag[rng.integers(len(bag)), target] += shift
    return bags, targets


def planted_csv(names=("no", "yes"), prefix="b", **options):
    bags, targets = planted(n_classes=len(names), **{"n_bags": 24} | options)
    rows = [[f"{prefix}{at}", names[targets[at]], *row] for at, bag in enumerate(bags) for row in bag.round(3).tolist()]
    return "\n".join(",".join(map(str, row)) for row in [["bag", "label", "f1", "f2", "f3", "f4"], *rows]).encode()
