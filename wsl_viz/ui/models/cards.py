"""A card for each model, with what may be done to it."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from wsl_viz.active.gallery import gallery_refusal
from wsl_viz.errors import WslVizError
from wsl_viz.models.archive import PATCHES, pack_model
from wsl_viz.models.card import facts, knows_verb, what_it_knows
from wsl_viz.models.catalog import Entry, delete_model, rename_model
from wsl_viz.models.config import ModelConfig
from wsl_viz.models.store import load_model
from wsl_viz.ui.common.access import classroom, require_owner
from wsl_viz.ui.common.navigation import open_in_apply, open_in_explore, open_in_improve
from wsl_viz.ui.common.page import plain, showing_errors
from wsl_viz.ui.common.scores import show_training_score
from wsl_viz.ui.common.widgets import download_button
from wsl_viz.ui.models.card_pictures import computed_picture, stored_picture
from wsl_viz.ui.models.export_dialog import export_dialog, web_dialog


def model_cards(entries: Sequence[Entry]) -> dict[str, Any]:
    """Returns the empty places of pictures, by model, for `fill_pictures`."""
    if not entries:
        st.caption("There are no models yet.")
    grid, waiting = st.grid(3, min_column_width=330), {}
    for entry in sorted(entries, key=lambda entry: entry.shipped):
        with grid.card(plain(entry.name) + " :gray-badge[yours]" * (not entry.shipped)):
            if (error := _load_error(entry)) or entry.config is None:
                st.error(plain(error.replace(f"{entry.folder.parent}{os.sep}", "")), icon=":material/error:")
            else:
                slot = st.container(key=f"card-picture-{entry.name}").empty()
                if picture := stored_picture(entry.name, entry.shipped):
                    _show_picture(slot, entry.name, picture)
                else:
                    waiting[entry.name] = slot
                _describe(entry.name, entry.config)
            st.space("stretch")
            with st.container(horizontal=True, gap="xsmall"):
                _actions(entry, usable=not error)
    return waiting


def fill_pictures(waiting: Mapping[str, Any]) -> None:
    """Run each of these models on bundled photos. It can take seconds, so a page does it last."""
    for name, slot in waiting.items():
        if picture := computed_picture(name):
            _show_picture(slot, name, picture)


def _show_picture(slot: Any, name: str, picture: str) -> None:
    slot.image(picture, width="stretch", alt=f"The evidence of {name} in some images")


def _load_error(entry: Entry) -> str:
    try:
        load_model(entry.name)
    except WslVizError as error:
        return str(error)
    return ""


def _describe(name: str, config: ModelConfig) -> None:
    rows = facts(config)
    st.markdown(f"{knows_verb(config)} **{plain(what_it_knows(name, config))}**")
    if config.description:
        st.caption(plain(config.description))
    if rows.pop("Scores", None):
        show_training_score(dict(config))
    if caution := rows.pop("Caution", None):
        st.warning(plain(caution), icon=":material/warning:")
    rows.pop("Chosen", None)
    if "Classes" in rows:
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
    if usable and st.button("Apply", size="small", key=f"apply-{name}", help="Run it on a folder of images."):
        open_in_apply(name)
    markable = usable and not entry.shipped and (model := load_model(name)).seen and not gallery_refusal(model)
    if markable and st.button("Masks", size="small", key=f"masks-{name}", help="See them, and improve them."):
        open_in_improve(name)
    if usable:
        _download(entry)
    dialogs = {"Export to ONNX": partial(export_dialog, entry), "Export as a web site": partial(web_dialog, entry)}
    dialogs = dialogs if usable else {}
    if not entry.shipped:
        dialogs |= {"Rename": partial(_rename, name), "Delete": partial(_delete, name)}
    if dialogs and (chosen := st.menu_button("More", list(dialogs), size="small", key=f"more-{name}")):
        dialogs[chosen]()


def _download(entry: Entry) -> None:
    def button(label: str, key: str, patches: bool, note: str | None = None) -> None:
        content = partial(pack_model, entry.folder, patches)
        download_button(label, content, f"{entry.name}.zip", key=key, help=note, icon=None, size="small")

    if not (entry.folder / PATCHES).is_dir():
        button("Download", f"download-{entry.name}", False)
        return
    with st.popover("Download", size="small", key=f"downloads-{entry.name}"):
        button("The model alone", f"download-{entry.name}", False)
        note = "The same zip, with the crops of your training photos that Modalities shows. Whoever gets it sees them."
        button("With photo crops", f"patches-{entry.name}", True, note)


@st.dialog("Rename the model")
def _rename(name: str) -> None:
    with st.form("rename", border=False), showing_errors():
        new_name = st.text_input("New name", name).strip()
        if st.form_submit_button("Rename it", type="primary"):
            require_owner()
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
