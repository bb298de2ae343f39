"""What one browser tab has open in Audit. It outlives reruns and visits to other pages."""

import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from cachetools import LRUCache
from pydantic import BaseModel, ValidationError

from wsl_viz import jobs
from wsl_viz.auditing.answers import Answers
from wsl_viz.auditing.audit import Audit
from wsl_viz.auditing.corrections import Correction, Corrections
from wsl_viz.data.options import Reading
from wsl_viz.jobs import Job
from wsl_viz.ui.access import classroom
from wsl_viz.ui.audit.request import Request
from wsl_viz.ui.page import arriving, page
from wsl_viz.viewer.audit_pictures import Pictures

KEPT_AUDITS = 8  # so that undoing needs no refit


class Exploring(BaseModel, frozen=True):
    image: int
    name: str


class Wish(BaseModel, frozen=True):
    """The browser sends all that it wants each time, so a report that is lost or repeated does no harm."""

    corrections: Corrections = ()
    against: str = ""
    opened: int | None = None
    explore: Exploring | None = None
    serial: float | None = None


@dataclass
class Work:
    """An audit that is ready. `key` tells it from any other, in the browser too."""

    key: str
    audit: Audit
    pictures: Pictures
    album: bytes
    opening: str = field(default_factory=lambda: uuid.uuid4().hex)  # differs when the same audit is opened again
    other: Answers | None = None
    findings: tuple[Audit, Answers | None, bytes] | None = None
    audits: LRUCache[tuple[Correction, ...], Audit] = field(default_factory=lambda: LRUCache(KEPT_AUDITS))
    saved: dict[tuple[Correction, ...], str] = field(default_factory=dict)  # the name of each model that was stored


@dataclass
class Desk:
    request: Request | None = None  # None is the embedded example
    work: Work | None = None
    wish: Wish = field(default_factory=Wish)
    job: str | None = None
    fault: str = ""

    def ask(self, request: Request | None) -> None:
        self.drop_job()
        self.request, self.work, self.wish, self.fault = request, None, Wish(), ""

    def find_job(self) -> Job | None:
        """Another tab that waited for the same job may have taken it away."""
        return next((job for job in jobs.list_jobs(["audit"]) if job.id == self.job), None) if self.job else None

    def drop_job(self) -> None:
        if job := self.find_job():
            jobs.delete(job.id)
        self.job = None

    def hear(self, state: dict[str, Any]) -> None:
        if self.work and state.get("key") == self.work.key:
            with suppress(ValidationError):
                self.wish, self.fault = Wish.model_validate(state), ""

    def follow_link(self) -> None:
        """On arrival, the address says what to audit, if it says anything. From then on it follows the page."""
        link = st.query_params.to_dict()
        if arriving() and not classroom() and {"model", "data"} & set(link):
            if (request := Request.from_link(link)) != self.request:
                self.ask(request)
        elif (own := self.request.link if self.request else {}) != {name: link[name] for name in link.keys() - {"tab"}}:
            st.query_params.from_dict(own)


def audit_desk() -> Desk:
    return st.session_state.setdefault("audit-desk", Desk())


def open_in_audit(model: str, source: str, reading: dict[str, Any] | None = None, split: str | None = None) -> None:
    """Switch to Audit with this model on this data."""
    request, desk = Request(model, source, Reading(**reading or {}), split), audit_desk()
    if request != desk.request or not desk.wish.corrections:  # unsaved corrections of the same audit are kept
        desk.ask(request)
    st.switch_page(page("Audit"))
