"""Short lessons on negative evidence, and on shortcuts."""

from pathlib import Path

import streamlit as st

from wsl_viz.ui import learn
from wsl_viz.ui.gallery import show_faults, uploader
from wsl_viz.ui.learn.links import arrive, leave
from wsl_viz.ui.learn.session import learner
from wsl_viz.ui.learn.supply import show_lessons, supply, wanted_trial
from wsl_viz.ui.page import plain, start_page

start_page("Learn", heading=False)
st.html(Path(learn.__file__).with_name("page.css"))
state = learner()
leave(state)
arrive(state)

with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="toolbar"):
    st.title("Learn", anchor=False, width="content")
    uploader()
    st.caption(
        "Eight short lessons on how a model weighs for and against. Seven work on your own photo too.", width="content"
    )
state.follow_uploads()

with st.container(key="messages"):
    show_faults()
    if state.notices:
        st.warning("\n\n".join(map(plain, state.notices)), icon=":material/link_off:")
    supplied, trial = supply(state), wanted_trial(state)

show_lessons(state, supplied, trial)
