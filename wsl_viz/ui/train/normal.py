"""Saying which class means "nothing here", and how many false alarms are borne."""

from typing import Any

import streamlit as st

from wsl_viz.data.dataset import Dataset
from wsl_viz.data.names import is_normal
from wsl_viz.ui.keeping import kept


def suggested_normal(dataset: Dataset) -> str | None:
    return next(filter(is_normal, dataset.classes), None)


def normal_class(dataset: Dataset) -> dict[str, Any]:
    """That field of TrainSettings, or none."""
    choices = ["", *dataset.classes]
    normal = st.selectbox(
        "Normal class",
        choices,
        choices.index(suggested_normal(dataset) or ""),
        lambda name: name or "No such class",
        help="The class that means “nothing here”, such as good parts. It gets no map and no mask, and the model "
        "learns to find small things by how they differ from it.",
        **kept(f"train-normal-{hash(dataset.classes)}"),
    )
    return {"normal_class": normal} if normal else {}


def false_alarms(dataset: Dataset, has_normal_class: bool) -> dict[str, Any]:
    """That field of TrainSettings, or none. An image with no label is normal too, so such data needs no class."""
    if not has_normal_class and all(sample.labels for samples in dataset.splits.values() for sample in samples):
        return {}
    rate = st.number_input(
        "False alarms, at most (%)",
        0.01,
        99.0,
        None,
        1.0,
        "%g",
        placeholder="Automatic",
        help="The share of normal images that may raise an alarm. The threshold is set on held-out images.",
        **kept("train-false-alarms"),
    )
    return {"false_alarms": rate} if rate else {}
