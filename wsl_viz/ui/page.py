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

from wsl_viz.data.files import storable
from wsl_viz.errors import WslVizError
from wsl_viz.storage import APP_ROOT
from wsl_viz.ui.access import classroom, without_paths
from wsl_viz.ui.starting import wait_for_start

# In the order of navigation.css's groups.
PAGES = {
    "Explore": "center_focus_strong",
    "Train": "model_training",
    "Models": "inventory_2",
    "Evaluate": "query_stats",
    "Audit": "fact_check",
    "Learn": "school",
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
        chosen = _navigation()
        wait_for_start()
        chosen.run()
    finally:
        _routed.reset(token)


def start_page(title: str, purpose: str = "", heading: bool = True) -> None:
    """`purpose` stands beside the heading, and says in plain words what the page is for."""
    st.set_page_config(page_title=f"{title} · wsl-viz", layout="wide")
    # The server would otherwise spool any upload above 1 MB to a temporary file.
    MultiPartParser.spool_max_size = sys.maxsize
    if not _routed.get():  # a page's script that is run alone
        _navigation()
    if st.session_state.get("page") != title:
        st.session_state.update(arriving=True, page=title)
    for sheet in ("page.css", "navigation.css", "contrast.css"):
        st.html(Path(__file__).with_name(sheet))
    if heading:
        with st.container(horizontal=True, vertical_alignment="center", key="heading"):
            st.title(title, anchor=False, width="content")
            st.markdown(purpose, width="stretch")


def arriving() -> bool:
    """True once for each visit to a page."""
    return st.session_state.pop("arriving", False)


def plain(text: object) -> str:
    """Escape text for all that Streamlit reads as Markdown: labels, captions, alerts. Visitors see no path in it."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(without_paths(storable(str(text))).split()))
    # Icons, emoji and links are found after escapes are read; an invisible joiner breaks their patterns.
    return re.sub(r"(:(?=\S)|@|www)", "\\1\u2060", escaped)


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show a fault that the user can mend as one sentence, and go on with the rest of the page."""
    try:
        yield
    except (WslVizError, OSError) as error:
        st.error(plain(error), icon=":material/error:")


def hide_traceback(error: Exception) -> bool:
    """A traceback is full of the server's paths, so in a classroom it goes only to the server's log."""
    if classroom():
        st.error("Something went wrong on the server. Reload the page, or tell the teacher.", icon=":material/error:")
    return classroom()


def _navigation() -> StreamlitPage:
    # Without an icon of ours by now, the browser would fetch the page's own from Google Fonts.
    st.set_page_config(page_icon=Path(__file__).with_name("icon.svg"))
    return st.navigation([page(title) for title in PAGES], position="top")
