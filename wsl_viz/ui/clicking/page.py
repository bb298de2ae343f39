"""Explore while a class is being clicked, and the ways into it and out."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from wsl_viz.errors import WslVizError
from wsl_viz.ui.access import without_paths
from wsl_viz.ui.clicking.answers import answer
from wsl_viz.ui.clicking.session import clicker
from wsl_viz.ui.component import mount
from wsl_viz.ui.explore.session import explorer
from wsl_viz.ui.gallery import show_faults
from wsl_viz.ui.page import plain


def is_clicking() -> bool:
    """A visit from another page is to the viewer. The clicks are kept for the next press of the button."""
    if st.session_state.get("arriving"):
        clicker().open = False
    return clicker().open


def new_class_button() -> None:
    st.button("New class", icon=":material/ads_click:", help="Teach a class by clicking on it", on_click=_enter)


def clicking_page(toolbar: DeltaGenerator) -> None:
    toolbar.button("Back to the model", icon=":material/arrow_back:", on_click=_leave)
    with st.container(key="messages"):
        show_faults()
    _board()


@st.fragment
def _board() -> None:
    """A click runs this alone, and not the page."""
    state = clicker()
    state.follow_gallery()
    if state.save_as is not None:
        name, state.save_as = state.save_as, None
        _save(name)
    mount("clicking", ("widgets/aim.css", "widgets/buttons.css", "clicking/clicking.css"), answer(state), state.hear)


def _save(name: str) -> None:
    state = clicker()
    try:
        model = state.save(name)
    except (WslVizError, OSError) as error:
        state.notice = without_paths(str(error))
        return
    explorer().choose_model(model.name)
    st.toast(plain(f"Saved as the model “{model.name}”."), icon=":material/check:")
    _leave()
    st.rerun()


def _enter() -> None:
    state = clicker()
    state.open, state.held, state.notice, state.save_as = True, "", "", None
    state.move(photo=explorer().view.photo)


def _leave() -> None:
    clicker().open = False
    explorer().choose_photo(clicker().board.photo)
