"""What every page starts with: navigation, style, a heading, and errors shown as sentences."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import streamlit as st
from starlette.formparsers import MultiPartParser
from streamlit.navigation.page import StreamlitPage

from wsl_viz.errors import WslVizError
from wsl_viz.storage import APP_ROOT

PAGES = {
    "Explore": "center_focus_strong",
    "Learn": "school",
    "Train": "model_training",
    "Evaluate": "query_stats",
    "Models": "inventory_2",
    "Bags": "scatter_plot",
}

_routed = ContextVar("routed", default=False)


def page(title: str) -> StreamlitPage:
    """One of PAGES, for `st.page_link` and `st.switch_page`."""
    script = APP_ROOT / "pages" / f"{title.lower()}.py"
    return st.Page(script, title=title, icon=f":material/{PAGES[title]}:", default=title == "Explore")


def run_app() -> None:
    token = _routed.set(True)
    try:
        _navigation().run()
    finally:
        _routed.reset(token)


def start_page(title: str, heading: bool = True) -> None:
    st.set_page_config(page_title=f"{title} · wsl-viz", layout="wide")
    # The server would otherwise spool any upload above 1 MB to a temporary file.
    MultiPartParser.spool_max_size = sys.maxsize
    if not _routed.get():  # Streamlit serves the first request for a sub-page without app.py
        _navigation()
        if not st.session_state.get("rerouted"):
            # From now on app.py runs, which gives widgets other identities: this run's would lose the first click.
            st.session_state["rerouted"] = True
            st.rerun()
    st.html(Path(__file__).with_name("page.css"))
    if heading:
        st.title(title, anchor=False)


def plain(text: object) -> str:
    """Escape text for anything that Streamlit reads as Markdown: labels, captions, alerts."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))
    # Icons, emoji and links are found after escapes are read; an invisible joiner breaks their patterns.
    return re.sub(r"(:(?=\S)|@|www)", "\\1\u2060", escaped)


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show a fault that the user can mend as one sentence, and go on with the rest of the page."""
    try:
        yield
    except (WslVizError, OSError) as error:
        st.error(plain(error), icon=":material/error:")


def _navigation() -> StreamlitPage:
    # Without an icon of ours by now, the browser would fetch the page's own from Google Fonts.
    st.set_page_config(page_icon=Path(__file__).with_name("icon.svg"))
    return st.navigation([page(title) for title in PAGES], position="top")
