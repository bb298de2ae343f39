"""Who may read server paths, start jobs and change models: the owner at this computer, and no visitor."""

import ipaddress
import os
import re
from collections.abc import Mapping
from urllib.parse import urlsplit

import streamlit as st

from wsl_viz.errors import WslVizError
from wsl_viz.ui.common.messages import with_field_names

CLASSROOM_NOTE = "This server is in classroom mode: visitors explore and learn, but cannot train or change anything."
_PROXY_HEADER = re.compile(r"via|.*forwarded.*|.*-(real|client|connecting)-ip", re.IGNORECASE)
# The folders of an absolute path, on any system. Their names may hold spaces, but do not start or end with one.
_FOLDERS = re.compile(r"(?<![\w:/\\])(?:[A-Za-z]:|~)?[/\\]+(?:[^\s/\\:](?:[^\n/\\:]*[^\s/\\:])?[/\\]+)+")


def classroom() -> bool:
    """Whether this tab is a visitor's: the app listens beyond loopback, or the request came through a proxy.

    WSL_VIZ_CLASSROOM overrules both: 1 makes everybody a visitor, and 0 nobody.
    """
    if chosen := os.environ.get("WSL_VIZ_CLASSROOM"):
        return chosen != "0"
    if not _is_loopback(st.get_option("server.address") or "0.0.0.0"):
        return True
    # Remembered, because a tab has no headers while it is disconnected.
    st.session_state["forwarded"] = is_forwarded(st.context.headers) or st.session_state.get("forwarded", False)
    return st.session_state["forwarded"]


def is_forwarded(headers: Mapping[str, str]) -> bool:
    """A proxy adds a header of its own, or else the browser names a host that is not this computer."""
    return any(
        _PROXY_HEADER.fullmatch(name)
        or (name.lower() in ("host", "origin") and not _is_loopback(urlsplit("//" + value.split("//")[-1]).hostname))
        for name, value in headers.items()
    )


def page_text(text: str) -> str:
    """A message as a page shows it. For a classroom's visitors, each path is cut down to its last name."""
    text = with_field_names(text)
    return _FOLDERS.sub("", text) if classroom() else text


def require_owner() -> None:
    """Call before anything that a classroom's visitors may not do."""
    if classroom():
        raise WslVizError(CLASSROOM_NOTE)


def _is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"
