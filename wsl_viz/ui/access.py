"""Who may read server paths, start jobs and change models: nobody, when the app serves a classroom."""

import ipaddress
import os
import re

import streamlit as st

from wsl_viz.errors import WslVizError

CLASSROOM_NOTE = "This server is in classroom mode: visitors explore and learn, but cannot train or change anything."
# The folders of an absolute path, on any system. Their names may hold spaces, but do not start or end with one.
_FOLDERS = re.compile(r"(?<![\w:/\\])(?:[A-Za-z]:|~)?[/\\]+(?:[^\s/\\:](?:[^\n/\\:]*[^\s/\\:])?[/\\]+)+")


def classroom() -> bool:
    """True if WSL_VIZ_CLASSROOM is 1, or if it is not 0 and the app listens beyond loopback."""
    chosen = os.environ.get("WSL_VIZ_CLASSROOM", "")
    if chosen:
        return chosen != "0"
    address = st.get_option("server.address") or "0.0.0.0"
    try:
        return not ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address != "localhost"


def without_paths(text: str) -> str:
    """For a classroom's visitors, each path in the text is cut down to its last name."""
    return _FOLDERS.sub("", text) if classroom() else text


def require_owner() -> None:
    """Call before anything that a classroom's visitors may not do."""
    if classroom():
        raise WslVizError(CLASSROOM_NOTE)
