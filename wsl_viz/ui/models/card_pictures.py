"""A picture of a model's evidence, for its card."""

import io
from contextlib import suppress

import streamlit as st
from PIL import Image

from wsl_viz.encoders.encoder import FEATURE_FILES
from wsl_viz.encoders.hub import is_on_disk
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.examples import CARD_PICTURES, example_photo
from wsl_viz.figures.strip import evidence_strip, strip
from wsl_viz.jobs import list_jobs
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model
from wsl_viz.training.prototypes import PATCH_SIDE
from wsl_viz.ui.common.access import classroom
from wsl_viz.ui.common.executor import submit
from wsl_viz.ui.common.previews import preview_epochs, preview_tiles
from wsl_viz.viewer.payload import jpeg_url

_CLASSES, _PHOTOS = 3, ("dogs", "coffee")


def stored_picture(name: str, shipped: bool) -> str | None:
    """One that needs no network: a shipped model's own, or what training kept. Visitors see no training photo."""
    if shipped:
        file = CARD_PICTURES / f"{name}.jpg"
        return jpeg_url(file.read_bytes()) if file.is_file() else None
    pictures = [] if classroom() else _previews(name) or _patches(load_model(name))
    return jpeg_url(strip(pictures[:_CLASSES], square=True)) if pictures else None


def computed_picture(name: str) -> str | None:
    """The evidence in two bundled photos, unless that would take a download."""
    model = load_model(name)
    backbone = model.encoders[0].backbone
    if backbone == FEATURE_FILES or not is_on_disk(backbone):
        return None
    with suppress(WslVizError):  # opening the model says why it cannot run
        return _computed(name, model.config.weights_sha256)
    return None


@st.cache_resource(max_entries=64, show_spinner=False)
def _computed(name: str, weights: str) -> str:
    """`weights` is part of the cache's key."""
    seen = submit(explain_photos, load_model(name), [example_photo(photo) for photo in _PHOTOS]).result()
    return jpeg_url(evidence_strip(seen))


def _previews(name: str) -> list[tuple[Image.Image, str]]:
    """Those of the job that trained it, if that is still there."""
    config = load_model(name).config
    for job in list_jobs(["train"]):
        if (result := job.result) and result["model"] == name and result["scores"] == config.scores:
            return preview_tiles(epochs[max(epochs)]) if (epochs := preview_epochs(job)) else []
    return []


def _patches(model: Model) -> list[tuple[Image.Image, str]]:
    """For each of the first classes, four training patches that speak for it."""
    sheets = [
        (model.patch_sheet(model.config.default_scale, model.label(one)), one) for one in model.classes[:_CLASSES]
    ]
    corner = 0, 0, 2 * PATCH_SIDE, 2 * PATCH_SIDE
    with suppress(OSError):
        return [(Image.open(io.BytesIO(sheet)).crop(corner), name) for sheet, name in sheets if sheet]
    return []
