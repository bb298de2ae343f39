"""The entry script: `streamlit run app.py`."""

import streamlit as st

from wsl_viz.ui.page import hide_traceback, run_app
from wsl_viz.ui.starting import lifespan

if __name__ == "__main__":  # as a plain script, which is how Streamlit's AppTest runs it
    run_app()
else:
    app = st.App(run_app, lifespan=lifespan, on_script_error=hide_traceback)
