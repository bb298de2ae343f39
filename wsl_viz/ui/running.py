"""Running a model for a page: with the download and the wait shown, and the examples' results shared."""

import threading
from functools import lru_cache

import streamlit as st

from wsl_viz.data.images import Photo
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.examples import EXAMPLES, example_photo
from wsl_viz.nets.model import Model
from wsl_viz.progress import Progress
from wsl_viz.ui.page import plain

_turn = threading.Lock()  # visitors queue for the processor, which bounds memory under load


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
    with st.spinner("Waiting for the model, which is busy with other photos…" if _turn.locked() else "Looking…"):
        shared = photo.name in EXAMPLES and photo is example_photo(photo.name)
        return (_explain_example if shared else _explain)(model, photo, scale)


def _explain(model: Model, photo: Photo, scale: int | None) -> Evidence:
    with _turn:
        return explain_photos(model, [photo], scale)[0]


_explain_example = lru_cache(maxsize=24)(_explain)
