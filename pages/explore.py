"""Drop in a photo and watch its evidence move."""

import streamlit as st

from wsl_viz.ui.clicking.page import clicking_page, is_clicking, new_class_button
from wsl_viz.ui.explore.downloads import downloads
from wsl_viz.ui.explore.session import explorer
from wsl_viz.ui.explore.toolbar import model_picker, scale_picker, status, way_back
from wsl_viz.ui.explore.viewer import show_viewer, viewer_data
from wsl_viz.ui.explore.words import follow_wishes, words_menu
from wsl_viz.ui.gallery import camera, show_faults, uploader
from wsl_viz.ui.motion.page import is_moving, live_button, motion_page, video_button
from wsl_viz.ui.motion.session import take_videos
from wsl_viz.ui.page import plain, showing_errors, start_page

start_page("Explore", heading=False)
state = explorer()
data = None

toolbar = st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="toolbar")
with toolbar:
    st.title("Explore", anchor=False, width="content")
    uploader(take_videos)

if is_moving():
    motion_page(toolbar)
    st.stop()

with toolbar:
    camera(live_button)

if is_clicking():
    clicking_page(toolbar)
    st.stop()

with st.container(key="messages"):
    show_faults()
    with showing_errors(), st.container(key="waiting"):
        follow_wishes(state)
        data = viewer_data(state)
    if state.notices:
        st.warning("\n\n".join(map(plain, state.notices)), icon=":material/info:")

# Before the viewer, whose first report would otherwise bring back the pickers' old values.
with toolbar:
    model_picker(state, state.models())
    if data and (evidence := state.evidence):
        scale_picker(state, evidence)
        words_menu(state, evidence.model)
        downloads(state, evidence)
        new_class_button()
        video_button()
        way_back(state)
        status(evidence)

if data:
    show_viewer(state, data)
