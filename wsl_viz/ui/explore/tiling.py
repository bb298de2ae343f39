"""Reading a large photo in tiles. It takes minutes, so it runs beside the queue, shows its progress, and can stop."""

import math
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace

import streamlit as st

from wsl_viz.data.images import Photo
from wsl_viz.encoders.tiling import needs_tiles
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.masks.objects import CANVAS_SIDE
from wsl_viz.models.model import Model
from wsl_viz.progress import Progress
from wsl_viz.ui.access import classroom
from wsl_viz.ui.gallery import Gallery

KEPT, VISITORS_KEPT = 4, 1  # tiled photos in a tab
VISITORS_SIDE = 2560  # of the copy that a visitor's evidence holds on to
FORSAKEN_SECONDS = 120  # with no page looking, as when its tab was closed
POLL_SECONDS = 0.25

_long_queue = ThreadPoolExecutor(1)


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
    return tiled if needs_tiles(tiled.encoders[0].tile, photo.width, photo.height) else None


class _Reading(Progress):
    def __init__(self, model: Model, whole: Callable[[], Photo], scale: int) -> None:
        self.done, self.total, self.watched = 0, 0, time.monotonic()
        side = VISITORS_SIDE if classroom() else CANVAS_SIDE
        self.result: Future[Evidence] = _long_queue.submit(self._read, model, whole, scale, side)

    def step(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() - self.watched > FORSAKEN_SECONDS:
            raise CancelledError
        self.done, self.total = done, total

    def _read(self, model: Model, whole: Callable[[], Photo], scale: int, side: int) -> Evidence:
        self.step("", 0, 0)
        evidence = explain_photos(model, [photo := whole()], scale, self)[0]
        return replace(evidence, photo=photo.with_pixels(photo.within(side)))

    def show(self, stop: Callable[[], None]) -> None:
        with st.container(key="tiling", horizontal=True, vertical_alignment="center"):
            bar = st.empty()
            st.button("Stop", on_click=stop, key="stop-tiling")
        while not self.result.done():
            self.watched = time.monotonic()
            if self.total:
                bar.progress(self.done / self.total, f"Reading tiles · {self.done:,} of {self.total:,}")
            else:
                bar.progress(0, "Reading tiles…" if self.result.running() else "Waiting for another large image…")
            wait([self.result], POLL_SECONDS)


@dataclass
class Tilings:
    """One tab's tiled photos: the latest few that are finished, and the one being read."""

    readings: dict[object, _Reading] = field(default_factory=dict)

    def evidence(self, model: Model, photos: Gallery, photo_id: str, scale: int, stop: Callable[[], None]) -> Evidence:
        """The page's next run goes on waiting for the same reading."""
        key = model.encoders, model.heads, photo_id, scale
        self.tidy(key)
        reading = self.readings.pop(key, None) or _Reading(model, lambda: photos.whole(photo_id).result(), scale)
        self.readings[key] = reading
        for old in list(self.readings)[: -(VISITORS_KEPT if classroom() else KEPT)]:
            del self.readings[old]
        slot = st.empty()
        if not reading.result.done():
            with slot.container():
                reading.show(stop)
        slot.empty()
        return reading.result.result()

    def tidy(self, wanted: object = None) -> None:
        """Stop any reading but the one that is wanted, and forget those that failed."""
        for key, reading in list(self.readings.items()):
            if reading.result.exception() if reading.result.done() else key != wanted:
                reading.watched = -math.inf
                del self.readings[key]
