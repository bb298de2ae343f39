"""The entry script: `streamlit run app.py`."""

from wsl_viz.ui.page import run_app

run_app()
