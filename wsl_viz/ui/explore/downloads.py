"""Downloads. Each is made when it is clicked, from what is on screen then."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePath

import streamlit as st
from pathvalidate import sanitize_filename

from wsl_viz.colours import class_colour, to_rgb
from wsl_viz.data.images import image_bytes
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.exports.explanation import evidence_json
from wsl_viz.ui.explore.session import Explorer
from wsl_viz.viewer.sight import Sight
from wsl_viz.viewer.standalone import page_of

PRINT_DPI = 200


def _figure(kind: str, sight: Sight) -> bytes:
    from wsl_viz.figures.figure import figure_bytes
    from wsl_viz.ui.explore.tab_figures import tab_figure

    return figure_bytes(tab_figure(sight), kind, PRINT_DPI)


def _sweep(over: str, sight: Sight) -> bytes:
    from wsl_viz.figures.animation import sweep_animation

    return sweep_animation(sight.shown, sight.view.label, over)


def _mask(sight: Sight) -> bytes:
    """With the values of `explain`'s mask, in the screen's colours."""
    segmentation = sight.segmentation()
    palette: list[tuple[int, ...]] = [(0, 0, 0)] * 256
    for value, name in segmentation.found.items():
        palette[value] = to_rgb(class_colour(sight.shown.model.label(name)))
    image = segmentation.to_image()
    image.putpalette([part for colour in palette for part in colour])
    return image_bytes(image)


def _cut_out(sight: Sight) -> bytes:
    return image_bytes(sight.segmentation().cut_out(sight.view.label))


def _json(sight: Sight) -> bytes:
    ranking = sight.shown.ranking
    places = [ranking.index(label) + 1 for label in (sight.view.label, sight.view.versus) if label is not None]
    return evidence_json(sight.shown, max(20, *places), sight.segmentation())


DOWNLOADS: dict[str, tuple[str, Callable[[Sight], bytes | str]]] = {
    "Figure (PNG)": ("figure.png", partial(_figure, "png")),
    "Figure (SVG)": ("figure.svg", partial(_figure, "svg")),
    "Figure (PDF)": ("figure.pdf", partial(_figure, "pdf")),
    "Mask (PNG)": ("mask.png", _mask),
    "Cut-out of this class (PNG)": ("cut-out.png", _cut_out),
    "Evidence (JSON)": ("evidence.json", _json),
    "Live viewer (HTML)": ("viewer.html", page_of),
    "Sweep over α (GIF)": ("alpha.gif", partial(_sweep, "alpha")),
    "Sweep over k (GIF)": ("k.gif", partial(_sweep, "k")),
}


def downloads(state: Explorer, evidence: Evidence) -> None:
    def sight() -> Sight:
        return Sight(state.evidence or evidence, state.view, state.rival, state.trial, state.sharpener.mask)

    def content(make: Callable[[Sight], bytes | str]) -> bytes | str:
        return make(sight())

    stem = sanitize_filename(PurePath(evidence.photo.name).stem, platform="universal", max_len=100) or "photo"
    absent = not sight().shows(state.view.label)
    with st.popover("Download", icon=":material/download:"), st.container(gap=None):
        for title, (ending, make) in DOWNLOADS.items():
            st.download_button(
                title,
                partial(content, make),
                f"{stem}{'-edited' if state.trial else ''}-{ending}",
                on_click="ignore",
                type="tertiary",
                disabled=make is _cut_out and absent,
                key=ending,
            )
