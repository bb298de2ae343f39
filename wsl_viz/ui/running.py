"""Running a model for a page: with the download and the wait shown, and the examples' results shared."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import lru_cache

import streamlit as st

from wsl_viz.data.images import Photo
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.examples import EXAMPLES, example_photo
from wsl_viz.models.model import Model
from wsl_viz.progress import Progress
from wsl_viz.ui.page import plain

_queue = ThreadPoolExecutor(1)  # one photo at a time, first come first served, which bounds memory under load


class _Bar(Progress):
    def __init__(self) -> None:
        self.slot, self.done = st.empty(), -1

    def step(self, stage: str, done: int, total: int) -> None:
        if done != self.done:
            self.done = done
            self.slot.progress(done / total, plain(f"{stage}: {done} of {total}"))


def run_model(model: Model, photo: Photo, scale: int | None = None) -> Evidence:
    """The caller has checked that this visitor may use the model."""
    bar = _Bar()
    with st.spinner("Loading the model…"):
        model.backbone(bar)
    bar.slot.empty()
    shared = photo.name in EXAMPLES and photo is example_photo(photo.name)
    # A slider moved during the wait runs the page again, which must keep its place in the queue.
    request = _request_example if shared else st.session_state.setdefault("request", lru_cache(maxsize=1)(_request))
    result = request(model, photo, scale)
    with st.spinner("Waiting for the model, which is busy with other photos…"):
        while not (result.running() or result.done()):
            wait([result], timeout=0.2)
    with st.spinner("Looking…"):
        if result.exception():
            request.cache_clear()  # a GPU that was full may have room next time
        return result.result()[0]


def _request(model: Model, photo: Photo, scale: int | None) -> Future[list[Evidence]]:
    return _queue.submit(explain_photos, model, [photo], scale)


_request_example = lru_cache(maxsize=24)(_request)
