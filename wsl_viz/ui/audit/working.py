"""Bringing a desk's audit in line with what is asked for: at once where that is quick, and else by a job."""

import json
from typing import Any

import streamlit as st
from xxhash import xxh3_64_hexdigest

from wsl_viz import jobs
from wsl_viz.auditing.audit import Audit
from wsl_viz.auditing.corrections import CORRECTIONS
from wsl_viz.auditing.example import example_audit
from wsl_viz.auditing.job import refitted_by
from wsl_viz.auditing.subject import Subject, as_cached, missing_encodings
from wsl_viz.errors import WslVizError
from wsl_viz.jobs import Job
from wsl_viz.models.store import load_model
from wsl_viz.progress import Progress
from wsl_viz.ui.access import require_owner
from wsl_viz.ui.audit.request import Request
from wsl_viz.ui.audit.session import Desk, Work
from wsl_viz.ui.jobs_panel import start_job
from wsl_viz.ui.page import plain
from wsl_viz.ui.turns import in_turn, queue
from wsl_viz.viewer.audit_payload import album
from wsl_viz.viewer.audit_pictures import Pictures

QUICK_ENCODINGS = 100
QUICK_REFIT = 600  # images, at each scale


def catch_up(desk: Desk, progress: Progress) -> None:
    """A wish that cannot be met is taken back, and `desk.fault` says why."""
    try:
        if desk.work is None and not desk.fault:
            desk.work = _opened(desk, progress)
        if desk.work:
            _correct(desk, desk.work, progress)
            _compare(desk, desk.work, progress)
    except (WslVizError, OSError) as error:
        desk.fault = str(error)
        desk.drop_job()
        if work := desk.work:
            met = {"corrections": work.audit.corrections, "against": work.other.model.name if work.other else ""}
            desk.wish = desk.wish.model_copy(update=met)


@st.fragment(run_every=1.0)
def follow_job(desk: Desk) -> None:
    if not (job := desk.find_job()) or not job.active:
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center"):
        doing = f"{job.stage} · {job.done:,} of {job.total:,}" if job.total else "Waiting to start"
        st.progress(min(job.done / job.total, 1.0) if job.total else 0.0, plain(f"{job.title}: {doing}"))
        if st.button("Cancel", icon=":material/stop:"):
            jobs.cancel(job.id)


def _opened(desk: Desk, progress: Progress) -> Work | None:
    audit = _audited(desk, desk.request, progress) if desk.request else example_audit(progress)
    if audit is None:
        return None
    pictures, images = Pictures(audit, progress), audit.images
    identity = audit.name, audit.original.config.weights_sha256, images.split, [one.digest for one in images.samples]
    key = xxh3_64_hexdigest(json.dumps(identity).encode())
    return Work(key, audit, pictures, json.dumps(album(audit, pictures)).encode())


def _audited(desk: Desk, request: Request, progress: Progress) -> Audit | None:
    require_owner()
    title = f"Encoding the images for {request.model}"
    if (encoded := desk.job is not None) and not _finished(desk, title, request.params):
        return None
    dataset, model = request.read(progress), as_cached(load_model(request.model))
    model.backbone(progress)
    if not encoded and missing_encodings(model, dataset) > QUICK_ENCODINGS:
        desk.job = start_job("audit", title, request.params).id
        return None
    audit = Audit.of(Subject.of(dataset, model, request.split, progress), progress)
    desk.drop_job()
    return audit


def _correct(desk: Desk, work: Work, progress: Progress) -> None:
    wanted, first = desk.wish.corrections, work.audit.first
    if wanted and wanted not in work.audits:
        if desk.request and len(first.images) * len(first.subject.scales) > QUICK_REFIT:
            params = desk.request.params | {"corrections": CORRECTIONS.dump_python(wanted, mode="json")}
            if not (job := _finished(desk, f"Refitting {first.name}", params)):
                return
            work.audits[wanted] = first.refitted(wanted, refitted_by(job.folder, first.original), progress)
        else:
            refitting = queue.submit(lambda: first.refitted(wanted, first.subject.refit(wanted)))
            work.audits[wanted] = in_turn(refitting, "Refitting…")
    desk.drop_job()
    work.audit = work.audits[wanted] if wanted else first


def _compare(desk: Desk, work: Work, progress: Progress) -> None:
    if not (name := desk.wish.against):
        work.other = None
    elif work.other is None or work.other.model.name != name:
        require_owner()
        work.other = work.audit.answers_of(load_model(name), progress)


def _finished(desk: Desk, title: str, params: dict[str, Any]) -> Job | None:
    """The job with these parameters, once it is done. It takes the place of one that is no longer wanted."""
    job = desk.find_job()
    if job is None or job.params != json.loads(json.dumps(params)):
        desk.drop_job()
        job = start_job("audit", title, params)
        desk.job = job.id
    if job.resumable:
        raise WslVizError(job.error or f"{title} was cancelled.")
    return None if job.active else job
