"""Running a model for a page: with the download and the wait shown, and recent results remembered."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import lru_cache

import streamlit as st

from wsl_viz.data.images import Photo
from wsl_viz.encoders.hub import is_on_disk
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.examples import EXAMPLES, FIRST_EXAMPLE, example_photo
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model
from wsl_viz.progress import Progress
from wsl_viz.ui.page import plain
from wsl_viz.ui.turns import in_turn, queue

KEPT_RESULTS = 6  # for each tab: one photo under every model of the course


@dataclass(frozen=True)
class _Run:
    """Equal for equal pixels, since an edited photo is made anew each time that the page runs."""

    model: Model
    scale: int
    name: str
    digest: str
    photo: Photo = field(compare=False)

    @classmethod
    def of(cls, model: Model, photo: Photo, scale: int | None) -> "_Run":
        return cls(model, model.config.default_scale if scale is None else scale, photo.name, photo.digest, photo)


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
    request = _request_example if shared else st.session_state.setdefault("request", lru_cache(KEPT_RESULTS)(_request))
    result = request(_Run.of(model, photo, scale))
    try:
        return in_turn(result, "Looking…")[0]
    except Exception:
        request.cache_clear()  # a GPU that was full may have room next time
        raise


def prepare_first_example() -> None:
    """Start on what Explore opens with. A download is left to the page, which can show it."""
    model = load_model(EXAMPLES[FIRST_EXAMPLE].model)
    if is_on_disk(model.config.backbone):
        model.backbone()
        _request_example(_Run.of(model, example_photo(FIRST_EXAMPLE), None))


def _request(run: _Run) -> Future[list[Evidence]]:
    return queue.submit(explain_photos, run.model, [run.photo], run.scale)


_request_example = lru_cache(maxsize=24)(_request)
