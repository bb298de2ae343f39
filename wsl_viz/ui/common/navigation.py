"""Opening another page on something. The request waits in the session until that page takes it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from wsl_viz.data.images import Photo
from wsl_viz.data.slides import is_slide_or_features
from wsl_viz.models.model import Model
from wsl_viz.ui.common.access import require_owner
from wsl_viz.ui.common.gallery import gallery, upload_token
from wsl_viz.ui.common.page import page


def open_in_explore(
    model: str | Model,
    image: Path | Photo | list[Path] | None = None,
    class_name: str | None = None,
    tile: bool | None = None,
    notices: Sequence[str] = (),
) -> None:
    """Switch to Explore with this model, saved or not, at its own setting and, if given, this image and this class.

    A list of images is a bag.
    """
    if isinstance(image, list):
        require_owner()
        st.session_state["request-bag"], image = {"images": image}, None
    if isinstance(image, Path):
        require_owner()
        if is_slide_or_features(image):
            st.session_state["request-slide"], image = {"path": image}, None
    photo = gallery().open(image) if isinstance(image, Path) else image and gallery().add(image)
    _switch(
        "Explore",
        "model",
        model=model,
        photo=photo,
        class_name=class_name,
        tile=tile,
        notices=list(notices),
        origin=st.session_state.page,
    )


def follow_in_explore(link: dict[str, str], photo_id: str | None = None) -> None:
    """Switch to Explore as if by this link, on one of this tab's uploads if that is given."""
    upload = gallery().uploads.get(photo_id or "")
    _switch("Explore", "link", **(link | {"upload": upload_token(upload)} if upload else link))


def watch_live(model: str) -> None:
    """Switch to Explore, with this model on the camera."""
    _switch("Explore", "camera", model=model)


def open_in_audit(model: str, source: str, reading: dict[str, Any] | None = None, split: str | None = None) -> None:
    _switch("Audit", "audit", model=model, source=source, reading=reading or {}, split=split)


def apply_button(model: str) -> None:
    if st.button("Apply to a folder", icon=":material/folder_open:"):
        open_in_apply(model)


def explore_button(key: str, **options: Any) -> bool:
    return st.button("Open in Explore", icon=":material/center_focus_strong:", key=key, **options)


def open_in_apply(model: str) -> None:
    _switch("Apply", "apply", model=model)


def open_in_improve(model: str) -> None:
    _switch("Improve", "improve", model=model)


def take_request(kind: str) -> dict[str, Any] | None:
    """The arguments of the request of this kind, once."""
    return st.session_state.pop(f"request-{kind}", None)


def _switch(title: str, kind: str, /, **arguments: Any) -> None:
    st.session_state[f"request-{kind}"] = arguments
    st.switch_page(page(title))
