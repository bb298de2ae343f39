"""Which model is to be audited on which data, as a link or a job's parameters say it."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, Self

from wsl_viz.data.dataset import Dataset
from wsl_viz.data.options import AUTOMATIC, Reading
from wsl_viz.data.reading import read_dataset
from wsl_viz.errors import WslVizError
from wsl_viz.models.catalog import list_models
from wsl_viz.progress import SILENT, Progress


@dataclass(frozen=True)
class Request:
    model: str
    source: str
    reading: Reading = AUTOMATIC
    split: str | None = None

    @classmethod
    def from_link(cls, link: dict[str, str]) -> Self:
        if "model" in link and link["model"] not in [entry.name for entry in list_models()]:
            raise WslVizError(f"The link's model, {link['model'][:60]!r}, is not one of the models here.")
        with suppress(KeyError, TypeError, AttributeError, json.JSONDecodeError):
            return cls(link["model"], link["data"], Reading(**json.loads(link.get("reading", "{}"))), link.get("split"))
        raise WslVizError("This link is incomplete or damaged: it must name both a model and data.")

    @property
    def link(self) -> dict[str, str]:
        overruled = {name: value for name, value in asdict(self.reading).items() if value not in (None, ())}
        link = {"model": self.model, "data": self.source, "split": self.split}
        return {name: value for name, value in link.items() if value} | (
            {"reading": json.dumps(overruled)} if overruled else {}
        )

    @property
    def params(self) -> dict[str, Any]:
        return {"model": self.model, "data": self.source, "reading": asdict(self.reading), "split": self.split}

    def read(self, progress: Progress = SILENT) -> Dataset:
        return read_dataset(self.source, progress, self.reading)
