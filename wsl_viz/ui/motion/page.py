"""Explore while it shows a video or the camera, and the ways into it and out."""

import time

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from wsl_viz.models.model import Model
from wsl_viz.ui.component import mount
from wsl_viz.ui.explore.session import explorer
from wsl_viz.ui.explore.toolbar import model_picker
from wsl_viz.ui.gallery import gallery, show_faults
from wsl_viz.ui.motion.downloads import film_downloads
from wsl_viz.ui.motion.session import motion
from wsl_viz.ui.motion.sources import Film
from wsl_viz.ui.page import arriving, plain, showing_errors
from wsl_viz.ui.running import load_backbone_of
from wsl_viz.viewer import payload
from wsl_viz.viewer.assets import VIEWER_SHEETS
from wsl_viz.viewer.view import View


def is_moving() -> bool:
    """A new photo goes to the viewer, as does a visit from another page: that never switches the camera on unasked."""
    state = motion()
    if state.invited:
        state.invited = False
        arriving()
    elif state.open and (gallery().arrived or st.session_state.get("arriving")):
        state.leave()
    return state.open is not None


def live_button() -> None:
    st.button("Watch it live", icon=":material/videocam:", type="primary", width="stretch", on_click=_go_live)


def video_button() -> None:
    if video := motion().video:
        back = plain(f"Back to {video.name}")
        st.button("Video", icon=":material/movie:", help=back, on_click=motion().enter, args=("film",))


def motion_page(toolbar: DeltaGenerator) -> None:
    state, model = explorer(), None
    models, state.notices = state.models(), []
    if state.model not in models:
        state.forget_missing(models)
        motion().enter(motion().open or "live")
    with toolbar:
        st.button("Back to the photos", icon=":material/arrow_back:", on_click=motion().leave)
        model_picker(state, models)
    with st.container(key="messages"):
        show_faults()
        with showing_errors(), st.container(key="waiting"):
            load_backbone_of(chosen := state.load(state.model))
            model = chosen
        if state.notices:
            st.warning("\n\n".join(map(plain, state.notices)), icon=":material/info:")
    if model:
        if isinstance(source := motion().source(model), Film):
            with toolbar:
                film_downloads(motion(), source)
                st.caption(plain(source.moments.video.name), text_alignment="right", width="stretch", wrap=False)
        motion().drawn = _wanted()
        _frames(model)


@st.fragment
def _frames(model: Model) -> None:
    """A frame runs this alone, and not the page."""
    state = motion()
    # A change in the toolbar can arrive together with a frame, and then does not run the page by itself.
    if state.open is None or state.drawn != _wanted():
        st.rerun()
    source = state.source(model)
    report = state.heard(source)
    if keep := report.keep:
        report.keep = None
        with showing_errors():
            _open_as_photo(gallery().add(source.photo(keep)), model, report.view)
    answer = state.answer(source)
    kept = report.model_dump(mode="json", include={"view", "at", "picked"})
    data = {"run": source.run, "answer": answer, "choices": payload.CHOICES, "sent": time.time()}
    mount(state.open, (*VIEWER_SHEETS, "motion/motion.css"), data | kept | source.facts(), state.hear)


def _wanted() -> tuple[object, ...]:
    return motion().open, explorer().model, gallery().batches


def _open_as_photo(photo_id: str, model: Model, view: View | None) -> None:
    motion().leave()
    explorer().choose_photo(photo_id)
    explorer().wanted_class = dict(enumerate(model.classes)).get(view.label) if view else None
    st.rerun()


def _go_live() -> None:
    st.session_state["camera-open"] = False
    motion().enter("live")
