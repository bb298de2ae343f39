"""What `explain` and `label` share: the record of each image in an output folder, and the two tables made from it."""

import csv
import hashlib
import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, TypedDict

from pydantic_core import to_json

from wsl_viz.data.files import absolute, some, storable
from wsl_viz.data.image_bags import of_images
from wsl_viz.data.images import content_digest
from wsl_viz.data.tables import csv_text
from wsl_viz.encoders.sam import load_sam
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.batch import Outcome, Result, explain_all, find_images
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.exports.bag_results import BAGS, bag_images, bag_table, distinct_bags, with_bag_rows
from wsl_viz.exports.formats import ClassFormat, ImageResult, format_of
from wsl_viz.exports.output_folder import OutputFolder, without_results
from wsl_viz.masks.levels import DEFAULT_LEVEL, SAM
from wsl_viz.masks.segmentation import Segmentation, segment
from wsl_viz.models.model import Model
from wsl_viz.models.weights import weights_bytes
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.progress import SILENT, Progress
from wsl_viz.storage import NO_ROOM

RESULTS, OBJECTS = "results.csv", "objects.csv"
_COMMIT_SHARE = 0.1  # a commit rewrites the tables, so it waits for this share of the folder's images


def table_rows(table: Path) -> Iterator[dict[str, str]]:
    """The rows of a table that a batch wrote, by column title. A batch that read no image may have written none."""
    if table.is_file():
        with table.open(encoding="utf-8-sig", newline="") as file:
            yield from csv.DictReader(file)


class Record(TypedDict):
    """An image in the manifest. `source` is relative to the output folder. Without a `result` it has no row."""

    source: str
    digest: str
    files: list[str]
    result: ImageResult | None


@dataclass(frozen=True)
class Batch:
    """A model and the settings of a run. `fail` gets a message for each file that is left out."""

    model: Model
    fail: Callable[[str], None]
    progress: Progress = SILENT
    adjustment: Adjustment = field(default_factory=Adjustment)
    scale: int | None = None
    level: str = DEFAULT_LEVEL
    threshold: float | None = None
    mpp: float | None = None  # microns per pixel that slides are read at
    slides: Path | None = None  # where the slides of feature files are
    ordinary_pixels: int = 0  # an image up to this size is shrunk without a warning
    _mask_warnings: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set), init=False)  # their images

    def __post_init__(self) -> None:
        if self.level == SAM:  # its download reports progress here, and not from a worker's thread
            load_sam(self.model.device, self.progress)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the model's weights and config, and of every setting."""
        model = self.model
        reading = [(encoder.tile, encoder.zoom) for encoder in model.encoders]
        config = model.config.model_dump(mode="json", exclude_defaults=True)
        settings = [storable(model.name), config, reading, self.adjustment, self.scale, self.level, self.threshold]
        settings += [self.mpp] if self.mpp else []
        return hashlib.sha256(to_json(settings) + weights_bytes(model)).hexdigest()[:16]

    @property
    def format(self) -> ClassFormat:
        return format_of(self.model.task)

    def find(self, paths: Sequence[Path], out: Path, videos: bool = False) -> dict[Path, Path]:
        in_bags = of_images(self.model.config.bag_by)
        features_only = self.model.encoders[0].precomputed
        names = without_results(
            find_images(paths, out, self.fail, videos or in_bags, features_only, self.progress), out
        )
        if len(paths) > 1 and (in_bags or len(set(names.values())) < len(names)):  # their folders tell them apart
            with suppress(ValueError):  # several drives, on Windows
                top = os.path.commonpath([absolute(path).parent for path in paths])
                names = {source: absolute(source).relative_to(top) for source in names}
        return bag_images(names, paths, out, self.fail, self.progress) if in_bags else names

    def each(self, names: dict[Path, Path], finish: Callable[[Evidence], Result]) -> Iterator[Outcome[Result]]:
        outcomes = explain_all(
            self.model,
            names,
            lambda evidence: finish(evidence.adjusted(self.adjustment)),
            self.progress,
            self.scale,
            self.ordinary_pixels,
        )
        if of_images(self.model.config.bag_by):
            outcomes = with_bag_rows(outcomes, names, self.adjustment.applied_to(self.model.heads[0].pooling))
        yield from outcomes
        for warning in sorted(self._mask_warnings):
            self.progress.warn(f"{some(sorted(self._mask_warnings.pop(warning)), 3)}: {warning}")

    def segment(self, evidence: Evidence) -> Segmentation:
        mask = segment(evidence, self.level, self.threshold)
        if mask.warning:
            self._mask_warnings[mask.warning].add(storable(Path(evidence.photo.name).name))
        return mask


class ResultWriter(ABC, Generic[Result]):
    """Adds a batch to an output folder. Its tables hold the results of one fingerprint, from any number of runs."""

    SECTION: ClassVar[str]  # of the manifest's state

    def __init__(self, batch: Batch, folder: OutputFolder, tabled: bool = True) -> None:
        self.batch, self.folder, self.tabled, self.added = batch, folder, tabled, 0
        self.state: dict[str, Any] = folder.state.setdefault(self.SECTION, {})
        self.records: dict[str, Record] = self.state.setdefault("images", {})
        self._partly_read = set[object]()  # bags that keep their rows, since this run lacks some of their images
        self.is_new = tabled and self.state.get("fingerprint") != batch.fingerprint
        self._displaces = self.is_new and any(not path.name.startswith(".") for path in folder.root.iterdir())
        if tabled:
            errors = {} if self.is_new else self.state["errors"]
            errors = {source: one for source, one in errors.items() if (folder.root.resolve() / source).exists()}
            bags = {} if self.is_new else self.state.get("bags", {})
            self.state |= {"fingerprint": batch.fingerprint, "errors": errors, "bags": bags}
            # The tables may be the other command's, with rows for images that this run does not read.
            other, root = folder.state.get("tables", self.SECTION), folder.root.resolve()
            rows = folder.state[other]["images"].values() if other != self.SECTION else ()
            if any((root / one["source"]).resolve() not in folder.inputs for one in rows):
                folder.set_aside([RESULTS, OBJECTS, BAGS])
            folder.state["tables"] = self.SECTION

    @abstractmethod
    def add(self, outcome: Outcome[Result], value: Result) -> None:
        """Stage an image's files and record it. An OSError or WslVizError leaves that image out."""

    def named(self, names: dict[Path, Path]) -> dict[Path, Path]:
        """The names to use beside earlier runs', so that an image or a bag has one row, and takes no other's."""
        if not self.tabled:
            return names
        listed = {Path(name): one for name, one in self.records.items() if one["result"]}
        used = set(names.values())
        earlier = {(one["source"], name.name): name for name, one in listed.items() if name not in used}
        if earlier:  # a folder above or below the earlier run's gives the same image another path
            names = {path: earlier.get((self.source_of(path), name.name), name) for path, name in names.items()}
        return self._named_bags(names, listed) if of_images(self.batch.model.config.bag_by) else names

    def _named_bags(self, names: dict[Path, Path], listed: dict[Path, Record]) -> dict[Path, Path]:
        """Also notes the bags that this run reads only in part."""
        folders = defaultdict[Path, list[Record]](list)
        for name, record in listed.items():
            folders[Path(storable(str(name.parent)))].append(record)

        def holds_others(folder: Path, images: list[Path]) -> bool:
            records = folders[folder]
            if not records or {one["source"] for one in records}.intersection(map(self.source_of, images)):
                return False
            with suppress(OSError):  # the bag may have been moved
                return bool({one["digest"] for one in records} - {content_digest(path.read_bytes()) for path in images})
            return True

        for bag, row in self.state["bags"].items():
            records = folders[Path(row["best file"]).parent] if row["best file"] != bag else ()
            sources = {(self.folder.root.resolve() / one["source"]).resolve() for one in records}
            if any(source.exists() for source in sources.difference(self.folder.inputs)):
                self._partly_read.add(bag)
        return distinct_bags(names, self.state["bags"], holds_others)

    def write(self, outcomes: Iterable[Outcome[Result]]) -> None:
        """Add the outcomes, and commit now and then. After an interruption the files and the tables still agree."""
        waiting, is_whole = 0, True
        try:
            for outcome in outcomes:
                is_whole, waiting = False, waiting + 1
                self._take(outcome)
                if self.added and waiting > _COMMIT_SHARE * len(self.records):
                    self.commit()
                    waiting = 0
                is_whole = True
        finally:
            # A run that read no image, as after a mistyped path, displaces nothing.
            if waiting and is_whole and (self.added or (self.tabled and not self._displaces)):
                self.commit()

    def commit(self) -> None:
        if self.tabled:
            results = {name: result for name, one in self.records.items() if (result := one["result"])}
            tables = {RESULTS: self._image_rows(results)}
            if any(one["objects"] is not None for one in results.values()):
                tables[OBJECTS] = self._object_rows(results)
            elif OBJECTS in self.folder.checksums:
                self.folder.remove([OBJECTS])
            if self.state["bags"]:
                tables[BAGS] = bag_table(list(self.state["bags"].values()))
            elif BAGS in self.folder.checksums:
                self.folder.set_aside([BAGS])
            # Without the byte order mark, Excel takes a code page.
            self.folder.stage({name: csv_text(rows).encode("utf-8-sig") for name, rows in tables.items()})
        self.folder.commit()

    def source_of(self, path: Path) -> str:
        source = path.resolve()
        with suppress(ValueError):  # another drive, on Windows
            source = Path(os.path.relpath(source, self.folder.root.resolve()))
        return source.as_posix()

    def _image_rows(self, results: dict[str, ImageResult]) -> Iterator[list[object]]:
        titles, *rows = self.batch.format.image_rows(self.batch.model.classes, results)
        yield ["file", *titles, "error"]
        causes = {(source, file): storable(cause) for source, (file, cause) in self.state["errors"].items()}
        for file, row in zip(results, rows, strict=True):
            yield [storable(file), *row, causes.pop((self.records[file]["source"], file), "")]
        for (_, file), cause in causes.items():
            yield [storable(file), *[""] * len(titles), cause]

    def _object_rows(self, results: dict[str, ImageResult]) -> Iterator[list[Any]]:
        yield (titles := ["file", *self.batch.format.object_columns])
        for file, result in results.items():
            for one in result["objects"] or ():
                yield [storable(file), one["name"], one["score"], *one["point"], *one["box"], one["area"]][
                    : len(titles)
                ]

    def _take(self, outcome: Outcome[Result]) -> None:
        error = outcome.error
        try:
            if outcome.value is not None:
                self.add(outcome, outcome.value)
                self.added += 1
        except WslVizError as fault:
            error = str(fault)
        except OSError as fault:
            if fault.errno in NO_ROOM:  # which every later image would meet too
                raise
            error = f"{outcome.source}: its results cannot be written in {self.folder.root} ({fault.strerror})."
        if outcome.bag and self.tabled and outcome.bag["bag"] not in self._partly_read:
            self.state["bags"][outcome.bag["bag"]] = outcome.bag
        if error:
            self.batch.fail(error)
        if self.tabled and error:
            cause = error.removeprefix(f"{outcome.source}: ")
            self.state["errors"][self.source_of(outcome.source)] = outcome.name.as_posix(), cause
        elif self.tabled:
            self.state["errors"].pop(self.source_of(outcome.source), None)
