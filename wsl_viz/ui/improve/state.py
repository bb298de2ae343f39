"""What one browser tab has open in Improve. It outlives reruns and visits to other pages."""

import threading
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import streamlit as st

from wsl_viz import jobs
from wsl_viz.active.draft import Draft
from wsl_viz.active.gallery import MaskGallery
from wsl_viz.active.picks import Pick
from wsl_viz.data.dataset import Dataset
from wsl_viz.data.options import Reading
from wsl_viz.data.reading import EMBEDDED
from wsl_viz.models.catalog import list_models
from wsl_viz.models.model import Model
from wsl_viz.models.seen import FILE
from wsl_viz.models.store import load_model
from wsl_viz.progress import Progress
from wsl_viz.training.settings import train_settings
from wsl_viz.training.supervision import with_added
from wsl_viz.ui.common.executor import LatestCall, ProgressFuture
from wsl_viz.ui.common.navigation import take_request
from wsl_viz.ui.common.page import arriving
from wsl_viz.ui.common.selection import Selection


@dataclass
class OpenModel:
    selection: Selection
    draft: Draft
    dataset: Dataset
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    acknowledged: float | None = None  # the serial of the browser's last report whose edits are stored
    reported_at: float = 0  # that report's time, by the tab's clock
    editing: threading.Lock = field(default_factory=threading.Lock)  # an interrupted run may still be storing edits
    ranking: ProgressFuture[tuple[MaskGallery, list[int]]] | None = None
    page: int = 0
    picking: LatestCall[tuple[list[Pick], list[dict], list[str]]] = field(default_factory=lambda: LatestCall("tiles"))
    memo: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, selection: Selection, progress: Progress) -> Self:
        model, dataset = load_model(selection.model), selection.read(progress)
        # Marking needs no added image. A retrain does, and names a table that is gone.
        tables = [table for table in model.config.training.get("add", ()) if Path(table).is_file()]
        settings = train_settings(add=tables, split=model.config.training.get("split"))
        return cls(selection, Draft(model), with_added(dataset, settings))

    @property
    def model(self) -> Model:
        return self.draft.model


@dataclass
class ImproveState:
    selection: Selection | None = None
    current: OpenModel | None = None
    job: str | None = None  # the retrain
    wanted: str = ""  # a model that another page opened, whose data must be asked for
    message: str = ""  # of the last retrain

    def select(self, selection: Selection | None) -> None:
        self.selection = selection
        self.current = self.job = None
        self.message = self.wanted = ""

    def follow_link(self) -> None:
        """On arrival, the address says what to open, or else it is the model that was trained last."""
        if arriving():
            link = take_request("improve") or st.query_params.to_dict()
            if "data" not in link and (name := link.get("model", "")) in trained_models():
                self.select(trained_selections().get(name))
                self.wanted = "" if self.selection else name
            elif {"model", "data"} & set(link):
                if (selection := Selection.from_link(link)) != self.selection:
                    self.select(selection)
            elif not self.selection or self.selection.model not in trained_models():
                self.select(next(iter(trained_selections().values()), None))


def improve_state() -> ImproveState:
    return st.session_state.setdefault("improve-state", ImproveState())


def trained_models() -> list[str]:
    """The user's own that know which images they learned from, the newest first."""
    entries = [one for one in list_models() if one.config and not one.shipped and (one.folder / FILE).exists()]
    return [entry.name for entry in sorted(entries, key=lambda entry: -entry.folder.stat().st_mtime)]


def trained_selections() -> dict[str, Selection]:
    """Each model that the app trained, with its data, the newest first."""
    names, found = trained_models(), dict[str, Selection]()
    for job in jobs.list_jobs(["train"]):
        name, source = (job.result or {}).get("model"), job.params["data"]
        if name in names and (source in EMBEDDED or Path(source).exists()):
            found.setdefault(name, Selection(name, source, Reading(**job.params.get("reading", {}))))
    return found
