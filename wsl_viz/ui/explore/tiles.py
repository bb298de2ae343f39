"""Reading a large photo in tiles. It takes minutes, so it has its own queue, shows its progress, and can stop."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import streamlit as st

from wsl_viz.errors import WslVizError
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.masks.objects import CANVAS_SIDE
from wsl_viz.models.model import Model
from wsl_viz.progress import Progress
from wsl_viz.ui.common.access import classroom
from wsl_viz.ui.common.executor import ProgressFuture
from wsl_viz.ui.common.gallery import Gallery

KEPT, VISITORS_KEPT = 4, 1  # tiled photos in a tab
VISITORS_SIDE = 2560  # of the copy that a visitor's evidence holds on to
ABANDONED_SECONDS = 120  # with no page waiting, as when its tab was closed


def in_tiles(model: Model, photos: Gallery, photo_id: str) -> Model | None:
    """The model as it would read this photo in tiles, if that is worth offering."""
    photo = photos[photo_id]
    large = model.encoders[0].tile or model.is_large(photo.width, photo.height) or photo_id in photos.originals
    if not (large and photos.has_whole(photo_id)):
        return None
    try:
        tiled = model.tiled("auto")
    except WslVizError:  # its regions are windows
        return None
    return tiled if tiled.encoders[0].needs_tiles(photo.width, photo.height) else None


@dataclass
class TiledPhotos:
    """One tab's tiled photos: the latest few that are finished, and the one being read."""

    futures: dict[object, ProgressFuture[Evidence]] = field(default_factory=dict)

    def evidence(self, model: Model, photos: Gallery, photo_id: str, scale: int, stop: Callable[[], None]) -> Evidence:
        """The page's next run goes on waiting for the same result."""
        key = model.encoders, model.heads, photo_id, scale
        side, kept = (VISITORS_SIDE, VISITORS_KEPT) if classroom() else (CANVAS_SIDE, KEPT)

        def read(progress: Progress) -> Evidence:
            evidence = explain_photos(model, [photos.whole(photo_id).result()], scale, progress)[0]
            return replace(evidence, photo=evidence.photo.with_pixels(evidence.photo.within(side)))

        self.tidy(key)
        future = self.futures.pop(key, None) or ProgressFuture(read, "tiles", ABANDONED_SECONDS)
        self.futures = dict([*self.futures.items(), (key, future)][-kept:])
        slot = st.empty()
        with suppress(Exception):  # raised below, once the button is gone
            if not future.done():
                with slot.container(), st.container(key="tiling", horizontal=True, vertical_alignment="center"):
                    bar = st.container()
                    st.button("Stop", on_click=stop, key="stop-tiling")
                    with bar:
                        future.wait("Reading tiles…")
        slot.empty()
        return future.result()

    def tidy(self, wanted: object = None) -> None:
        """Stop any reading but the one that is wanted, and forget those that failed."""
        for key, future in list(self.futures.items()):
            if future.exception() if future.done() else key != wanted:
                self.futures.pop(key).stop()
