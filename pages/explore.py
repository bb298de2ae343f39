"""Drop in a photo and watch its evidence move."""

import streamlit as st

from wsl_viz.ui.common.gallery import uploader
from wsl_viz.ui.common.page import start_toolbar_page
from wsl_viz.ui.explore.arrival import arrive
from wsl_viz.ui.explore.bag import bag_button, bag_page, is_bag_open, take_bag
from wsl_viz.ui.explore.camera import camera_menu
from wsl_viz.ui.explore.clicks.page import clicking_page, is_clicking, new_class_button
from wsl_viz.ui.explore.downloads import downloads
from wsl_viz.ui.explore.slide.page import is_slide_open, slide_page
from wsl_viz.ui.explore.slide.session import take_slides
from wsl_viz.ui.explore.toolbar import back_link, messages, model_picker, scale_picker, status
from wsl_viz.ui.explore.video.page import is_video_open, video_button, video_page
from wsl_viz.ui.explore.video.session import take_videos
from wsl_viz.ui.explore.viewer import show_viewer, viewer_data
from wsl_viz.ui.explore.words import follow_class_requests, words_menu

toolbar = start_toolbar_page("Explore")
state = arrive()
state.follow_requests()
data = None

with toolbar:
    uploader(take_slides, take_bag, take_videos)

if is_bag_open():
    bag_page(toolbar)
    st.stop()

if is_video_open():
    video_page(toolbar)
    st.stop()

if is_slide_open():
    slide_page(toolbar)
    st.stop()

with toolbar:
    camera_menu()

if is_clicking():
    clicking_page(toolbar)
    st.stop()

with messages(state) as notices:
    follow_class_requests(state)
    data = viewer_data(state)
    notices += state.evidence.photo.warnings if state.evidence else ()
if is_slide_open():  # a link has named a model of slides
    st.rerun()

# Before the viewer, whose first report would otherwise bring back the pickers' old values.
with toolbar:
    model_picker(state)
    if data and (evidence := state.evidence):
        scale_picker(state, evidence)
        words_menu(state, evidence.model)
        downloads(state, evidence)
        new_class_button()
        video_button()
        bag_button()
        back_link(state)
        status(evidence)

if data:
    show_viewer(state, data)
