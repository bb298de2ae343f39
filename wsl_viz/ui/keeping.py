"""Widgets that are as they were left when the user comes back from another page."""

from collections.abc import Sequence
from typing import Any

import streamlit as st
from streamlit.elements.lib.mutable_tab_container import TabContainer


def kept(key: str) -> dict[str, Any]:
    """The keywords that make a widget keep its value for the whole session."""
    return {"key": key, "persist_state": "session"}


def kept_tabs(titles: Sequence[str], key: str) -> Sequence[TabContainer]:
    """`st.tabs`, which has no `persist_state` of its own."""
    memory = st.session_state.setdefault("open-tabs", {})
    if key not in st.session_state and memory.get(key) in titles:
        st.session_state[key] = memory[key]
    tabs = st.tabs(titles, key=key, on_change="rerun")
    memory[key] = st.session_state[key]
    return tabs
