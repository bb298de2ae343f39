"""Explore while a class is being clicked, and the ways into it and out."""

from typing import Any

import streamlit as st

from wsl_viz.errors import WslVizError
from wsl_viz.ui.common.access import page_text
from wsl_viz.ui.common.gallery import gallery, show_upload_errors
from wsl_viz.ui.common.widgets import mount
from wsl_viz.ui.explore.camera import CAMERA_MENU
from wsl_viz.ui.explore.clicks.payload import answer
from wsl_viz.ui.explore.clicks.session import click_state
from wsl_viz.ui.explore.session import explore_state
from wsl_viz.ui.explore.toolbar import show_saved
from wsl_viz.ui.explore.video.session import video_state


def is_clicking() -> bool:
    return click_state().open


def new_class_button() -> None:
    st.button("New class", icon=":material/ads_click:", help="Teach a class by clicking on it", on_click=_enter)


def clicking_page(toolbar: Any) -> None:
    toolbar.button("Back to the model", icon=":material/arrow_back:", on_click=_leave)
    with st.container(key="messages"):
        show_upload_errors()
    _board(_toolbar_state())


def _toolbar_state() -> tuple[object, ...]:
    return click_state().open, video_state().open, st.session_state.get(CAMERA_MENU), gallery().batches


@st.fragment
def _board(drawn: tuple[object, ...]) -> None:
    """A click runs this alone, and not the page."""
    if drawn != _toolbar_state():  # a press in the toolbar arrived together with one of the board's reports
        st.rerun()
    state = click_state()
    state.follow_gallery()
    if state.save_as is not None:
        name, state.save_as = state.save_as, None
        _save(name)
    mount("clicks", ("widgets/cursor.css", "widgets/buttons.css", "clicks/clicks.css"), answer(state), state.on_report)


def _save(name: str) -> None:
    state = click_state()
    try:
        model = state.save(name)
    except (WslVizError, OSError) as error:
        state.notice = page_text(str(error))
        return
    show_saved(explore_state(), model)
    _leave()
    st.rerun()


def _enter() -> None:
    state = click_state()
    state.open = True
    state.notice, state.save_as = "", None
    state.move(photo=explore_state().view.photo)


def _leave() -> None:
    click_state().open = False
    explore_state().choose_photo(click_state().board.photo)
