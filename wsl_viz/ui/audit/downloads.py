"""An audit's files, each made when it is clicked, and saving a corrected model."""

from collections.abc import Callable
from functools import cache
from typing import Any

import streamlit as st
from pathvalidate import sanitize_filename

from wsl_viz.auditing.audit import Audit
from wsl_viz.auditing.subject import Subject
from wsl_viz.data.options import Reading
from wsl_viz.exports.audit_report import images_csv, report_html
from wsl_viz.ui.access import require_owner
from wsl_viz.ui.audit.request import Request
from wsl_viz.ui.audit.session import Work
from wsl_viz.ui.bar import Bar
from wsl_viz.ui.models.names import check_not_promised, free_name
from wsl_viz.ui.page import plain, showing_errors


def downloads(work: Work) -> None:
    files = {
        "HTML report": ("report.html", lambda: report_html(work.audit, work.other, work.pictures)),
        "CSV, a row an image": ("images.csv", lambda: images_csv(work.audit, work.other)),
        "Labels, as a table for Train": ("labels.csv", lambda: work.audit.labels_table()),
    }
    with st.popover("Download", icon=":material/download:"), st.container(gap=None):
        for title, (ending, make) in files.items():
            _button(title, make, work.audit.images.dataset.name, ending, "audit", type="tertiary")


def report_downloads(model: str, source: str, reading: dict[str, Any], split: str | None, key: str) -> None:
    """For another page: the report and the CSV of an audit that is made on the first click."""
    require_owner()
    request = Request(model, source, Reading(**reading), split)
    audit = cache(lambda: Audit.of(Subject.of(request.read(), model, split)))
    _button("HTML report", lambda: report_html(audit()), model, "report.html", key, icon=":material/download:")
    _button("CSV", lambda: images_csv(audit()), model, "images.csv", key, icon=":material/download:")


def save_button(work: Work, settled: bool) -> None:
    """`settled`: the audit on screen has every correction that was asked for."""
    audit = work.audit
    disabled = not (audit.corrections and settled)
    with st.popover("Save as a model", icon=":material/save:", disabled=disabled), showing_errors():
        slot = st.empty()
        if not disabled and audit.corrections not in work.saved:
            with slot.form("audit-save", border=False):
                st.caption("The original and your files stay as they are. The new model's card lists the corrections.")
                stem = audit.name if audit.original.folder else audit.images.dataset.name
                name = st.text_input("Name", free_name(f"{stem}-corrected")).strip()
                pressed = st.form_submit_button("Save", type="primary")
            if pressed:
                require_owner()
                check_not_promised(name)
                bar = Bar()
                work.saved[audit.corrections] = audit.save_model(name, progress=bar).name
                bar.slot.empty()
        if audit.corrections in work.saved:
            slot.success(f"Saved as {plain(work.saved[audit.corrections])}.", icon=":material/check:")


def _button(title: str, make: Callable[[], str], stem: str, ending: str, key: str, **style: Any) -> None:
    name = sanitize_filename(f"{stem}-{ending}", platform="universal")
    st.download_button(title, make, name, on_click="ignore", key=f"{key}-{ending}", **style)
