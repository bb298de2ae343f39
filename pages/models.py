"""The models on this machine: look at them, add to them, and put them to work."""

import streamlit as st

from wsl_viz.models.catalog import list_models
from wsl_viz.ui.access import CLASSROOM_NOTE, classroom
from wsl_viz.ui.keeping import kept_tabs
from wsl_viz.ui.models.cards import model_cards
from wsl_viz.ui.models.importing import import_form
from wsl_viz.ui.models.labelling import label_folder
from wsl_viz.ui.page import showing_errors, start_page

start_page("Models", "The models on this computer. Try one, bring your own, or have one label a folder of images.")
if classroom():
    st.caption(CLASSROOM_NOTE)
    model_cards(list_models())
    st.stop()

listing, importing, labelling = kept_tabs(["All models", "Import", "Label a folder"], "models-tab")
with importing, showing_errors():  # first, so that a new model is listed at once
    import_form()
entries = list_models()
with listing:
    model_cards(entries)
with labelling:
    label_folder({entry.name: entry.config for entry in entries if entry.config})
