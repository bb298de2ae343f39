"""Keeping a result between runs of a page, for as long as its inputs stay the same."""

from collections.abc import Callable, MutableMapping
from typing import Any, TypeVar

T = TypeVar("T")


def memoize(store: MutableMapping[Any, Any], slot: str, key: object, compute: Callable[[], T]) -> T:
    """`compute()`, which stays in `store[slot]` until it is asked for with another `key`."""
    if slot not in store or store[slot][0] != key:
        store[slot] = key, compute()
    return store[slot][1]
