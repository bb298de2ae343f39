"""Memoisation on disk, for the slow steps that a retrain would repeat with the same inputs."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache

import numpy as np
from xxhash import xxh3_64_digest, xxh3_128

from wsl_viz.encoders.cache import DamagedEntryError, cache_folder, verified, write_checksummed
from wsl_viz.storage import PACKAGE


def memoised(compute: Callable[[], bytes], inputs: Iterable[str | np.ndarray]) -> bytes:
    """The result of `compute`, which must depend on `inputs` alone. It ages out of the cache as features do."""
    key = xxh3_128(_code_version())
    for one in inputs:
        key.update(xxh3_64_digest(one.encode() if isinstance(one, str) else np.ascontiguousarray(one).data))
    entry = cache_folder().with_name("features-derived") / key.hexdigest()
    with suppress(OSError, DamagedEntryError):
        return bytes(verified(entry.read_bytes()))
    result = compute()
    with suppress(OSError):  # a full disk costs only time here
        write_checksummed(entry, result, sync=False)
    return result


@cache
def _code_version() -> bytes:
    """Another version of the package may compute something else from the same inputs."""
    return b"".join(xxh3_64_digest(path.read_bytes()) for path in sorted(PACKAGE.rglob("*.py")))
