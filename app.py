"""The entry script: `streamlit run app.py`."""

import streamlit as st

from wsl_viz.ui.server import hide_traceback, lifespan, run_app

if __name__ == "__main__":  # as a plain script, which is how Streamlit's AppTest runs it
    run_app()
else:
    app = st.App(run_app, lifespan=lifespan, on_script_error=hide_traceback)
