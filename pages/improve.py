"""Improve a trained model: mark its least certain masks, label the images that it picks, and retrain."""

import streamlit as st

from wsl_viz.ui.common.jobs_panel import follow_job
from wsl_viz.ui.common.navigation import apply_button
from wsl_viz.ui.common.page import plain, showing_errors, start_toolbar_page, stop_for_visitors
from wsl_viz.ui.common.selection import set_address
from wsl_viz.ui.common.widgets import ProgressBar, kept_tabs
from wsl_viz.ui.improve.grids import show_masks, show_picks
from wsl_viz.ui.improve.state import OpenModel, improve_state
from wsl_viz.ui.improve.toolbar import actions, chooser, introduction, retrain, take_retrained

VIEWS = {"Masks": show_masks, "What to label next": show_picks}

toolbar = start_toolbar_page("Improve")
stop_for_visitors()

state = improve_state()
with st.container(key="messages"):
    with showing_errors():
        state.follow_link()
        take_retrained(state)
        set_address(state.selection)
    if state.selection and not state.current:
        with showing_errors(), ProgressBar() as bar:
            state.current = OpenModel.of(state.selection, bar)
    current = state.current
    with showing_errors():
        with toolbar:
            with st.container(width=165):
                tabs = kept_tabs(list(VIEWS), "improve-view") if current else ()
            view = next((title for title, tab in zip(VIEWS, tabs, strict=False) if tab.open), "Masks")
            chooser(state)
            pressed = current and actions(state, current)
        if current and pressed:
            retrain(state, current)
    if state.job:
        follow_job(state.job)
    elif state.message:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.success(plain(state.message), icon=":material/check:")
            if current:
                apply_button(current.model.name)
    elif current and view == "Masks" and current.model.config.mask_caution:
        st.warning(plain(current.model.config.mask_caution), icon=":material/warning:")
    if not state.selection:
        introduction()
    if current:  # in here, where an empty progress bar leaves no gap, so that the photos never move under a click
        st.space("xxsmall")
        with showing_errors():
            VIEWS[view](current, locked=bool(state.job))
