"""Downloads. Each is made when it is clicked, from the view as it is then."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePath

import streamlit as st
from pathvalidate import sanitize_filename

from wsl_viz.data.images import image_bytes
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.exports.explanation import evidence_json
from wsl_viz.masks.segmentation import Segmentation, segment
from wsl_viz.ui.explore.session import Explorer
from wsl_viz.viewer.standalone import standalone_page
from wsl_viz.viewer.view import View

PRINT_DPI = 200


def _segmentation(evidence: Evidence, view: View) -> Segmentation:
    return segment(view.applied(evidence), view.level, view.threshold, view.hidden)


def _figure(kind: str, evidence: Evidence, view: View) -> bytes:
    from wsl_viz.figures.figure import draw_figure, figure_bytes

    return figure_bytes(
        draw_figure(view.applied(evidence), view.label, _segmentation(evidence, view), 1280), kind, PRINT_DPI
    )


def _sweep(over: str, evidence: Evidence, view: View) -> bytes:
    from wsl_viz.figures.animation import sweep_animation

    return sweep_animation(view.applied(evidence), view.label, over)


def _mask(evidence: Evidence, view: View) -> bytes:
    return image_bytes(_segmentation(evidence, view).to_image())


def _cut_out(evidence: Evidence, view: View) -> bytes:
    return image_bytes(_segmentation(evidence, view).cut_out(view.label))


def _json(evidence: Evidence, view: View) -> bytes:
    shown = view.applied(evidence)
    return evidence_json(shown, max(20, shown.ranking.index(view.label) + 1), _segmentation(evidence, view))


DOWNLOADS: dict[str, tuple[str, Callable[[Evidence, View], bytes | str]]] = {
    "Figure (PNG)": ("figure.png", partial(_figure, "png")),
    "Figure (SVG)": ("figure.svg", partial(_figure, "svg")),
    "Figure (PDF)": ("figure.pdf", partial(_figure, "pdf")),
    "Mask (PNG)": ("mask.png", _mask),
    "Cut-out of this class (PNG)": ("cut-out.png", _cut_out),
    "Evidence (JSON)": ("evidence.json", _json),
    "Live viewer (HTML)": ("viewer.html", standalone_page),
    "Sweep over α (GIF)": ("alpha.gif", partial(_sweep, "alpha")),
    "Sweep over k (GIF)": ("k.gif", partial(_sweep, "k")),
}


def downloads(state: Explorer, evidence: Evidence) -> None:
    stem = sanitize_filename(PurePath(evidence.photo.name).stem, platform="universal", max_len=100) or "photo"
    absent = state.view.label not in state.view.applied(evidence).present

    def content(make: Callable[[Evidence, View], bytes | str]) -> bytes | str:
        return make(state.evidence or evidence, state.view)

    with st.popover("Download", icon=":material/download:"), st.container(gap=None):
        for title, (ending, make) in DOWNLOADS.items():
            st.download_button(
                title,
                partial(content, make),
                f"{stem}-{ending}",
                on_click="ignore",
                type="tertiary",
                disabled=make is _cut_out and absent,
                key=ending,
            )
