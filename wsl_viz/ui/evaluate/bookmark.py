"""Coming back from Explore to the case that was opened there."""

from pathlib import Path

import streamlit as st

_SCRIPT = Path(__file__).with_name("bookmark.js")


def set_bookmark(key: str) -> None:
    st.session_state["bookmark"] = key


def return_here(key: str) -> None:
    """Scroll to this place, once, if it has the bookmark."""
    if st.session_state.get("bookmark") == key:
        del st.session_state["bookmark"]
        st.components.v2.component("wsl_viz_bookmark", js=_SCRIPT.read_text(encoding="utf-8"))(data=key)
