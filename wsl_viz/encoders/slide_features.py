"""The bags of slides and of feature files, for one file and for a set that does not fit in memory."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from wsl_viz.bag import Bag
from wsl_viz.data.dataset import Sample
from wsl_viz.data.images import Photo, content_digest
from wsl_viz.data.slides import Slide, is_feature_file
from wsl_viz.encoders import cache
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.feature_files import read_feature_file
from wsl_viz.encoders.parallel import parallel_map
from wsl_viz.errors import WslVizError
from wsl_viz.grid import WHOLE, Grid
from wsl_viz.layouts import Coordinates
from wsl_viz.progress import SILENT, Progress

PATCH_SIDE, USUAL_MPP = 224, 0.5  # a 20x objective's resolution
PART = 128  # patches in one entry of the cache, which is all that an interrupted run loses
MOST_REGIONS = 250_000  # of one slide, past which an image model's regions are averaged in blocks
BATCH_PIXELS = 1 << 19
HELD_BYTES = 1 << 29  # of a set's features stay in memory
HALF_RANGE = 0.01, 60_000  # the largest magnitude of features that float16 keeps well


@dataclass(frozen=True, eq=False)
class Extraction:
    """A slide's tissue in patches of `size` pixels at `mpp` microns per pixel, or at full resolution.

    A patch is one instance, the mean of its regions. With `by_region` each region is an instance, which suits a model
    that was trained on images.
    """

    slide: Slide
    encoder: Encoder
    size: int
    mpp: float | None
    by_region: bool = False

    @cached_property
    def side(self) -> int:
        """A patch's, in full-resolution pixels."""
        return max(1, round(self.size * self.mpp / self.slide.mpp)) if self.mpp and self.slide.mpp else self.size

    @cached_property
    def corners(self) -> np.ndarray:
        return self.slide.patches(self.side)

    @cached_property
    def own_cells(self) -> int:
        """The number of instances along a patch's side, before a large slide's are averaged."""
        if not self.by_region:
            return 1
        grid = self.encoder.encode(Image.new("RGB", (self.size, self.size))).grid
        return 1 if grid.window or grid.crop != WHOLE else min(grid.shape)

    @cached_property
    def cells(self) -> int:
        return max(1, min(self.own_cells, math.isqrt(MOST_REGIONS // len(self.corners))))

    @property
    def warnings(self) -> list[str]:
        own, found = self.slide.mpp, []
        if self.mpp and not own:
            found.append(f"The slide states no resolution, so it is assumed to be {self.mpp:g} microns per pixel.")
        if self.mpp and own and own > 1.2 * self.mpp:
            found.append(f"The slide has {own:.3g} microns per pixel, and was enlarged to {self.mpp:g}.")
        if self.cells < self.own_cells:
            found.append(
                f"The slide is large, so each patch's {self.own_cells} x {self.own_cells} regions were averaged to "
                f"{self.cells} x {self.cells}, which weakens small objects. Models trained on slides avoid this."
            )
        return found

    @cached_property
    def entries(self) -> list[Path]:
        recipe = f"{self.slide.digest} {self.slide.path.stat().st_mtime_ns} {self.size} {self.side} {self.cells}"
        places = (self.corners[start : start + PART].tobytes() for start in range(0, len(self.corners), PART))
        keys = self.encoder.keys([content_digest(f"{recipe} {self.encoder}".encode() + one) for one in places])
        return [cache.cache_folder() / key for key in keys]

    def fill(self, progress: Progress = SILENT, rank: int = 0, processes: int = 1) -> None:
        """Compute this process's share of the parts that the cache lacks."""
        missing = [part for part in range(rank, len(self.entries), processes) if not cache.touch(self.entries[part])]
        for done, part in enumerate(missing):
            progress.step(stage := f"Extracting features of {Path(self.slide.name).name}", done, len(missing))
            self._compute(part)
            progress.step(stage, done + 1, len(missing))

    def bag(self, progress: Progress = SILENT) -> Bag:
        """In float16. Regions of a patch that lie on glass are left out."""
        if not all(entry.exists() for entry in self.entries):
            width = self.encoder.load().network.width(self.encoder.layers)
            cache.make_room(set(self.entries), 2 * len(self.corners) * self.cells**2 * width)
        self.fill(progress)
        side, count = self.side / self.cells, self.cells**2
        steps = side * np.stack(np.divmod(np.arange(count), self.cells)[::-1], axis=1)
        corners = (self.corners[:, None] + steps).reshape(-1, 2)
        kept = self.slide.on_tissue(corners, side) if count > 1 else np.ones(len(corners), bool)
        kept, done = kept if kept.any() else ~kept, 0
        for part, wanted in enumerate(torch.from_numpy(kept).split(PART * count)):
            block = self._read(part).flatten(0, 1)[wanted]
            if not part:
                features = block.new_empty(int(kept.sum()), block.shape[1])
            features[done : (done := done + len(block))] = block
        return Bag(features, Coordinates(corners[kept], side, count if self.by_region else None))

    def _read(self, part: int) -> Tensor:
        with suppress(FileNotFoundError, cache.DamagedEntryError):
            return cache.read_entry(self.entries[part]).features
        return self._compute(part)

    def _compute(self, part: int) -> Tensor:
        """[patches, cells², D], which is also stored."""
        size = self.size, self.size

        def encode(corners: Sequence[tuple[int, int]]) -> Tensor:
            images = [self.slide.read((x, y, x + self.side, y + self.side), size) for x, y in corners]
            encodings = self.encoder.encode_all([Photo(self.slide.name, image, *size) for image in images])
            regions = torch.stack([one.features.float() for one in encodings]).permute(0, 3, 1, 2)
            return functional.adaptive_avg_pool2d(regions, self.cells).flatten(2).mT

        batch = max(self.encoder.load().batch_size, BATCH_PIXELS // self.size**2)
        corners = self.corners[part * PART : (part + 1) * PART].tolist()
        features = torch.cat(list(parallel_map(encode, corners, batch))).half().contiguous()
        cache.write_entry(self.entries[part], Encoding(features, Grid(len(features), self.cells**2, *size)))
        return features


class SlideBags:
    """`bags[i]` has the features of `samples[i]`, without their coordinates.

    Up to half a gigabyte of bags stay in memory. The others are memory-mapped one at a time from a float16 copy in the
    cache, which is several times quicker than reading their own files.
    """

    def __init__(self, samples: Sequence[Sample], encoder: Encoder, mpp: float | None, progress: Progress) -> None:
        self.samples, self.encoder, self.mpp, self.progress = list(samples), encoder, mpp, progress
        self.shapes: dict[Path, tuple[int, ...]] = {}  # of the bags that `fill` could read
        self._held: dict[Path, Bag] = {}
        self._copies: dict[Path, Path] = {}
        self._room = 0  # bytes of the cache that are kept for the copies

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Bag]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> Bag:
        path = self.samples[index].path
        if path in self._held:
            return self._held[path]
        with suppress(KeyError, FileNotFoundError, cache.DamagedEntryError):
            return Bag.of(cache.read_entry(self._copies[path], verify=False).features[:, 0])
        return Bag.of(self._read(path, SILENT))

    def extract(self, rank: int, processes: int) -> None:
        """Encode this process's share of each slide's patches. `fill` reports any fault later."""
        for number, sample in enumerate(self.samples):
            with suppress(WslVizError):
                if not is_feature_file(sample.path):
                    self._extraction(sample.path).fill(self.progress, (rank + number) % processes, processes)

    def fill(self) -> None:
        """Read every bag once. One that fails gets a warning, and no entry in `shapes`."""
        held = copied = 0
        for done, sample in enumerate(self.samples, 1):
            path = sample.path
            try:
                entry = cache.cache_folder() / content_digest(self._recipe(sample).encode())
                features = _verified(entry)
                features = self._read(path, self.progress) if features is None else features
            except (WslVizError, OSError) as error:
                self.progress.warn(f"Skipped {error}")
                continue
            self.shapes[path] = tuple(features.shape)
            if held + features.nbytes <= HELD_BYTES and len(self) * features.nbytes <= 2 * HELD_BYTES:
                self._held[path], held = Bag.of(features.clone()), held + features.nbytes
            elif cache.touch(entry) or self._copy(features, entry, copied):
                self._copies[path], copied = entry, copied + 2 * features.numel()
            self.progress.step("Reading the bags", done, len(self))

    def _copy(self, features: Tensor, entry: Path, copied: int) -> bool:
        least, most = map(float, features.aminmax())
        with suppress(cache.CacheTooSmallError, OSError):  # then the file itself is read in each pass
            if HALF_RANGE[0] < max(-least, most) < HALF_RANGE[1]:
                if (needed := copied + 2 * features.numel()) > self._room:  # which lists the whole cache, so seldom
                    room = max(needed, min(cache.cache_limit(), needed + HELD_BYTES))
                    cache.make_room(set(self._copies.values()), room)
                    self._room = room
                cache.write_entry(entry, Encoding(features[:, None], Grid(len(features), 1, 1, 1)))
                return True
        return False

    def _recipe(self, sample: Sample) -> str:
        recipe = f"bag {sample.digest} {sample.path.stat().st_mtime_ns}"
        return recipe if is_feature_file(sample.path) else f"{recipe} {self.mpp} {self.encoder.keys([''])}"

    def _extraction(self, path: Path) -> Extraction:
        return Extraction(Slide(path), self.encoder, self.encoder.size, self.mpp)

    def _read(self, path: Path, progress: Progress) -> Tensor:
        if is_feature_file(path):
            return read_feature_file(path).features
        extraction = self._extraction(path)
        for warning in extraction.warnings:
            progress.warn(f"{path}: {warning}")
        return extraction.bag(progress).features


def _verified(entry: Path) -> Tensor | None:
    try:
        return cache.read_entry(entry).features[:, 0]
    except (FileNotFoundError, cache.DamagedEntryError):
        entry.unlink(missing_ok=True)
        return None
