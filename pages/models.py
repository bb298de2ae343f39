"""The models on this machine: look at them, add to them, and put them to work."""

import streamlit as st

from wsl_viz.models.catalog import list_models
from wsl_viz.ui.common.access import CLASSROOM_NOTE, classroom
from wsl_viz.ui.common.page import showing_errors, start_page
from wsl_viz.ui.common.widgets import kept_tabs
from wsl_viz.ui.models.cards import fill_pictures, model_cards
from wsl_viz.ui.models.import_form import import_form, show_imports

start_page("Models", "The models on this computer. Try one, export it, or import your own.")
if classroom():
    st.caption(CLASSROOM_NOTE)
    fill_pictures(model_cards(list_models()))
    st.stop()

imports = st.container()
listing, importing = kept_tabs(["All models", "Import"], "models-tab")
with importing, showing_errors():
    import_form()
entries = list_models()
with listing:
    without_pictures = model_cards(entries)
with imports:  # these two come last, since they wait
    show_imports([entry.name for entry in entries])
fill_pictures(without_pictures)
