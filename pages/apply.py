"""Run a model over a folder of images, and download what it found."""

import streamlit as st

from wsl_viz.ui.apply.form import apply_form
from wsl_viz.ui.apply.results import describe_outputs, show_results
from wsl_viz.ui.common.jobs_panel import jobs_panel
from wsl_viz.ui.common.page import showing_errors, start_page, stop_for_visitors

start_page("Apply", "Run a model on a whole folder of images. You get its answers as a table, with boxes and masks.")
stop_for_visitors()

setup, results = st.columns([1, 2], gap="large")
with setup, showing_errors():
    apply_form()
with results:
    jobs_panel(["export"], show_results, when_empty=describe_outputs)
