"""The choice of model and scale, and what is running where."""

import streamlit as st

from wsl_viz.encoders.devices import describe_device, pick_device
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.models.catalog import list_models
from wsl_viz.ui.explore.session import Explorer
from wsl_viz.ui.models.picking import pick_model
from wsl_viz.ui.page import page, plain


def model_picker(state: Explorer, models: list[str]) -> None:
    def choose() -> None:
        if (name := st.session_state["explore-model"]) in models:  # not a title that has since changed
            state.choose_model(name)

    configs = {entry.name: entry.config for entry in list_models() if entry.config and entry.name in models}
    configs |= {state.unsaved.name: state.unsaved.config} if state.unsaved else {}
    st.session_state["explore-model"] = state.model if state.model in configs else None
    pick_model(
        "Model", configs, key="explore-model", on_change=choose, label_visibility="collapsed", placeholder="Model"
    )


def scale_picker(state: Explorer, evidence: Evidence) -> None:
    scales = evidence.model.config.scales
    if len(scales) > 1:
        st.session_state["explore-scale"] = evidence.scale
        st.selectbox(
            "Scale", range(len(scales)), format_func=lambda scale: str(scales[scale]), key="explore-scale",
            label_visibility="collapsed", width=140,
            on_change=lambda: setattr(state, "scale", st.session_state["explore-scale"]),
        )  # fmt: skip


def way_back(state: Explorer) -> None:
    """To the list of images that this one was picked from."""
    if state.came_from in ("Audit", "Evaluate"):
        st.page_link(page(state.came_from), label=f"Back to {state.came_from}", icon=":material/arrow_back:")


def status(evidence: Evidence) -> None:
    device = describe_device(pick_device(evidence.model.device))
    st.caption(plain(f"Runs on {device}"), text_alignment="right", width="stretch", wrap=False)
