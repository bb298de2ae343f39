"""Small pictures of an image file, bare or under a model's evidence, for galleries."""

import os
from pathlib import Path

import streamlit as st
from PIL import Image, ImageOps

from wsl_viz.audits.inputs import with_cached_features
from wsl_viz.data.images import read_photo
from wsl_viz.data.intensity import IntensityWindow
from wsl_viz.data.slides import is_slide_or_features, slide_preview
from wsl_viz.encoders.feature_store import is_tiled
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.figures.strip import highlighted
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model
from wsl_viz.ui.common.executor import submit
from wsl_viz.ui.common.model_picker import model_configs
from wsl_viz.ui.common.navigation import explore_button

SIDE = 360

_cached = st.cache_resource(max_entries=64, ttl=600, show_spinner=False, hash_funcs={str: os.fsencode})  # any file name


def show_tile(image: Image.Image, key: str, alt: str, caption: str | None = None) -> None:
    with st.container(key=f"tile-{key}"):  # which page.css gives one shape
        st.image(image, caption, width="stretch", alt=alt)


def image_card(image: Image.Image, key: str, alt: str, caption: str) -> bool:
    """A picture over a caption in Markdown. Returns whether its button, Open in Explore, was pressed."""
    with st.container(gap="xxsmall"):
        show_tile(image, key, alt)
        st.caption(caption)
        return explore_button(key, size="small")


def bare_photo(model_name: str, path: Path) -> Image.Image:
    config = model_configs().get(model_name)
    return _windowed_photo(str(path), config.scales[0].intensity if config else None)


def evidence_tile(model_name: str, path: Path, class_name: str | None = None, tiled: bool = False) -> Image.Image:
    """Under the map of a class, or of the best one. An image that is read in tiles would take too long, and is bare."""
    try:
        model = load_model(model_name)
    except WslVizError:  # its card says what is wrong with it
        return bare_photo(model_name, path)
    if tiled or is_slide_or_features(path) or any(is_tiled(encoder, path) for encoder in model.encoders):
        return bare_photo(model_name, path)
    version = f"{model.config.weights_sha256} {path.stat().st_mtime_ns}"
    return _painted(model_name, str(path), class_name, version)


@_cached
def _windowed_photo(path: str, window: IntensityWindow | None) -> Image.Image:
    if is_slide_or_features(Path(path)):
        return ImageOps.contain(slide_preview(Path(path)), (SIDE, SIDE))
    return read_photo(path, Path(path).name).windowed(window).within(SIDE)


@_cached
def _painted(model_name: str, path: str, class_name: str | None, version: str) -> Image.Image:
    """`version` is part of the cache's key."""
    return submit(_paint, with_cached_features(load_model(model_name)), Path(path), class_name).result()


def _paint(model: Model, path: Path, class_name: str | None) -> Image.Image:
    [evidence] = explain_photos(model, [model.read(path, path.name)])
    if class_name is None and not evidence.present:  # no answer has a map to show
        return evidence.photo.within(SIDE)
    label = evidence.ranking[0] if class_name is None else model.label(class_name)
    return highlighted(evidence, label, SIDE)
