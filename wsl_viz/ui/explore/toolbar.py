"""The choice of model and scale, and what is running where."""

import streamlit as st

from wsl_viz.encoders.devices import describe_device, pick_device
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.models.card import what_it_knows
from wsl_viz.models.catalog import list_models
from wsl_viz.ui.explore.session import Explorer
from wsl_viz.ui.page import page, plain


def model_picker(state: Explorer, models: list[str]) -> None:
    configs = {entry.name: entry.config for entry in list_models()}
    configs |= {state.unsaved.name: state.unsaved.config} if state.unsaved else {}
    titles = {name: f"{name} · {what_it_knows(name, config)}" for name in models if (config := configs.get(name))}
    st.session_state["explore-model"] = state.model if state.model in titles else None
    st.selectbox(
        "Model", titles, format_func=lambda name: titles.get(name, name), key="explore-model", filter_mode="contains",
        label_visibility="collapsed", width="stretch", placeholder="Model",
        on_change=lambda: state.choose_model(st.session_state["explore-model"] or state.model),
    )  # fmt: skip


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
