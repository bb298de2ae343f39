"""What the reports of classes and of numbers share, and their stored form. docs/evaluation.md gives the format."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import ClassVar

import numpy as np

from wsl_viz.data.slides import is_slide_or_features
from wsl_viz.storage import saving_files, sync_file, write_file

FORMAT = 1
FACTS, ARRAYS = "report.json", "report.npz"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BaseReport(ABC):
    """The scores of N images or bags, for C classes or targets."""

    UNITS: ClassVar[str] = "in per cent"  # of `figures`

    model: str
    data: str
    split: str
    classes: list[str]
    paths: list[str]
    targets: np.ndarray  # [N, C]
    scores: np.ndarray  # [N, C]
    warnings: list[str] = field(default_factory=list)
    tile: bool | None = None  # whether large images were read in tiles, where that was not left to the model
    weights_sha256: str = ""  # the model's, which tells it from a later one of the same name
    bags: list[list[str]] = field(default_factory=list)  # if `paths` are bags: each one's images

    @property
    @abstractmethod
    def figures(self) -> dict[str, float]:
        """The metrics, by name."""

    @property
    def unit(self) -> str:
        return "bags" if self.bags else "slides" if is_slide_or_features(Path(self.paths[0])) else "images"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.model!r} on {self.data!r} {self.split}: {self.figures})"

    def save(self, folder: str | Path) -> None:
        values = {one.name: getattr(self, one.name) for one in fields(self)}
        arrays = {name: values.pop(name) for name, value in list(values.items()) if isinstance(value, np.ndarray)}
        with saving_files(Path(folder)) as draft:
            np.savez_compressed(draft / ARRAYS, **arrays)
            sync_file(draft / ARRAYS)
            write_file(draft / FACTS, json.dumps({"format": FORMAT, "figures": self.figures, **values}).encode())
