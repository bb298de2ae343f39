"""What a reload, or a visit from another page, does to the bag, video, slide or clicks that Explore last showed."""

from dataclasses import dataclass, field

import streamlit as st

from wsl_viz.ui.common.gallery import tab_state
from wsl_viz.ui.common.page import arriving
from wsl_viz.ui.explore.bag import bag_state
from wsl_viz.ui.explore.clicks.session import click_state
from wsl_viz.ui.explore.session import STATE_KEY, ExploreState, Link, explore_state
from wsl_viz.ui.explore.slide.session import slide_state
from wsl_viz.ui.explore.video.session import video_state


@dataclass
class LastRun:
    query: Link = field(default_factory=dict)
    state: ExploreState = field(default_factory=ExploreState)
    earlier_link: Link | None = None  # `state.address` when the visit began

    @property
    def address(self) -> Link:
        """What the browser showed. Streamlit does not hear of an address that the viewer writes."""
        return self.query if self.state.address is self.earlier_link else self.state.address


def arrive() -> ExploreState:
    """A reload goes on where the tab was. Any other visit may bring a photo. Neither switches the camera on."""
    last, address = tab_state(LastRun), st.query_params.to_dict()
    if st.session_state.get("arriving"):  # whatever is shown next calls `arriving`, which ends the arrival
        if video_state().open == "live":  # also when clicks are open beneath it
            video_state().leave()
        is_open = bag_state().is_open or slide_state().open or click_state().open or video_state().open == "video"
        if is_open and st.session_state["previous_page"] is None and address == last.address:
            st.session_state[STATE_KEY] = last.state
            arriving()
        else:
            bag_state().leave()
            slide_state().open = click_state().open = False
            if video_state().open:
                video_state().leave()
        last.earlier_link = explore_state().address
    last.query, last.state = address, explore_state()
    return last.state
