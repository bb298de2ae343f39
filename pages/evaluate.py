"""Score a model on labelled data, and rerun the thesis's analyses on it."""

import streamlit as st

from wsl_viz.ui.access import CLASSROOM_NOTE, classroom
from wsl_viz.ui.data_picker import pick_dataset, picked_reading
from wsl_viz.ui.evaluate.form import evaluation_form, open_on_trained_data
from wsl_viz.ui.evaluate.results import show_report
from wsl_viz.ui.evaluate.study import show_study
from wsl_viz.ui.jobs_panel import jobs_panel
from wsl_viz.ui.page import showing_errors, start_page

start_page("Evaluate")
if classroom():
    st.info(CLASSROOM_NOTE)
    st.stop()

data, model = st.columns([2, 3], gap="medium")
with data:
    with showing_errors():
        open_on_trained_data("data")
    picked = pick_dataset("data")  # the key that Train uses, so that a choice holds on both pages
with model, showing_errors():
    if picked:
        evaluation_form({"data": picked[0], "reading": picked_reading("data")}, picked[1])
jobs_panel(["evaluate", "study"], lambda job: show_study(job) if job.kind == "study" else show_report(job))
