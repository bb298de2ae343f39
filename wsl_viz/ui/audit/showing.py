"""Feeding the audit's component."""

import json
from pathlib import PurePath

import streamlit as st
from streamlit import runtime

from wsl_viz.auditing.corrections import CORRECTIONS
from wsl_viz.ui.access import classroom
from wsl_viz.ui.audit.choosing import fitting_models
from wsl_viz.ui.audit.session import Desk, Work
from wsl_viz.ui.component import mount
from wsl_viz.ui.explore.session import open_in_explore
from wsl_viz.ui.page import plain
from wsl_viz.viewer.audit_payload import AUDIT_SHEETS, findings
from wsl_viz.viewer.payload import jpeg_url

OPENED_SIDE = 900
TABS = ("concepts", "images", "suspects", "duplicates", "compare")


def caption(desk: Desk) -> None:
    if request := desk.request:
        st.caption(f"**{plain(request.model)}** on **{plain(PurePath(request.source).name)}**", width="stretch")
    else:
        st.caption("**An example:** a model that tells spotted beetles from striped ones. Or does it?", width="stretch")


def show_audit(desk: Desk, work: Work) -> None:
    audit, wish, tab = work.audit, desk.wish, st.query_params.get("tab")
    if work.findings is None or work.findings[:2] != (audit, work.other):
        work.findings = audit, work.other, json.dumps(findings(audit, work.pictures, work.other)).encode()
    opened = wish.opened if wish.opened in work.pictures.thumbnails else None
    data = {
        "key": work.key,
        "opening": work.opening,
        "name": audit.name,
        "album": _served(work.album, "album"),
        "findings": _served(work.findings[2], "findings"),
        "wanted": {"corrections": CORRECTIONS.dump_python(wish.corrections, mode="json"), "against": wish.against},
        "heard": wish.serial,
        "tab": tab if tab in TABS else TABS[0],
        "rivals": [] if classroom() else [name for name in fitting_models(audit.images.dataset) if name != audit.name],
        "photo": None
        if opened is None
        else {"image": opened, "url": jpeg_url(work.pictures.whole(opened, OPENED_SIDE))},
    }
    mount("audit", AUDIT_SHEETS, data, desk.hear)


def leave_for_explore(desk: Desk, work: Work) -> None:
    """If the browser has asked for that."""
    opening, audit = desk.wish.explore, work.audit
    desk.wish = desk.wish.model_copy(update={"explore": None})
    if opening and opening.image in work.pictures.thumbnails:
        path, names = audit.images.samples[opening.image].path, audit.survey.data_names
        name = audit.model.classes[names.index(opening.name)] if opening.name in names else None
        # The example's photos are nobody's own, so a classroom's visitors may open them too.
        open_in_explore(audit.model, path if desk.request else audit.model.read(path, path.name), name)


def _served(content: bytes, part: str) -> str:
    """An address that holds for as long as each run asks for it. A component's own data is sent whole on every run."""
    return runtime.get_instance().media_file_mgr.add(content, "application/json", f"audit-{part}")
