import streamlit as st

from wsl_viz.ui.bags.apply import apply_model
from wsl_viz.ui.bags.compare import compare_methods
from wsl_viz.ui.bags.toy import toy_experiment
from wsl_viz.ui.common.access import CLASSROOM_NOTE, classroom
from wsl_viz.ui.common.page import start_page

start_page(
    "Bags",
    "A bag is a group of items that share one label, such as a patient's cells. Labelling each item would cost far "
    "more, so the model works out which items explain the label.",
)
if classroom():
    toy_experiment()
    st.caption(CLASSROOM_NOTE)
else:
    toy, compare, apply = st.tabs(["Toy experiment", "Your bags", "Apply a model"])
    with compare:
        compare_methods()
    with apply:
        apply_model()
    with toy:  # last, since its curve takes a few seconds the first time
        toy_experiment()
