import streamlit as st

from wsl_viz.ui.access import CLASSROOM_NOTE, classroom
from wsl_viz.ui.bags.apply import apply_model
from wsl_viz.ui.bags.compare import compare_methods
from wsl_viz.ui.bags.toy import toy_experiment
from wsl_viz.ui.page import start_page

start_page("Bags", "The same idea for tables: a bag is a group of rows with one label. Which of its rows decide?")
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
