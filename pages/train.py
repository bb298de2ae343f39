"""Train a model on your own images, in the background."""

from pathlib import Path
from typing import Any

import streamlit as st

from wsl_viz.ui import train
from wsl_viz.ui.common.data_picker import CLASSES, pick_dataset, picked_reading, preview_dataset
from wsl_viz.ui.common.jobs_panel import jobs_panel
from wsl_viz.ui.common.page import showing_errors, start_page, stop_for_visitors
from wsl_viz.ui.train.form import training_form
from wsl_viz.ui.train.monitor import training_details

start_page("Train", "Teach a model your own classes from images. Draw no boxes: it finds where to look.")
stop_for_visitors()


def introduction() -> None:
    st.image(
        Path(train.__file__).with_name("folder.svg"),
        alt="A folder, flowers, holds a folder of daisies and one of tulips. The trained model marks a new tulip.",
    )
    st.markdown(
        """1. Name each class, and add its images. Twenty of each is a good start.
2. Vary the background, or the model may learn that instead.
3. Press **Train**. The model learns to name each class, and to show where it is."""
    )


def what_follows() -> None:
    st.markdown(
        "Press **Train**. The model's score and its maps will appear here. Training goes on if you leave this page."
    )


images, model = st.columns([4, 5], gap="large")
with images, st.container(gap="xsmall"):
    picked = pick_dataset("data", camera=True, first=CLASSES)
division: dict[str, Any] = {}
with model:
    with st.container(gap="xsmall"), showing_errors():
        if picked:
            division = training_form({"data": picked[0], "reading": picked_reading("data")}, picked[1])
        else:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.button("Train", type="primary", icon=":material/play_arrow:", disabled=True, key="train-waiting")
                st.caption("First give it images of two classes or more, or try an example.")
    with st.container():
        jobs_panel(["train"], training_details, when_empty=what_follows if picked else introduction)
if picked:
    with images, showing_errors():
        preview_dataset(division.pop("dataset", picked[1]), **division)
