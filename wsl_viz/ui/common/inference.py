"""Inference for a page, with the download and the wait shown."""

import streamlit as st

from wsl_viz.data.images import Photo
from wsl_viz.encoders import cache
from wsl_viz.encoders.hub import is_on_disk
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.examples import EXAMPLES, FIRST_EXAMPLE, example_photo
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model
from wsl_viz.ui.common.executor import submit
from wsl_viz.ui.common.widgets import ProgressBar


def load_backbone_of(model: Model) -> None:
    with ProgressBar() as bar, st.spinner("Loading the model…"):
        model.backbone(bar)


def run_model(model: Model, photo: Photo, scale: int | None = None) -> Evidence:
    """The caller has checked that this visitor may use the model."""
    load_backbone_of(model)
    if all(cache.recall(*encoder.keys([photo.digest])) for encoder in model.encoders):
        return explain_photos(model, [photo], scale)[0]
    # A slider moved during the wait runs the page again, which must keep its place in the queue.
    wanted = model.encoders, model.heads, photo.digest, scale
    asked, work = st.session_state.get("inference", (None, None))
    if asked != wanted or work.done():
        work = submit(explain_photos, model, [photo], scale)
        st.session_state["inference"] = wanted, work
    return work.wait("Looking…")[0]


def prepare_first_example() -> None:
    """Start on what Explore opens with. A download is left to the page, which can show it."""
    model = load_model(EXAMPLES[FIRST_EXAMPLE].model)
    if is_on_disk(model.config.backbone):
        model.backbone()
        submit(explain_photos, model, [example_photo(FIRST_EXAMPLE)])
