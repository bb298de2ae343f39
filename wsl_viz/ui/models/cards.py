"""A card for each model, with what may be done to it."""

import os
from collections.abc import Sequence

import streamlit as st

from wsl_viz.errors import WslVizError
from wsl_viz.models.archive import pack_model
from wsl_viz.models.card import facts, what_it_knows
from wsl_viz.models.catalog import Entry, delete_model, rename_model
from wsl_viz.models.config import ModelConfig
from wsl_viz.models.store import load_model
from wsl_viz.ui.access import classroom, require_owner
from wsl_viz.ui.explore.session import open_in_explore
from wsl_viz.ui.models.exporting import export_dialog
from wsl_viz.ui.models.names import check_not_promised
from wsl_viz.ui.page import plain, showing_errors
from wsl_viz.ui.scores import show_scores


def model_cards(entries: Sequence[Entry]) -> None:
    if not entries:
        st.caption("There are no models yet.")
    grid = st.grid(3, min_column_width=370)
    for entry in sorted(entries, key=lambda entry: entry.shipped):
        with grid.card(plain(entry.name) + " :gray-badge[yours]" * (not entry.shipped)):
            if (fault := _fault(entry)) or entry.config is None:
                st.error(plain(fault.replace(f"{entry.folder.parent}{os.sep}", "")), icon=":material/error:")
            else:
                _describe(entry.name, entry.config)
            st.space("stretch")
            with st.container(horizontal=True, gap="xsmall"):
                _actions(entry, usable=not fault)


def _fault(entry: Entry) -> str:
    try:
        load_model(entry.name)
    except WslVizError as error:
        return str(error)
    return ""


def _describe(name: str, config: ModelConfig) -> None:
    rows = facts(config)
    st.markdown(f"Knows **{plain(what_it_knows(name, config))}**")
    if config.description:
        st.caption(plain(config.description))
    if rows.pop("Scores", None):
        with st.container(gap=None):
            with st.container(horizontal=True):
                show_scores(config.scores, config.baseline)
            st.caption(plain(f"on {config.scored_on}"))
    if caution := rows.pop("Caution", None):
        st.warning(plain(caution), icon=":material/warning:")
    rows.pop("Chosen", None)
    rows["Classes"] = f"{rows.pop('Classes')}: {', '.join(config.classes)}"  # last, as it can be long
    with st.container(gap=None):
        with st.expander("Its classes, and how it was made", type="compact"):
            st.caption("  \n".join(f"**{title}** {plain(value)}" for title, value in rows.items()))
        if config.choices:
            with st.expander("What training chose, and why", type="compact"):
                st.caption("\n\n".join(map(plain, config.choices)))


def _actions(entry: Entry, usable: bool) -> None:
    name = entry.name
    if usable and st.button("Open", icon=":material/center_focus_strong:", size="small", key=f"open-{name}"):
        open_in_explore(name)
    if classroom():
        return
    if usable:
        st.download_button(
            "Download", lambda: _packed(entry), f"{name}.zip", key=f"download-{name}", on_click="ignore", size="small"
        )
        if st.button("ONNX", size="small", key=f"onnx-{name}", help="Export it as one file that needs no PyTorch."):
            export_dialog(entry)
    if entry.shipped:
        return
    if st.button("Rename", size="small", key=f"rename-{name}"):
        _rename(name)
    if st.button("Delete", size="small", key=f"delete-{name}"):
        _delete(name)


def _packed(entry: Entry) -> bytes:
    require_owner()
    return pack_model(entry.folder)


@st.dialog("Rename the model")
def _rename(name: str) -> None:
    with st.form("rename", border=False), showing_errors():
        new_name = st.text_input("New name", name).strip()
        if st.form_submit_button("Rename it", type="primary"):
            require_owner()
            check_not_promised(new_name)
            rename_model(name, new_name)
            st.rerun()


@st.dialog("Delete the model?")
def _delete(name: str) -> None:
    st.markdown(f"**{plain(name)}** will be deleted from this computer. This cannot be undone.")
    with showing_errors():
        if st.button("Delete it", type="primary"):
            require_owner()
            delete_model(name)
            st.rerun()
