"""The data of the audit's component."""

import json

import streamlit as st
from streamlit import runtime

from wsl_viz.audits.corrections import CORRECTIONS
from wsl_viz.ui.audit.state import AuditState, OpenAudit
from wsl_viz.ui.audit.toolbar import fitting_models
from wsl_viz.ui.common.access import classroom
from wsl_viz.ui.common.memo import memoize
from wsl_viz.ui.common.navigation import open_in_explore
from wsl_viz.ui.common.widgets import mount
from wsl_viz.viewer.audit_payload import AUDIT_SHEETS, findings
from wsl_viz.viewer.payload import jpeg_url

OPENED_SIDE = 900
TABS = ("concepts", "images", "suspects", "duplicates", "compare")


def show_audit(state: AuditState, current: OpenAudit) -> None:
    audit, pictures, other = current.audit, current.pictures, current.other
    opened = state.request.opened
    tab = st.query_params.get("tab")
    found = memoize(current.memo, "findings", (audit, other), lambda: json.dumps(findings(audit, pictures, other)))
    data = {
        "key": current.key,
        "opening": current.opening,
        "name": audit.name,
        "imageSet": _served(current.image_set, "imageSet"),
        "findings": _served(found.encode(), "findings"),
        "corrections": CORRECTIONS.dump_python(current.corrections, mode="json"),
        "sentences": list(map(str, current.corrections)),
        "against": state.request.against,
        "acknowledged": current.acknowledged,
        "stored": not classroom(),
        "failed": bool(state.error),
        "tab": tab if tab in TABS else TABS[0],
        "rivals": [] if classroom() else [name for name in fitting_models(audit.images.dataset) if name != audit.name],
        "photo": None,
    }
    if opened in pictures.thumbnails:
        data["photo"] = {"image": opened, "url": jpeg_url(pictures.whole(opened, OPENED_SIDE))}
    mount("audit", AUDIT_SHEETS, data, state.on_report)


def leave_for_explore(state: AuditState, current: OpenAudit) -> None:
    """If the browser has asked for that."""
    (image, name), audit = state.request.explore or (-1, ""), current.audit
    state.request = state.request.model_copy(update={"explore": None})
    if image in current.pictures.thumbnails:
        path, names = audit.images.samples[image].path, audit.survey.data_names
        class_name = audit.model.classes[names.index(name)] if name in names else None
        if members := audit.images.samples[image].members:
            open_in_explore(audit.model, [one.path for one in members])
        # The example's photos are nobody's own, so a classroom's visitors may open them too.
        open_in_explore(audit.model, path if state.selection else audit.model.read(path, path.name), class_name)


def _served(content: bytes, part: str) -> str:
    """An address that holds for as long as each run asks for it. A component's own data is sent whole on every run."""
    return runtime.get_instance().media_file_mgr.add(content, "application/json", f"audit-{part}")
