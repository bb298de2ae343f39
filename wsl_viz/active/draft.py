"""A user's pending marks and labels for a model, saved on disk until it is retrained."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pathvalidate import sanitize_filename

from wsl_viz.data import mark_set
from wsl_viz.data.added_labels import as_typed
from wsl_viz.data.dataset import Sample
from wsl_viz.data.files import storable, stored_data_folder
from wsl_viz.data.images import content_digest
from wsl_viz.data.mark_set import MarkedImage, MarkSet, NamedMark, read_mark_set
from wsl_viz.data.tables import csv_text, read_table
from wsl_viz.errors import WslVizError
from wsl_viz.models.config import BUNDLED
from wsl_viz.models.model import Model
from wsl_viz.storage import home, write_file
from wsl_viz.training.settings import NO_MARKS, TrainSettings
from wsl_viz.training.warm_start import start_of

LABELS = "labels.csv"


@dataclass(frozen=True)
class Draft:
    """The pending edits. Each change reads the files afresh, so that it keeps what another tab has added."""

    model: Model

    @property
    def marks(self) -> MarkSet:
        """The pending marks together with the model's own."""
        return read_mark_set(path) if (path := self._folder / mark_set.FILE).exists() else self.model.marks

    @property
    def labels(self) -> dict[str, str]:
        """The pending labels, by the image's path."""
        with suppress(WslVizError):
            cells = read_table(self._folder / LABELS).with_header().cells
            return {file: as_typed(label) for file, label in cells.tolist()}
        return {}

    def edit_marks(self, edits: Iterable[tuple[Sample, NamedMark, bool]]) -> None:
        """Add or remove marks. Each edit is an image, a mark, and True to add it."""
        images = dict(self.marks.images)
        for sample, mark, wanted in edits:
            others = [one for one in images.pop(sample.digest, MarkedImage(file="", marks=())).marks if one != mark]
            if marks := (*others, *[mark] * wanted):
                images[sample.digest] = MarkedImage(file=storable(sample.path.name), marks=marks)
        write_file(self._folder / mark_set.FILE, MarkSet(images=images).to_bytes())

    def edit_labels(self, edits: dict[str, str]) -> None:
        """Set images' labels. An empty label removes the image's."""
        rows = [(storable(file), label) for file, label in (self.labels | edits).items() if label]
        write_file(self._folder / LABELS, csv_text([("file", "label"), *rows]).encode())

    def retrain_options(self) -> dict[str, Any]:
        """The options for `train`: the model's own settings, and copies of the current marks and labels."""
        config, defaults = self.model.config, TrainSettings().model_dump(mode="json")
        if config.backbone == BUNDLED:
            raise WslVizError(
                f"{self.model.name} has a backbone of its own, which a retrain cannot rebuild: download the marks, and "
                "give them to Train."
            )
        options = {name: value for name, value in config.training.items() if value != defaults.get(name, value)}
        options |= {"description": config.description} | ({} if "start" in options else {"backbone": config.backbone})
        if start := start_of(config):
            options["start"] = start
        options["marks"] = kept_copy(self.marks.to_bytes(), mark_set.FILE) if self.marks else NO_MARKS
        if self.labels:
            options["add"] = [*options.get("add", ()), kept_copy((self._folder / LABELS).read_bytes(), LABELS)]
        return options

    @property
    def _folder(self) -> Path:
        return home() / "drafts" / content_digest(f"{self.model.config.weights_sha256}{self.model.marks}".encode())


def kept_copy(content: bytes, name: str) -> str:
    """The path of a file with this content, which stays for as long as a model's settings may name it."""
    path = stored_data_folder() / content_digest(content)[:24] / sanitize_filename(name, platform="universal")
    if not path.exists():
        write_file(path, content)
    return str(path)
