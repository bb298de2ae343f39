"""Running a model for a page, with the download and the wait shown. The encoders' cache makes a second run instant."""

import streamlit as st

from wsl_viz.data.images import Photo
from wsl_viz.encoders import cache
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.examples import EXAMPLES, FIRST_EXAMPLE, example_photo
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model
from wsl_viz.ui.bar import Bar
from wsl_viz.ui.turns import in_turn, queue


def run_model(model: Model, photo: Photo, scale: int | None = None) -> Evidence:
    """The caller has checked that this visitor may use the model."""
    bar = Bar()
    with st.spinner("Loading the model…"):
        model.backbone(bar)
    bar.slot.empty()
    if all(cache.recall(*encoder.keys([photo.digest])) for encoder in model.encoders):
        return explain_photos(model, [photo], scale)[0]
    # A slider moved during the wait runs the page again, which must keep its place in the queue.
    asked, work = st.session_state.get("turn", (None, None))
    if asked != (model, photo.digest, scale) or work.done():
        work = queue.submit(explain_photos, model, [photo], scale)
        st.session_state["turn"] = (model, photo.digest, scale), work
    return in_turn(work, "Looking…")[0]


def prepare_first_example() -> None:
    """Start on what Explore opens with."""
    model = load_model(EXAMPLES[FIRST_EXAMPLE].model)
    model.backbone()
    queue.submit(explain_photos, model, [example_photo(FIRST_EXAMPLE)])
