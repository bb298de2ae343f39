"""Train a model on your own images, in the background."""

from pathlib import Path

import streamlit as st

from wsl_viz.ui import train
from wsl_viz.ui.access import CLASSROOM_NOTE, classroom
from wsl_viz.ui.data_picker import pick_dataset, picked_reading, preview_dataset
from wsl_viz.ui.jobs_panel import jobs_panel
from wsl_viz.ui.page import showing_errors, start_page
from wsl_viz.ui.train.form import training_form
from wsl_viz.ui.train.watching import training_details

start_page("Train", "Teach a model your own classes from a folder of images. Draw no boxes: it finds where to look.")
if classroom():
    st.info(CLASSROOM_NOTE)
    st.stop()

setup, results = st.columns([4, 5], gap="large")
with setup:
    st.image(
        Path(train.__file__).with_name("folder.svg"),
        alt="A folder, flowers, holds a folder of daisies and one of tulips. The trained model marks a new tulip.",
    )
    with st.container():
        picked, division = pick_dataset("data", camera=True), {}
    with st.container(), showing_errors():
        if picked:
            division = training_form({"data": picked[0], "reading": picked_reading("data")}, picked[1])
with results:
    with st.container():
        jobs_panel(["train"], training_details)
    if picked:
        with showing_errors():
            preview_dataset(picked[1], **division)
