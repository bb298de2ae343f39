"""See what a model learned from a whole set, and correct it by pointing."""

import streamlit as st

from wsl_viz.models.store import load_model
from wsl_viz.ui.audit.residuals import show_residuals
from wsl_viz.ui.audit.state import audit_state
from wsl_viz.ui.audit.toolbar import caption, chooser, downloads, naming_button, save_button
from wsl_viz.ui.audit.updates import update
from wsl_viz.ui.audit.view import leave_for_explore, show_audit
from wsl_viz.ui.common.access import classroom
from wsl_viz.ui.common.jobs_panel import follow_job
from wsl_viz.ui.common.model_picker import model_configs
from wsl_viz.ui.common.page import plain, showing_errors, start_toolbar_page
from wsl_viz.ui.common.selection import set_address
from wsl_viz.ui.common.widgets import ProgressBar

toolbar = start_toolbar_page("Audit")
state = audit_state()


with st.container(key="messages"):
    with showing_errors():
        state.follow_link()
        set_address(state.selection)
    with toolbar:
        caption(state.selection)
        if not classroom():
            chooser(state)
    if state.selection and (config := model_configs().get(state.selection.model)) and config.regression:
        with showing_errors():
            show_residuals(state.selection, load_model(state.selection.model))
        st.stop()
    with st.container(key="waiting"), ProgressBar() as bar:
        update(state, bar)
    if state.current:
        with showing_errors():
            leave_for_explore(state, state.current)
        if count := state.current.dormant:
            st.caption(
                f"Corrections kept but not applied, as their image or concept is no longer in the data: {count}."
            )
    if state.error:
        st.error(plain(state.error), icon=":material/error:")
    if state.job:
        follow_job(state.job)

if state.current:
    show_audit(state, state.current)
    if not classroom():
        with toolbar:
            naming_button(state.current)
            downloads(state.current)
            save_button(state.current)
