"""The encodings of a set of image files, which stay in the disk cache until one is asked for."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Self

import numpy as np
import torch

from wsl_viz.data.contact_sheet import contact_sheet
from wsl_viz.data.dataset import Sample
from wsl_viz.data.images import Photo, measure, read_photo
from wsl_viz.encoders import cache
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.parallel import parallel_map
from wsl_viz.encoders.tiles import TiledEncoding
from wsl_viz.errors import WslVizError
from wsl_viz.progress import SILENT, Progress

DECODERS = 8  # a GPU's batch takes longer to decode than to run
HELD_BYTES = 200 << 20  # a small set stays in memory, since opening its files would take half of each pass


def decode(sample: Sample, full_size: bool = False) -> Photo:
    """The sample's image, or a bag's contact sheet. It is an error if a file has changed since the data was read."""
    if sample.members:
        return contact_sheet(str(sample.path), len(sample.members), lambda number: decode(sample.members[number]))
    photo = read_photo(sample.path, full_size=full_size)
    if not photo.digest.startswith(sample.digest):
        raise WslVizError(f"{sample.path}: the file has changed since the data was read.")
    return photo.windowed(sample.window)


def is_tiled(encoder: Encoder, path: Path) -> bool:
    """Whether an image file would be read in tiles, from its header alone."""
    with suppress(WslVizError):  # decoding it will say why
        return encoder.tile is not None and encoder.needs_tiles(*measure(path)[:2])
    return False


class StoredEncodings:
    """`encodings[i]` is that of `samples[i]`, computed again if its entry is lost or damaged."""

    def __init__(self, encoder: Encoder, samples: Sequence[Sample], progress: Progress = SILENT) -> None:
        self.encoder, self.samples, self.progress = encoder, list(samples), progress
        folder = cache.cache_folder()
        self.entries = [folder / key for key in encoder.keys([sample.digest for sample in samples])]
        self.stores = True  # without it, a missing entry is computed on each use
        self._verified: set[str] = set()
        self._held: dict[str, Encoding] = {}
        self._share = HELD_BYTES // max(1, len(samples))

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Encoding]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> Encoding:
        key = self.entries[index].name
        if key in self._held:
            return self._held[key]
        found = self._read(index) or self._store(index, self._passes([self._decode(index)])[0])
        encoding = self.encoder.finish(found, torch.float16)
        if found.grid.valid is not None and (encoding.grid.window or encoding.grid.crop != found.grid.crop):
            encoding = encoding.where_data(self._decode(index))  # these are not the regions that were stored
        if encoding.features.nbytes <= self._share:
            # A copy, since a mapped file counts against the limit on open files.
            encoding = self._held[key] = Encoding(encoding.features.clone(), encoding.grid)
        return encoding

    @property
    def images(self) -> "StoredEncodings":
        """Those of single images, even if the samples are bags of them."""
        return self

    @property
    def owners(self) -> np.ndarray:
        """The sample that each of `images` belongs to."""
        return np.arange(len(self))

    def part(self, indices: Sequence[int]) -> Self:
        """Some of the images, sharing what has been read."""
        part = copy(self)
        part.samples, part.entries = [self.samples[i] for i in indices], [self.entries[i] for i in indices]
        return part

    def fill(self, rank: int = 0, processes: int = 1) -> set[int]:
        """Compute this process's share of the missing entries. Returns the images that failed, each named."""
        missing = [index for index in range(rank, len(self), processes) if not cache.touch(self.entries[index])]
        failed: set[int] = set()
        for done, (index, result) in enumerate(self._computing(missing), 1):
            if isinstance(result, WslVizError):
                failed.add(index)
                self.progress.warn(f"Skipped {result}")
            else:
                if done == len(failed) + 1:  # the first tells how much room they all take
                    cache.make_room(ours := set(self.entries), 2 * result.features.numel() * len(ours))
                self._store(index, result)
            self.progress.step(f"Extracting features at {self.encoder.size} px", done, len(missing))
        return failed

    def fill_if_it_fits(self) -> set[int]:
        """As `fill`, but if the cache is too small, features are computed on each use instead."""
        try:
            return self.fill()
        except cache.CacheTooSmallError:
            self.stores = False
            return set()

    def _decode(self, index: int) -> Photo:
        return decode(self.samples[index], full_size=self.encoder.full_size).windowed(self.encoder.intensity)

    def _passes(self, photos: Sequence[Photo]) -> list[Encoding]:
        return [one.where_data(photo) for one, photo in zip(self.encoder.passes(photos), photos, strict=True)]

    def _read(self, index: int) -> Encoding | None:
        entry = self.entries[index]
        try:
            encoding = cache.read_entry(entry, verify=entry.name not in self._verified)
        except FileNotFoundError:
            return None
        except cache.DamagedEntryError:
            path = self.samples[index].path
            self.progress.warn(f"The cached features of {path} were damaged, and are computed again.")
            return None
        self._verified.add(entry.name)
        return encoding

    def _store(self, index: int, encoding: Encoding) -> Encoding:
        if self.stores:
            cache.write_entry(self.entries[index], encoding)
        return encoding if isinstance(encoding, TiledEncoding) else Encoding(encoding.features.half(), encoding.grid)

    def _computing(self, indices: list[int]) -> Iterator[tuple[int, Encoding | WslVizError]]:
        def try_decoding(index: int) -> Photo | WslVizError:
            try:
                return self._decode(index)
            except WslVizError as error:
                return error

        def compute(batch: Sequence[int]) -> list[tuple[int, Encoding | WslVizError]]:
            photos = list(decoders.map(try_decoding, batch))
            passes = iter(self._passes([photo for photo in photos if isinstance(photo, Photo)]))
            return [(i, next(passes) if isinstance(one, Photo) else one) for i, one in zip(batch, photos, strict=True)]

        with ThreadPoolExecutor(DECODERS) as decoders:
            for batch in parallel_map(compute, indices, self.encoder.load().batch_size):
                yield from batch
