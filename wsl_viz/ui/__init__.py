"""Streamlit widgets and page state. No other package imports Streamlit."""
