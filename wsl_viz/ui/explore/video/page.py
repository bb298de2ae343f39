"""Explore while it shows a video or the camera, and the ways into it and out."""

import time
from typing import Any

import streamlit as st

from wsl_viz.data.images import Photo
from wsl_viz.models.model import Model
from wsl_viz.ui.common.gallery import gallery
from wsl_viz.ui.common.inference import load_backbone_of
from wsl_viz.ui.common.navigation import take_request
from wsl_viz.ui.common.page import arriving, plain, showing_errors
from wsl_viz.ui.common.widgets import mount
from wsl_viz.ui.explore.session import explore_state
from wsl_viz.ui.explore.toolbar import end_caption, media_toolbar, messages
from wsl_viz.ui.explore.video.downloads import video_downloads
from wsl_viz.ui.explore.video.session import video_state
from wsl_viz.ui.explore.video.sources import VideoSource
from wsl_viz.viewer import payload
from wsl_viz.viewer.assets import VIEWER_SHEETS
from wsl_viz.viewer.view import View

_SLIDERS = {"k_plus", "k_minus", "alpha", "beta", "maps", "threshold", "opacity", "whole_map"}


def is_video_open() -> bool:
    """A new photo goes to the viewer."""
    state = video_state()
    if request := take_request("camera"):
        explore_state().choose_model(request["model"])
        state.enter("live")
        arriving()
    elif state.open and gallery().arrived:
        state.leave()
    return state.open is not None


def video_button() -> None:
    if video := video_state().video:
        back = plain(f"Back to {video.name}")
        st.button("Video", icon=":material/movie:", help=back, on_click=video_state().enter, args=("video",))


def video_page(toolbar: Any) -> None:
    state, model = explore_state(), None
    models, state.notices = state.models(), []
    if state.model not in models:
        state.forget_missing(models)
        video_state().enter(video_state().open or "live")
    media_toolbar(toolbar, state, video_state().leave)
    with messages(state):
        (chosen := state.load(state.model)).refuse_numbers("a video or the live camera")
        load_backbone_of(chosen)
        model = chosen
    if model:
        if isinstance(source := video_state().source(model), VideoSource):
            with toolbar:
                video_downloads(video_state(), source)
                end_caption(source.moments.video.name)
        video_state().drawn = _wanted()
        _frames(model)


@st.fragment
def _frames(model: Model) -> None:
    """A frame runs this alone, and not the page."""
    state = video_state()
    # A change in the toolbar can arrive together with a frame, and then does not run the page by itself.
    if state.open is None or state.drawn != _wanted():
        st.rerun()
    source = state.source(model)
    report = state.report_for(source)
    if keep := report.keep:
        report.keep = None
        with showing_errors():
            _open_as_photo(source.photo(keep), model, report.view)
    answer = state.answer(source)
    kept = report.model_dump(mode="json", include={"view", "at", "picked"})
    data = {"run": source.run, "answer": answer, "choices": payload.CHOICES, "sent": time.time()}
    mount(state.open, (*VIEWER_SHEETS, "stream/stream.css"), data | kept | source.facts(), state.on_report)


def _wanted() -> tuple[object, ...]:
    return video_state().open, explore_state().model, gallery().batches


def _open_as_photo(photo: Photo, model: Model, view: View | None) -> None:
    video_state().leave()
    class_name = dict(enumerate(model.classes)).get(view.label) if view else None
    explore_state().open_photo(photo, class_name, view.model_dump(include=_SLIDERS) if view else {})
    st.rerun()
