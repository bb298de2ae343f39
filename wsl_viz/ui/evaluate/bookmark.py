"""Coming back from Explore to the case that was opened there."""

import uuid
from pathlib import Path

import streamlit as st

_SCRIPT = Path(__file__).with_name("bookmark.js")


def set_bookmark(key: str) -> None:
    st.session_state["bookmark"] = {"key": key, "id": uuid.uuid4().hex}


def return_to_bookmark() -> None:
    """Every run sends it, as one may be replaced before it is drawn. The browser knows when it is spent."""
    if bookmark := st.session_state.get("bookmark"):
        st.components.v2.component("wsl_viz_bookmark", js=_SCRIPT.read_text(encoding="utf-8"))(data=bookmark)
