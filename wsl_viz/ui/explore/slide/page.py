"""Explore while it shows a slide or a feature file."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import Any

import streamlit as st

from wsl_viz.data.files import absolute
from wsl_viz.evidence.slide import SlideEvidence
from wsl_viz.exports.explanation import evidence_json
from wsl_viz.exports.geojson import slide_geojson
from wsl_viz.exports.slide import maps_npz
from wsl_viz.ui.common.access import classroom
from wsl_viz.ui.common.gallery import gallery
from wsl_viz.ui.common.navigation import take_request
from wsl_viz.ui.common.page import arriving, plain
from wsl_viz.ui.common.widgets import download_menu, mount
from wsl_viz.ui.explore.session import explore_state
from wsl_viz.ui.explore.slide.session import VISITORS_NOTE, SlideState, slide_state
from wsl_viz.ui.explore.toolbar import media_toolbar, messages
from wsl_viz.viewer import payload
from wsl_viz.viewer.assets import VIEWER_SHEETS
from wsl_viz.viewer.modes import viewer_parts


def is_slide_open() -> bool:
    """After an upload, for the address ?slide, or once a model of slides is chosen. A new photo closes it."""
    state, explore = slide_state(), explore_state()
    config = explore.configs().get(explore.model)
    if request := take_request("slide"):
        state.enter(request["path"])
    elif "slide" in st.query_params:
        del st.query_params["slide"]
        state.enter(None)
    elif gallery().arrived and (state.open or (config and config.bag_by == "slide")):
        state.leave()
    elif not state.open and config and config.bag_by == "slide":
        state.enter(state.path, state.name)
    return state.open


def slide_page(toolbar: Any) -> None:
    state, explore = slide_state(), explore_state()
    evidence = data = None
    arriving()
    explore.forget_missing(explore.models())
    media_toolbar(toolbar, explore, state.leave)
    if not classroom():
        with toolbar:
            _source(state)
    with messages(explore) as notices:
        if state.path and not classroom():
            evidence = state.refresh(state.path, explore.load(explore.model), st.session_state.get("slide-mpp"))
            data = {"scene": state.scene, "closeUp": state.close_up()}
            notices += evidence.photo.warnings
    if classroom():
        st.info(f"This is a model of slides, and {VISITORS_NOTE}")
    elif state.path is None:
        st.info("Drop in a slide or a feature file. For one that is too large to upload, give its path under Slide.")
    if evidence:
        with toolbar:
            _downloads(state, evidence)
    if evidence and "sliders" not in viewer_parts(evidence):
        _show_numbers(evidence)
    elif evidence and not evidence.placed:
        st.subheader(plain(f"{evidence.answer}, {evidence.answer_probability:.0%}"), anchor=False)
    elif data:
        sent = data | payload.CHOICES | {"view": state.view.model_dump(mode="json"), "sent": time.time()}
        mount("slide", (*VIEWER_SHEETS, "slide/slide.css"), sent, state.on_report)


def _show_numbers(evidence: SlideEvidence) -> None:
    """The slide viewer's sliders have no meaning for numbers, so each target has a still figure."""
    from wsl_viz.figures.slide import slide_figure

    st.subheader(plain(evidence.answer), anchor=False)
    for label in evidence.ranking if evidence.placed else ():
        st.image(slide_figure(evidence, label), alt=f"What raises and lowers {evidence.model.classes[label]}")


def _source(state: SlideState) -> None:
    def open_path() -> None:
        if text := st.session_state["slide-path"].strip().strip('"'):
            state.enter(absolute(text))

    with st.popover("Slide", icon=":material/biotech:"):
        st.text_input("A slide or feature file on this computer", key="slide-path", on_change=open_path, width=420)
        usual = "The model's own, or the slide's full resolution"
        st.number_input("Microns a pixel", 0.05, 100.0, None, 0.25, key="slide-mpp", placeholder=usual)


def _figure(state: SlideState, shown: SlideEvidence) -> bytes:
    from wsl_viz.figures.slide import slide_figure

    return slide_figure(shown, state.view.label)


def _downloads(state: SlideState, evidence: SlideEvidence) -> None:
    placed: dict[str, tuple[str, Callable[[SlideEvidence], bytes]]] = {
        "For QuPath (GeoJSON)": ("evidence.geojson", lambda shown: slide_geojson(shown, shown.objects())),
        "Figure (PNG)": ("figure.png", partial(_figure, state)),
    }
    always = {"Evidence (JSON)": ("evidence.json", evidence_json), "Patch scores (NPZ)": ("maps.npz", maps_npz)}
    download_menu(
        PurePath(state.name).stem,
        (placed if evidence.placed else {}) | always,
        lambda: state.view.pooled(evidence),
    )
