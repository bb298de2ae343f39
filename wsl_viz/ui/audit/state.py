"""What one browser tab has open in Audit. It outlives reruns and visits to other pages."""

import uuid
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from cachetools import LRUCache
from pydantic import BaseModel

from wsl_viz import jobs
from wsl_viz.audits.audit import Audit
from wsl_viz.audits.corrections import Correction, Edit
from wsl_viz.audits.predictions import Predictions
from wsl_viz.audits.store import CorrectionStore
from wsl_viz.data.options import Reading
from wsl_viz.ui.common.access import classroom
from wsl_viz.ui.common.jobs_panel import find_job
from wsl_viz.ui.common.navigation import take_request
from wsl_viz.ui.common.page import arriving
from wsl_viz.ui.common.selection import Selection
from wsl_viz.viewer.audit_pictures import AuditPictures

KEPT_AUDITS = 8  # so that Undo and Redo need no refit


class AuditRequest(BaseModel, frozen=True):
    """What the browser reports. It repeats its edits until they are acknowledged, so a lost report loses nothing."""

    edits: tuple[Edit, ...] = ()
    against: str = ""
    opened: int | None = None
    explore: tuple[int, str] | None = None  # an image and a class
    serial: float | None = None


@dataclass
class OpenAudit:
    """An audit that is ready. `key` tells it from any other, in the browser too."""

    key: str
    audit: Audit
    pictures: AuditPictures
    image_set: bytes
    store: CorrectionStore
    opening: str = field(default_factory=lambda: uuid.uuid4().hex)  # differs when the same audit is opened again
    corrections: tuple[Correction, ...] = ()  # that are asked for, which `audit` has once it is refitted
    dormant: int = 0  # stored corrections that the data no longer has an image or a concept for
    acknowledged: float | None = None  # the serial of the last request whose edits are in `corrections`
    other: Predictions | None = None
    memo: dict[str, Any] = field(default_factory=dict)
    audits: LRUCache[tuple[Correction, ...], Audit] = field(default_factory=lambda: LRUCache(KEPT_AUDITS))
    saved: dict[tuple[Correction, ...], str] = field(default_factory=dict)  # the name of each model that was stored


@dataclass
class AuditState:
    selection: Selection | None = None  # None is the embedded example
    current: OpenAudit | None = None
    request: AuditRequest = field(default_factory=AuditRequest)
    job: str | None = None
    error: str = ""

    def select(self, selection: Selection | None) -> None:
        self.drop_job()
        self.selection, self.current, self.request, self.error = selection, None, AuditRequest(), ""

    def drop_job(self) -> None:
        if job := find_job(self.job):
            jobs.delete(job.id)
        self.job = None

    def on_report(self, report: dict[str, Any]) -> None:
        if self.current and report.get("key") == self.current.key:
            request = AuditRequest.model_validate(report)
            if request.edits or request.against != self.request.against:
                self.error = ""
            self.request = request

    def follow_link(self) -> None:
        """On arrival, the address says what to audit, if it says anything."""
        link = st.query_params.to_dict()
        is_linked = arriving() and not classroom() and {"model", "data"} & set(link)
        if is_linked and (selection := Selection.from_link(link)) != self.selection:
            self.select(selection)


def audit_state() -> AuditState:
    state = st.session_state.setdefault("audit-state", AuditState())
    if asked := take_request("audit"):  # by another page
        state.select(Selection(asked["model"], asked["source"], Reading(**asked["reading"]), asked["split"]))
    return state
