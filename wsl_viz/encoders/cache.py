"""Region features on disk, one float16 file an image, keyed by the image's content and the backbone."""

import hashlib
import io
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from wsl_viz.data.images import read_photo
from wsl_viz.encoders.backbone import Backbone, to_input
from wsl_viz.encoders.lanes import in_lanes
from wsl_viz.errors import WslVizError
from wsl_viz.progress import SILENT, Progress
from wsl_viz.storage import home, replacing

FORMAT = 1
DEFAULT_LIMIT_GB = 20
HELD_BYTES = 200 << 20  # a small set stays in memory, since opening its files would take half of each epoch


class CacheTooSmallError(WslVizError):
    """The images' features alone are past the cache's limit."""


def cache_folder() -> Path:
    return home() / "cache" / f"features-{FORMAT}"


def cache_limit() -> int:
    text = os.environ.get("WSL_VIZ_CACHE_GB") or DEFAULT_LIMIT_GB
    try:
        return int(float(text) * 2**30)
    except (ValueError, OverflowError) as error:
        raise WslVizError(f"WSL_VIZ_CACHE_GB is {text!r}, which is not a number of gigabytes.") from error


def cache_bytes() -> int:
    return sum(status.st_size for status in _stored().values())


def clear_cache() -> None:
    shutil.rmtree(cache_folder(), ignore_errors=True)


def _stored() -> dict[Path, os.stat_result]:
    found = {}
    for entry in cache_folder().glob("[!.]*.npy"):
        with suppress(FileNotFoundError):  # another process may be making room
            found[entry] = entry.stat()
    return found


class CachedFeatures:
    """`features[i]` is float16 [rows, columns, D] for `paths[i]`, computed again if its entry is lost or damaged."""

    def __init__(
        self, paths: Sequence[Path], backbone: Backbone, size: int, progress: Progress = SILENT, variant: str = ""
    ) -> None:
        self.paths, self.backbone, self.size, self.progress = list(paths), backbone, size, progress
        recipe = f"{backbone.fingerprint}-{size}{variant}".encode()
        keys = (hashlib.sha256(recipe + path.read_bytes()).hexdigest()[:40] for path in self.paths)
        self.entries = [cache_folder() / f"{key}.npy" for key in keys]
        self.stores = True  # without it, a missing entry is computed on each use
        self._checked: set[int] = set()
        self._held: dict[int, Tensor] = {}

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> Tensor:
        try:
            return self._read(index)
        except FileNotFoundError:
            pass
        except Exception:  # NumPy's header parser raises many types
            self.progress.warn(f"The cached features of {self.paths[index]} were damaged, and are computed again.")
        return self._compute([index])[0]

    def fill(self, rank: int = 0, processes: int = 1) -> None:
        """Compute this process's share of the missing entries, dropping the least recently used to make room."""
        missing = []
        for index in range(rank, len(self), processes):
            try:
                os.utime(self.entries[index])
            except FileNotFoundError:
                missing.append(index)
        if not missing:
            return
        first = self.extract([self.paths[missing[0]]]).half()
        self._make_room(first.nbytes)
        self._store(missing[:1], first)
        done = 1
        for batch in in_lanes(self._compute, missing[1:], self.backbone.batch_size):
            done += len(batch)
            self.progress.step(f"Extracting features at {self.size} px", done, len(missing))

    def fill_if_it_fits(self) -> None:
        """For work that reads each image only once or twice, which a small cache need not stop."""
        try:
            self.fill()
        except CacheTooSmallError:
            self.stores = False

    def extract(self, paths: list[Path]) -> Tensor:
        return self.backbone.features([to_input(read_photo(path).pixels, (self.size, self.size)) for path in paths])

    def _read(self, index: int) -> Tensor:
        if index in self._held:
            return self._held[index]
        features = torch.from_numpy(np.load(self.entries[index], mmap_mode="c"))
        if index not in self._checked:
            self._checked.add(index)
            # Stray bytes read as half floats are soon NaN, which would ruin a whole run.
            width = self.backbone.network.width()
            if features.shape[2:] != (width,) or not features.sum(dtype=torch.float32).isfinite():
                raise ValueError("these are not features")
        if features.nbytes * len(self) <= HELD_BYTES:
            self._held[index] = features.clone()
        return features

    def _compute(self, indices: Sequence[int]) -> Tensor:
        features = self.extract([self.paths[index] for index in indices]).half().contiguous()
        if self.stores:
            self._store(indices, features)
        return features

    def _store(self, indices: Sequence[int], features: Tensor) -> None:
        for index, one in zip(indices, features, strict=True):
            content = io.BytesIO()  # writing to a file itself, NumPy does not say that the disk is full
            np.save(content, one.contiguous().numpy())
            with replacing(self.entries[index]) as temporary:
                temporary.write_bytes(content.getbuffer())

    def _make_room(self, entry_bytes: int) -> None:
        ours = set(self.entries)
        spare = cache_limit() - entry_bytes * len(ours)
        if spare < 0:
            raise CacheTooSmallError(
                f"These images need {entry_bytes * len(ours) / 2**30:.2g} GB of feature cache, past the limit of "
                f"{cache_limit() / 2**30:.2g} GB: raise WSL_VIZ_CACHE_GB or use a smaller size."
            )
        others = [(entry, status) for entry, status in _stored().items() if entry not in ours]
        for entry, status in sorted(others, key=lambda other: -other[1].st_mtime_ns):
            spare -= status.st_size
            if spare < 0:
                entry.unlink(missing_ok=True)
