"""What every page starts with: navigation, style, a heading, and errors shown as sentences."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.formparsers import MultiPartParser

from wsl_viz.data.files import storable
from wsl_viz.errors import WslVizError
from wsl_viz.storage import APP_ROOT
from wsl_viz.ui.common.access import CLASSROOM_NOTE, classroom, page_text

# In the order of navigation.css's groups.
PAGES = {
    "Explore": "center_focus_strong",
    "Apply": "folder_open",
    "Train": "model_training",
    "Improve": "ads_click",
    "Models": "inventory_2",
    "Evaluate": "query_stats",
    "Audit": "fact_check",
    "Learn": "school",
    "Bags": "scatter_plot",
}

routed = ContextVar("routed", default=False)


def page(title: str) -> st.Page:
    """One of PAGES, for `st.page_link` and `st.switch_page`."""
    script = APP_ROOT / "pages" / f"{title.lower()}.py"
    return st.Page(script, title=title, icon=f":material/{PAGES[title]}:", default=title == "Explore")


def start_page(title: str, purpose: str) -> None:
    """`purpose` stands beside the heading, and says in plain words what the page is for."""
    _set_up(title)
    with st.container(horizontal=True, vertical_alignment="center", key="heading"):
        st.title(title, anchor=False, width="content")
        st.markdown(purpose, width="stretch")


def start_toolbar_page(title: str) -> Any:
    """Start a page that fills the window. Returns its toolbar, which begins with the heading."""
    _set_up(title)
    toolbar = st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="toolbar")
    toolbar.title(title, anchor=False, width="content")
    return toolbar


def stop_for_visitors() -> None:
    if classroom():
        st.info(CLASSROOM_NOTE)
        st.stop()


def _set_up(title: str) -> None:
    st.set_page_config(page_title=f"{title} · wsl-viz", layout="wide")
    # The server would otherwise spool any upload above 1 MB to a temporary file.
    MultiPartParser.spool_max_size = sys.maxsize
    if not routed.get():  # a page's script that is run alone
        navigation()
    if (previous := st.session_state.get("page")) != title:
        st.session_state.update(arriving=True, page=title, previous_page=previous)
    for sheet in ("page.css", "navigation.css", "contrast.css"):
        st.html(Path(__file__).with_name(sheet))


def arriving() -> bool:
    """True once for each visit to a page."""
    return st.session_state.pop("arriving", False)


def plain(text: object) -> str:
    """Escape text for all that Streamlit reads as Markdown: labels, captions, alerts. Visitors see no path in it."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(page_text(storable(str(text))).split()))
    # Icons, emoji and links are found after escapes are read; an invisible joiner breaks their patterns.
    return re.sub(r"(:(?=\S)|@|www)", "\\1\u2060", escaped)


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show an error that the user can correct as one sentence, and go on with the rest of the page."""
    try:
        yield
    except (WslVizError, OSError) as error:
        st.error(plain(error), icon=":material/error:")


def navigation() -> st.Page:
    # Without an icon of ours by now, the browser would fetch the page's own from Google Fonts.
    st.set_page_config(page_icon=Path(__file__).with_name("icon.svg"))
    st.logo(Path(__file__).with_name("logo.svg"))
    return st.navigation([page(title) for title in PAGES], position="top")
