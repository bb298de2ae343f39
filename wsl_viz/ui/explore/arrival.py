"""What a visit from another page does to the bag, video, slide or clicks that Explore last showed."""

import streamlit as st

from wsl_viz.ui.explore.bag import bag_state
from wsl_viz.ui.explore.clicks.session import click_state
from wsl_viz.ui.explore.slide.session import slide_state
from wsl_viz.ui.explore.video.session import video_state


def close_on_arrival() -> None:
    """The visit may bring a photo, and must never switch the camera on unasked."""
    if st.session_state.get("arriving"):  # whatever is shown next calls `arriving`, which ends the arrival
        bag_state().leave()
        slide_state().open = click_state().open = False
        if video_state().open:
            video_state().leave()
