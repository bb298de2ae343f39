"""Bringing a tab's audit up to date with its corrections: at once where that is quick, and otherwise by a job."""

import json
from typing import Any

from xxhash import xxh3_64_hexdigest

from wsl_viz.audits.audit import Audit
from wsl_viz.audits.corrections import CORRECTIONS, edited
from wsl_viz.audits.example import example_audit
from wsl_viz.audits.inputs import AuditInputs, missing_encodings, with_cached_features
from wsl_viz.audits.job import refitted_by
from wsl_viz.audits.store import CorrectionStore
from wsl_viz.errors import WslVizError
from wsl_viz.jobs import Job
from wsl_viz.models.store import load_model
from wsl_viz.progress import Progress
from wsl_viz.ui.audit.state import AuditState, OpenAudit
from wsl_viz.ui.common.access import classroom, page_text, require_owner
from wsl_viz.ui.common.executor import submit
from wsl_viz.ui.common.jobs_panel import find_job, start_job
from wsl_viz.ui.common.selection import Selection
from wsl_viz.viewer.audit_payload import image_set
from wsl_viz.viewer.audit_pictures import AuditPictures

QUICK_ENCODINGS = 100
QUICK_REFIT = 600  # images, at each scale


def update(state: AuditState, progress: Progress) -> None:
    """After a failure the corrections stay, and nothing is tried again until the user changes something."""
    try:
        if state.current is None and not state.error:
            state.current = _opened(state, progress)
        if state.current:
            _apply_edits(state, state.current)
        if state.current and not state.error:
            _refit(state, state.current, progress)
            _compare(state, state.current, progress)
    except (WslVizError, OSError) as error:
        state.error = page_text(str(error))
        state.drop_job()


def _opened(state: AuditState, progress: Progress) -> OpenAudit | None:
    audit = _audited(state, state.selection, progress) if state.selection else example_audit(progress)
    if audit is None:
        return None
    pictures, images = AuditPictures(audit, progress), audit.images
    identity = audit.name, audit.original.config.weights_sha256, images.split, [one.digest for one in images.samples]
    key = xxh3_64_hexdigest(json.dumps(identity).encode())
    return OpenAudit(key, audit, pictures, json.dumps(image_set(audit, pictures)).encode(), CorrectionStore(audit))


def _audited(state: AuditState, selection: Selection, progress: Progress) -> Audit | None:
    require_owner()
    title = f"Encoding the images for {selection.model}"
    if (encoded := state.job is not None) and not _finished_job(state, title, selection.params):
        return None
    dataset = selection.read(progress)
    model = with_cached_features(load_model(selection.model))
    model.backbone(progress)
    if not encoded and missing_encodings(model, dataset) > QUICK_ENCODINGS:
        state.job = start_job("audit", title, selection.params).id
        return None
    audit = Audit.of(AuditInputs.of(dataset, model, selection.split, progress), progress)
    state.drop_job()
    return audit


def _apply_edits(state: AuditState, current: OpenAudit) -> None:
    """A visitor neither reads nor writes the store: their browser holds all their edits, and sends them each time."""
    request = state.request
    if classroom():
        current.corrections = edited((), request.edits)
    else:
        if request.edits and request.serial != current.acknowledged:
            current.store.apply(request.edits)
        current.corrections, current.dormant = current.store.read()
    current.acknowledged = request.serial


def _refit(state: AuditState, current: OpenAudit, progress: Progress) -> None:
    wanted, first = current.corrections, current.audit.first
    if wanted and wanted not in current.audits:
        if state.selection and len(first.images) * len(first.inputs.scales) > QUICK_REFIT:
            params = state.selection.params | {"corrections": CORRECTIONS.dump_python(wanted, mode="json")}
            if not (job := _finished_job(state, f"Refitting {first.name}", params)):
                return
            current.audits[wanted] = first.refitted(wanted, refitted_by(job.folder, first.original), progress)
        else:
            current.audits[wanted] = submit(first.corrected, *wanted).wait("Refitting…")
    state.drop_job()
    current.audit = current.audits[wanted] if wanted else first


def _compare(state: AuditState, current: OpenAudit, progress: Progress) -> None:
    if not (name := state.request.against):
        current.other = None
    elif current.other is None or current.other.model.name != name:
        require_owner()
        current.other = current.audit.answers_of(load_model(name), progress)


def _finished_job(state: AuditState, title: str, params: dict[str, Any]) -> Job | None:
    """The job with these parameters, once it is done. It takes the place of one that is no longer wanted."""
    job = find_job(state.job)
    if job is None or job.params != json.loads(json.dumps(params)):
        state.drop_job()
        job = start_job("audit", title, params)
        state.job = job.id
    if job.resumable:
        raise WslVizError(job.error or f"{title} was cancelled.")
    return None if job.active else job
