"""What surrounds the viewer: the toolbar's choices of model and scale, and the messages below them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import streamlit as st

from wsl_viz.encoders.devices import describe_device, pick_device
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.models.model import Model
from wsl_viz.ui.common.gallery import show_upload_errors
from wsl_viz.ui.common.model_picker import pick_model
from wsl_viz.ui.common.page import page, plain, showing_errors
from wsl_viz.ui.common.widgets import show_notices
from wsl_viz.ui.explore.session import ExploreState


def model_picker(state: ExploreState) -> None:
    def choose() -> None:
        if (name := st.session_state["explore-model"]) in configs:  # not a title that has since changed
            state.choose_model(name)

    configs = state.configs()
    st.session_state["explore-model"] = state.model if state.model in configs else None
    pick_model(
        "Model", configs, key="explore-model", on_change=choose, label_visibility="collapsed", placeholder="Model"
    )


def scale_picker(state: ExploreState, evidence: Evidence) -> None:
    scales = evidence.model.config.scales
    if len(scales) > 1:
        st.session_state["explore-scale"] = evidence.scale
        st.selectbox(
            "Scale",
            range(len(scales)),
            format_func=lambda scale: str(scales[scale]),
            key="explore-scale",
            label_visibility="collapsed",
            width=140,
            on_change=lambda: setattr(state, "scale", st.session_state["explore-scale"]),
        )


def back_link(state: ExploreState) -> None:
    """To the list of images that this one was picked from."""
    if state.came_from in ("Audit", "Evaluate"):
        st.page_link(page(state.came_from), label=f"Back to {state.came_from}", icon=":material/arrow_back:")


def status(evidence: Evidence) -> None:
    end_caption(f"Runs on {describe_device(pick_device(evidence.model.device))}")


def end_caption(text: str) -> None:
    st.caption(plain(text), text_alignment="right", width="stretch", wrap=False)


def media_toolbar(toolbar: Any, state: ExploreState, leave: Callable[[], None]) -> None:
    """The start of the toolbar while a bag, a video or a slide is shown."""
    with toolbar:
        st.button("Back to the photos", icon=":material/arrow_back:", on_click=leave)
        model_picker(state)


@contextmanager
def messages(state: ExploreState) -> Iterator[list[str]]:
    """Show the waits and the errors of the work inside. The notices that it adds follow those of `state`."""
    notices: list[str] = []
    with st.container(key="messages"):
        show_upload_errors()
        with showing_errors(), st.container(key="waiting"):
            yield notices
        show_notices([*state.notices, *notices])


def show_saved(state: ExploreState, model: Model) -> None:
    state.choose_model(model.name)
    st.toast(plain(f"Saved as the model “{model.name}”."), icon=":material/check:")
