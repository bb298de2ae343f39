"""Who may read server paths, start jobs and change models: nobody, when the app serves a classroom."""

import ipaddress
import os

import streamlit as st

from wsl_viz.errors import WslVizError

CLASSROOM_NOTE = "This server is in classroom mode: visitors explore and learn, but cannot train or change anything."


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


def require_owner() -> None:
    """Call before anything that a classroom's visitors may not do."""
    if classroom():
        raise WslVizError(CLASSROOM_NOTE)
