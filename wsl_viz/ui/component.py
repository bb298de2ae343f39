"""Mounting the viewer's JavaScript as a Streamlit component."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from wsl_viz.viewer.assets import script, styles


def mount(name: str, sheets: tuple[str, ...], data: dict[str, Any], hear: Callable[[dict[str, Any]], None]) -> None:
    """Show `<name>/main.js`. `hear` gets each state that the browser reports, before the page runs again."""
    key = f"{name}-component"

    def changed() -> None:
        if isinstance(state := st.session_state[key].get("state"), dict):
            hear(state)

    component = st.components.v2.component(f"wsl_viz_{name}", js=script(f"{name}/main.js"), css=styles(*sheets))
    component(key=key, data=data, on_state_change=changed)
