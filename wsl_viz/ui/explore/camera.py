"""The toolbar's camera menu, which takes one photo or starts the live view."""

from typing import Any

import streamlit as st
from pydantic import BaseModel

from wsl_viz.errors import WslVizError
from wsl_viz.ui.common.capture import Jpeg, frame_photo
from wsl_viz.ui.common.gallery import gallery
from wsl_viz.ui.common.widgets import mount
from wsl_viz.ui.explore.video.session import video_state

CAMERA_MENU = "camera-open"


class Snapshot(BaseModel):
    frame: Jpeg


def camera_menu() -> None:
    menu = st.popover("Camera", icon=":material/photo_camera:", key=CAMERA_MENU, on_change="rerun")
    if menu.open:  # the browser asks for the camera as soon as the picture is drawn
        with menu, st.container(width=400):
            st.button("Watch it live", icon=":material/videocam:", type="primary", width="stretch", on_click=_go_live)
            mount("snapshot", ("snapshot/snapshot.css",), {}, _take_photo)


def _go_live() -> None:
    st.session_state[CAMERA_MENU] = False
    video_state().enter("live")


def _take_photo(report: dict[str, Any]) -> None:
    frame, photos = Snapshot.model_validate(report).frame, gallery()
    st.session_state[CAMERA_MENU] = False
    photos.dismiss()
    try:
        photos.arrived = photos.add(frame_photo(frame))
    except WslVizError as error:
        photos.errors.append(str(error))
