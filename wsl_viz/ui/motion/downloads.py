"""A video's downloads. Each is made when it is clicked, for the class and the sliders on screen."""

import io
from collections.abc import Callable
from functools import partial
from pathlib import PurePath

import streamlit as st
from pathvalidate import sanitize_filename
from PIL import Image

from wsl_viz.data.images import image_bytes
from wsl_viz.evidence.clip import Clip
from wsl_viz.exports.clip import timeline_lines
from wsl_viz.ui.motion.session import Motion
from wsl_viz.ui.motion.sources import Film

TABLED_CLASSES = 20
OVERLAY_MINUTES = 10  # a download is made in memory


def _table(clip: Clip, label: int) -> bytes:
    return "".join(timeline_lines(clip, list(dict.fromkeys([label, *clip.ranking[:TABLED_CLASSES]])))).encode()


def _overlay(clip: Clip, label: int) -> bytes:
    from wsl_viz.figures.film import write_overlay

    write_overlay(clip, label, content := io.BytesIO())
    return content.getvalue()


def _figure(clip: Clip, label: int) -> bytes:
    from wsl_viz.figures.drawing import to_pixels
    from wsl_viz.figures.film import clip_marks

    return image_bytes(Image.fromarray(to_pixels(clip_marks(clip, label))))


DOWNLOADS = {
    "Timeline (CSV)": ("timeline.csv", _table),
    "Overlaid video (MP4)": ("overlay.mp4", _overlay),
    "Figure of the moments (PNG)": ("moments.png", _figure),
}


def film_downloads(state: Motion, film: Film) -> None:
    def content(make: Callable[[Clip, int], bytes]) -> bytes:
        film.moments.fill()
        view, first = state.heard(film).view, film.moments[0]
        if view and view.fits(first):
            return make(Clip(film.moments, view.pooling), view.label)
        clip = Clip(film.moments, first.pooling)
        return make(clip, clip.ranking[0])

    video = film.moments.video
    stem = sanitize_filename(PurePath(video.name).stem, platform="universal", max_len=100) or "video"
    too_long = video.duration > 60 * OVERLAY_MINUTES
    with st.popover("Download", icon=":material/download:"), st.container(gap=None):
        for title, (ending, make) in DOWNLOADS.items():
            refused = too_long and make is _overlay
            st.download_button(
                title, partial(content, make), f"{stem}-{ending}", on_click="ignore", type="tertiary", disabled=refused
            )
        if too_long:
            st.caption(f"Past {OVERLAY_MINUTES} minutes, `wsl-viz explain` makes the overlaid video.")
