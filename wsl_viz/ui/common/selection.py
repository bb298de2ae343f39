"""A model and a data set, as a page's address names them."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path, PurePath
from typing import Any, Self

from wsl_viz.data.dataset import Dataset
from wsl_viz.data.options import AUTOMATIC, Reading
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.class_map import read_for
from wsl_viz.models.catalog import list_models
from wsl_viz.models.store import load_model
from wsl_viz.progress import Progress
from wsl_viz.ui.common.page import plain
from wsl_viz.ui.common.widgets import run_script


@dataclass(frozen=True)
class Selection:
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

    def read(self, progress: Progress) -> Dataset:
        return read_for(load_model(self.model), self.source, progress, self.reading)

    @property
    def link(self) -> dict[str, str]:
        chosen = {name: value for name, value in asdict(self.reading).items() if value != getattr(AUTOMATIC, name)}
        link = {"model": self.model, "data": self.source, "split": self.split, "reading": chosen and json.dumps(chosen)}
        return {name: str(value) for name, value in link.items() if value}

    @property
    def caption(self) -> str:
        return f"The model **{plain(self.model)}**, on the data **{plain(PurePath(self.source).name)}**"

    @property
    def params(self) -> dict[str, Any]:
        """Those of its job."""
        return {"model": self.model, "data": self.source, "reading": asdict(self.reading), "split": self.split}


def set_address(selection: Selection | None) -> None:
    """So that a reload or a copied link opens the same."""
    run_script(Path(__file__).with_name("address.js"), {"link": selection.link if selection else {}})
