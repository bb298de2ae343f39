"""The settings of a training run, and the button that queues it."""

from typing import Any

import streamlit as st

from wsl_viz.data.dataset import Dataset
from wsl_viz.errors import WslVizError
from wsl_viz.training.settings import train_settings
from wsl_viz.ui.keeping import kept
from wsl_viz.ui.models.names import free_name
from wsl_viz.ui.page import plain
from wsl_viz.ui.train.advanced import advanced_options, describe_options
from wsl_viz.ui.train.queueing import queue_training


def training_form(data: dict[str, Any], dataset: Dataset) -> str | None:
    """`data` names `dataset` in a job's parameters. Returns the split to train on, if there is a choice."""
    start = st.container(horizontal=True, vertical_alignment="bottom")
    name = start.text_input("Model name", placeholder=free_name(dataset.name), **kept("train-name")).strip()
    pressed = start.button("Train", type="primary", icon=":material/play_arrow:")
    notes = st.container()
    with st.expander("Advanced", icon=":material/tune:"):
        options = advanced_options(dataset)
    try:
        settings = train_settings(**options)
        settings.chosen_loss(dataset.multi_label)
        if pressed:
            queue_training(data, dataset, options, name)
            st.rerun()  # to suggest the next name
        notes.caption(plain(describe_options(settings)))  # so that settings that are folded away do not act unseen
    except WslVizError as error:
        notes.error(plain(error), icon=":material/error:")
    return options.get("split")
