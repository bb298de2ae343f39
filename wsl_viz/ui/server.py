"""The server's entry points. The first model loads while the browser is still starting."""

import gc
import importlib
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import streamlit as st

from wsl_viz.errors import WslVizError
from wsl_viz.ui.common.access import classroom
from wsl_viz.ui.common.page import navigation, routed

# Held while the heavy packages are imported. They import each other in circles, which two threads cannot do at once.
_importing = threading.Lock()


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    _importing.acquire()
    threading.Thread(target=_warm_up, daemon=True).start()
    if not st.get_option("server.headless"):  # Streamlit opens one only for a plain script
        threading.Thread(target=webbrowser.open, args=(_address(),), daemon=True).start()
    yield


def _warm_up() -> None:
    # Imports make millions of objects and no garbage, so collecting only slows them down.
    gc.disable()
    try:
        from wsl_viz.ui.common.inference import prepare_first_example

        with suppress(WslVizError, OSError):  # the page meets the same error, and shows it
            prepare_first_example()
        importlib.import_module("wsl_viz.ui.explore.downloads")  # most of the page, while the model runs
    finally:
        gc.freeze()
        gc.enable()
        _importing.release()


def _address() -> str:
    host, scheme = st.get_option("server.address"), "https" if st.get_option("server.sslCertFile") else "http"
    host = "localhost" if host in (None, "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"{scheme}://{host}:{st.get_option('server.port')}/{st.get_option('server.baseUrlPath').strip('/')}"


def run_app() -> None:
    token = routed.set(True)
    try:
        chosen = navigation()
        with _importing:
            pass
        chosen.run()
    finally:
        routed.reset(token)


def hide_traceback(error: Exception) -> bool:
    """A traceback is full of the server's paths, so in a classroom it goes only to the server's log."""
    if classroom():
        st.error("Something went wrong on the server. Reload the page, or tell the teacher.", icon=":material/error:")
    return classroom()
