"""Choosing the data, the model and the split."""

import streamlit as st

from wsl_viz.data.dataset import Dataset
from wsl_viz.data.options import Reading
from wsl_viz.data.splits import named_training_split
from wsl_viz.models.config import ModelConfig
from wsl_viz.ui.audit.request import Request
from wsl_viz.ui.audit.session import Desk
from wsl_viz.ui.data_picker import pick_dataset, picked_reading, preselect
from wsl_viz.ui.evaluate.form import best_first, classes_known, open_on_trained_data
from wsl_viz.ui.models.picking import pick_model
from wsl_viz.ui.page import page, showing_errors

_OPEN = "audit-choosing"


def fitting_models(dataset: Dataset) -> dict[str, ModelConfig]:
    """Those that know a class of the data, the likeliest first."""
    return {name: config for name, config in best_first(dataset).items() if classes_known(config, dataset)}


def chooser(desk: Desk) -> None:
    title = "Change" if desk.request else "Audit your own model"
    popover = st.popover(title, icon=":material/folder_open:", key=_OPEN, on_change="rerun")
    if not popover.open:  # the picker reads its data as soon as it is drawn
        return
    if desk.request:
        preselect("data", desk.request.source, desk.request.params["reading"])
    open_on_trained_data("data")
    with popover, st.container(width=640), showing_errors():
        if picked := pick_dataset("data"):  # the key that Train uses, so that a choice holds on both pages
            _form(desk, *picked)
        if desk.wish.corrections and desk.work and desk.wish.corrections not in desk.work.saved:
            st.caption("Another audit discards the corrections that you have not saved.")
        if desk.request:
            st.button("Back to the example", type="tertiary", on_click=_ask, args=(desk, None))


def _form(desk: Desk, source: str, dataset: Dataset) -> None:
    if not (configs := fitting_models(dataset)):
        st.page_link(
            page("Train"), label="No model knows these classes yet: train one", icon=":material/model_training:"
        )
        return
    splits = list(dict.fromkeys([named_training_split(dataset)[0], *dataset.splits]))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name, split = pick_model("Model", configs), st.selectbox("Split", splits, width=125)
        request = Request(name, source, Reading(**picked_reading("data")), split)
        st.button("Audit", type="primary", icon=":material/play_arrow:", on_click=_ask, args=(desk, request))


def _ask(desk: Desk, request: Request | None) -> None:
    desk.ask(request)
    st.session_state[_OPEN] = False
