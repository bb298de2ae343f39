"""Short lessons on negative evidence, and on shortcuts."""

from pathlib import Path

import streamlit as st

from wsl_viz.ui import learn
from wsl_viz.ui.common.gallery import show_upload_errors, uploader
from wsl_viz.ui.common.page import plain, start_toolbar_page
from wsl_viz.ui.learn.session import arrive, learn_state, leave
from wsl_viz.ui.learn.view import next_material, show_lessons, wanted_trial

toolbar = start_toolbar_page("Learn")
st.html(Path(learn.__file__).with_name("page.css"))
state = learn_state()
leave(state)
arrive(state)

with toolbar:
    uploader()
    st.caption(
        "Eight short lessons on how a model weighs for and against. Seven work on your own photo too.", width="content"
    )
state.follow_uploads()

with st.container(key="messages"):
    show_upload_errors()
    if state.notices:
        st.warning("\n\n".join(map(plain, state.notices)), icon=":material/link_off:")
    material = next_material(state)
    trial = wanted_trial(state)

show_lessons(state, material, trial)
