"""Train a model on your own images, in the background."""

import streamlit as st

from wsl_viz.ui.access import CLASSROOM_NOTE, classroom
from wsl_viz.ui.data_picker import pick_dataset, picked_reading, preview_dataset
from wsl_viz.ui.jobs_panel import jobs_panel
from wsl_viz.ui.page import showing_errors, start_page
from wsl_viz.ui.train.cache import cache_controls
from wsl_viz.ui.train.form import training_form
from wsl_viz.ui.train.watching import training_details

start_page("Train")
if classroom():
    st.info(CLASSROOM_NOTE)
    st.stop()

setup, results = st.columns([2, 3], gap="medium")
with setup:
    with st.container():
        picked, division = pick_dataset("data", camera=True), {}
    with st.container(), showing_errors():
        if picked:
            division = training_form({"data": picked[0], "reading": picked_reading("data")}, picked[1])
    with showing_errors():
        cache_controls()
with results:
    with st.container():
        jobs_panel(["train"], training_details)
    if picked:
        with showing_errors():
            preview_dataset(picked[1], **division)
