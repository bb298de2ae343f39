"""Bags of different sizes as one matrix of instances, and the arg-max of each bag."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from wsl_viz.errors import WslVizError

Matrix: TypeAlias = Any  # a 2-D NumPy array or a SciPy sparse matrix
Bags: TypeAlias = Iterable[Matrix]


class BagIndex:
    """Where each of N bags lies among n instances that are stored end to end."""

    def __init__(self, sizes: np.ndarray) -> None:
        self.sizes = sizes
        self.starts = np.cumsum(sizes) - sizes
        self.n_bags, self.n_instances = len(sizes), int(sizes.sum())
        self._even = bool((sizes == sizes[0]).all())

    @cached_property
    def uniform(self) -> np.ndarray:
        """Weights [n] that average each bag."""
        return self.spread(1 / self.sizes)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Repeat a value of each bag [..., N] for its instances [..., n]."""
        return values.repeat(self.sizes, axis=-1)

    def sum(self, values: np.ndarray) -> np.ndarray:
        """[..., n] -> [..., N]"""
        return np.add.reduceat(values, self.starts, axis=-1)

    def argmax(self, scores: np.ndarray) -> np.ndarray:
        """The position among all instances of each bag's first highest score: [..., n] -> [..., N]."""
        if self._even:
            return scores.reshape(*scores.shape[:-1], self.n_bags, -1).argmax(axis=-1) + self.starts
        is_top = scores == self.spread(np.maximum.reduceat(scores, self.starts, axis=-1))
        tops = np.flatnonzero(is_top)
        row_starts = np.arange(0, scores.size, self.n_instances).reshape(*scores.shape[:-1], 1)
        return tops[tops.searchsorted(row_starts + self.starts)] - row_starts

    def argmin(self, scores: np.ndarray) -> np.ndarray:
        return self.argmax(-scores)

    def subset(self, bags: np.ndarray) -> tuple["BagIndex", np.ndarray]:
        """The layout of some of the bags, and the positions of their instances."""
        part = BagIndex(self.sizes[bags])
        return part, np.arange(part.n_instances) + part.spread(self.starts[bags] - part.starts)

    def split(self, instances: Matrix) -> list[Matrix]:
        """[n, ...] -> a [size, ...] for each bag."""
        return [instances[start : start + size] for start, size in zip(self.starts, self.sizes, strict=True)]


def pack(bags: Bags, n_features: int | None = None) -> tuple[Matrix, BagIndex]:
    """Check a list of [size, D] bags, or an [N, size, D] array, and stack it as [n, D]. float32 stays float32."""
    try:
        members = [bag if sparse.issparse(bag) else np.asarray(bag) for bag in bags]
    except (TypeError, ValueError):
        raise WslVizError("Bags must be a list of tables, each with one row for each instance.") from None
    if not members:
        raise WslVizError("There are no bags.")
    for index, bag in enumerate(members):
        if bag.ndim != 2 or 0 in bag.shape:
            raise WslVizError(f"Bag {index} has shape {bag.shape}, where [instances, features] is needed.")
        if bag.dtype.kind not in "fiub":
            raise WslVizError(f"Bag {index} holds values that are not real numbers.")
        n_features = n_features or bag.shape[1]
        if bag.shape[1] != n_features:
            raise WslVizError(f"Bag {index} has {bag.shape[1]} features, where {n_features} are expected.")

    dtype = np.float32 if all(bag.dtype in (np.float16, np.float32) for bag in members) else np.float64
    if any(sparse.issparse(bag) for bag in members):
        instances = sparse.vstack([sparse.csr_array(bag) for bag in members], format="csr", dtype=dtype)
    elif isinstance(bags, np.ndarray) and bags.ndim == 3:
        instances = bags.reshape(-1, bags.shape[2]).astype(dtype, copy=False)
    else:
        instances = np.concatenate(members, dtype=dtype)

    layout = BagIndex(np.array([bag.shape[0] for bag in members]))
    with np.errstate(invalid="ignore", over="ignore"):
        broken = ~np.isfinite(instances @ np.ones(instances.shape[1], dtype))
    if broken.any():
        raise WslVizError(f"Bag {np.flatnonzero(layout.sum(broken))[0]} holds a missing or infinite value.")
    return instances, layout
