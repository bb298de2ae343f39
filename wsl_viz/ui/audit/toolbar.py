"""The Audit page's toolbar: choosing the data and the model, naming concepts, downloads, and saving a model."""

from collections.abc import Callable

import streamlit as st

from wsl_viz.audits.audit import Audit
from wsl_viz.data.dataset import Dataset
from wsl_viz.data.options import Reading
from wsl_viz.data.splits import named_training_split
from wsl_viz.exports.audit_report import images_csv, report_html
from wsl_viz.models.catalog import free_name
from wsl_viz.models.config import ModelConfig
from wsl_viz.ui.audit.state import AuditState, OpenAudit
from wsl_viz.ui.common.access import require_owner
from wsl_viz.ui.common.data_picker import open_on_trained_data, pick_dataset, picked_reading, preselect
from wsl_viz.ui.common.model_picker import classes_known, pick_model, rank_models
from wsl_viz.ui.common.navigation import apply_button, explore_button, open_in_explore
from wsl_viz.ui.common.page import page, plain, showing_errors
from wsl_viz.ui.common.selection import Selection
from wsl_viz.ui.common.widgets import ProgressBar, download_menu
from wsl_viz.words.typed import download_notice, from_words, words_encoder

_OPEN = "audit-choosing"


def fitting_models(dataset: Dataset) -> dict[str, ModelConfig]:
    """Those that know a class of the data, the likeliest first."""
    return {name: config for name, config in rank_models(dataset).items() if classes_known(config, dataset)}


def caption(selection: Selection | None) -> None:
    if selection:
        st.caption(selection.caption, width="stretch")
    else:
        st.caption("**An example:** a model that tells spotted beetles from striped ones. Or does it?", width="stretch")


def chooser(state: AuditState) -> None:
    title = "Change" if state.selection else "Audit your own model"
    popover = st.popover(title, icon=":material/folder_open:", key=_OPEN, on_change="rerun")
    if not popover.open:  # the picker reads its data as soon as it is drawn
        return
    if state.selection:
        preselect("data", state.selection.source, state.selection.params["reading"])
    open_on_trained_data("data")
    with popover, st.container(width=640), showing_errors():
        if picked := pick_dataset("data"):  # the key that Train uses, so that a choice holds on both pages
            _form(state, *picked)
        if state.selection:
            st.button("Back to the example", type="tertiary", on_click=_select, args=(state, None))


def naming_button(current: OpenAudit) -> None:
    with st.popover("Name concepts", icon=":material/label:"), showing_errors():
        with st.form("audit-naming", border=False):
            words = st.text_input(
                "Words to choose from. Each concept takes the one that fits it.", placeholder="snow, grass, sky, dog"
            )
            if notice := download_notice(words_encoder()):
                st.caption(plain(notice))
            pressed = st.form_submit_button("Download it, and name them" if notice else "Name them", type="primary")
        if pressed:
            require_owner()
            with ProgressBar() as bar, st.spinner("Reading the words…"):
                current.audit = current.audit.first.named(from_words(words, download=True, progress=bar), bar)
            current.audits.clear()  # the corrections are made again, on the audit that has the names
            st.rerun()
        if current.audit.names is not None:
            st.caption(f"{len(current.audit.names)} of {len(current.audit.concepts.ids)} concepts fit a word.")


def downloads(current: OpenAudit) -> None:
    files: dict[str, tuple[str, Callable[[Audit], bytes | str]]] = {
        "HTML report": ("report.html", lambda audit: report_html(audit, current.other, current.pictures)),
        "CSV, with a row for each image": ("images.csv", lambda audit: images_csv(audit, current.other)),
        "Labels, as a table for Train": ("labels.csv", Audit.labels_table),
    }
    download_menu(current.audit.images.dataset.name, files, lambda: current.audit)


def save_button(current: OpenAudit) -> None:
    audit = current.audit
    disabled = not audit.corrections or audit.corrections != current.corrections
    with st.popover("Save as a model", icon=":material/save:", disabled=disabled), showing_errors():
        slot = st.empty()
        if not disabled and audit.corrections not in current.saved:
            with slot.form("audit-save", border=False):
                st.caption("The original and your files stay as they are. The new model's card lists the corrections.")
                stem = audit.name if audit.original.folder else audit.images.dataset.name
                name = st.text_input("Name", free_name(f"{stem}-corrected")).strip()
                pressed = st.form_submit_button("Save", type="primary")
            if pressed:
                require_owner()
                with ProgressBar() as bar:
                    current.saved[audit.corrections] = audit.save_model(name, progress=bar).name
        if saved := current.saved.get(audit.corrections):
            slot.success(f"Saved as {plain(saved)}.", icon=":material/check:")
            with st.container(horizontal=True, gap="xsmall"):
                if explore_button("audit-saved"):
                    open_in_explore(saved)
                apply_button(saved)


def _form(state: AuditState, source: str, dataset: Dataset) -> None:
    if not (configs := fitting_models(dataset)):
        label = "No model knows these classes yet: train one"
        st.page_link(page("Train"), label=label, icon=":material/model_training:")
        return
    splits = list(dict.fromkeys([named_training_split(dataset)[0], *dataset.splits]))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name, split = pick_model("Model", configs), st.selectbox("Split", splits, width=125)
        selection = Selection(name, source, Reading(**picked_reading("data")), split)
        st.button("Audit", type="primary", icon=":material/play_arrow:", on_click=_select, args=(state, selection))


def _select(state: AuditState, selection: Selection | None) -> None:
    state.select(selection)
    st.session_state[_OPEN] = False
