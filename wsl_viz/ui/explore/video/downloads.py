"""A video's downloads. Each is made when it is clicked, for the class and the sliders on screen."""

import io
from collections.abc import Callable
from pathlib import PurePath

from PIL import Image

from wsl_viz.data.images import image_bytes
from wsl_viz.evidence.clip import Clip
from wsl_viz.exports.clip import timeline_lines
from wsl_viz.ui.common.widgets import download_menu
from wsl_viz.ui.explore.video.session import VideoState
from wsl_viz.ui.explore.video.sources import VideoSource

TABLED_CLASSES = 20
OVERLAY_MINUTES = 10  # a download is made in memory


def _table(clip: Clip, label: int) -> bytes:
    return "".join(timeline_lines(clip, list(dict.fromkeys([label, *clip.ranking[:TABLED_CLASSES]])))).encode()


def _overlay(clip: Clip, label: int) -> bytes:
    from wsl_viz.figures.video import write_overlay

    write_overlay(clip, label, content := io.BytesIO())
    return content.getvalue()


def _figure(clip: Clip, label: int) -> bytes:
    from wsl_viz.figures.canvas import to_pixels
    from wsl_viz.figures.video import clip_shapes

    return image_bytes(Image.fromarray(to_pixels(clip_shapes(clip, label))))


DOWNLOADS: dict[str, tuple[str, Callable[[tuple[Clip, int]], bytes]]] = {
    "Timeline (CSV)": ("timeline.csv", lambda shown: _table(*shown)),
    "Overlaid video (MP4)": ("overlay.mp4", lambda shown: _overlay(*shown)),
    "Figure of the moments (PNG)": ("moments.png", lambda shown: _figure(*shown)),
}


def video_downloads(state: VideoState, source: VideoSource) -> None:
    def on_screen() -> tuple[Clip, int]:
        source.moments.fill()
        view, first = state.report_for(source).view, source.moments[0]
        if view and view.fits(first):
            return Clip(source.moments, view.pooling), view.label
        clip = Clip(source.moments, first.pooling)
        return clip, clip.ranking[0]

    video = source.moments.video
    too_long = video.duration > 60 * OVERLAY_MINUTES
    note = f"Past {OVERLAY_MINUTES} minutes, `wsl-viz explain` makes the overlaid video." if too_long else ""
    download_menu(PurePath(video.name).stem, DOWNLOADS, on_screen, ["overlay.mp4"] if too_long else [], note)
