"""Small widgets that several pages use."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import streamlit as st
from pathvalidate import sanitize_filename
from pydantic import ValidationError

from wsl_viz.models.config import ModelConfig
from wsl_viz.progress import Progress
from wsl_viz.ui.common.page import plain
from wsl_viz.viewer.assets import script, styles
from wsl_viz.viewer.payload import Payload

T = TypeVar("T")


def kept(key: str) -> dict[str, Any]:
    """The keywords that make a widget keep its value for the whole session."""
    return {"key": key, "persist_state": "session"}


def kept_tabs(titles: Sequence[str], key: str) -> Sequence[Any]:
    """`st.tabs`, which has no `persist_state` of its own."""
    memory = st.session_state.setdefault("open-tabs", {})
    if key not in st.session_state and memory.get(key) in titles:
        st.session_state[key] = memory[key]
    tabs = st.tabs(titles, key=key, on_change="rerun")
    memory[key] = st.session_state[key]
    return tabs


class ProgressBar(Progress):
    """For work in the page's own thread. As a context manager, it is removed at the end."""

    def __init__(self) -> None:
        self.slot = st.empty()
        self._shown = ("", 0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.slot.empty()

    def step(self, stage: str, done: int, total: int) -> None:
        if total and (shown := (stage, 100 * done // total)) != self._shown:
            self._shown = shown
            self.slot.progress(done / total, f"{plain(stage)} · {done:,} of {total:,}")


def show_warnings(warnings: Sequence[str], shown: int = 3) -> None:
    """The first few sentences, with the others folded away."""
    if warnings:
        st.warning("\n\n".join(map(plain, warnings[:shown])), icon=":material/warning:")
    if others := warnings[shown:]:
        with st.expander(f"{len(others)} more", type="compact"):
            st.caption("\n\n".join(map(plain, others)))


def tile_switch(config: ModelConfig, key: str) -> str | None:
    """A job's `tile`: None as long as the switch stands where the model itself has it."""
    own = config.scales[config.default_scale].tile is not None
    tiled = st.toggle(
        "Read large images in tiles",
        own,
        help="At the scale that the model was trained at, so that small things are not shrunk away. It takes longer.",
        **kept(f"{key}-tiles-{own}"),
    )
    return None if tiled == own else "auto" if tiled else "off"


def mount(name: str, sheets: Sequence[str], data: Payload, on_report: Callable[[Payload], None]) -> None:
    """Show `<name>/main.js`. `on_report` gets each state that the browser reports, before the page runs again.

    A report that fails validation is ignored. A part of `data` that has an `id` is sent only until the browser has it.
    """
    key = f"{name}-component"

    def last_report() -> Payload:
        state = st.session_state.get(key, {}).get("state")
        return state if isinstance(state, dict) else {}

    def changed() -> None:
        with suppress(ValidationError):
            on_report(last_report())

    cached = last_report().get("cached", [])
    placeholders = {
        field: {"id": part["id"], "cached": True}
        for field, part in data.items()
        if isinstance(part, dict) and part.get("id") in cached
    }
    component = st.components.v2.component(f"wsl_viz_{name}", js=script(f"{name}/main.js"), css=styles(*sheets))
    component(key=key, data=data | placeholders, on_state_change=changed)


def run_script(file: Path, data: object) -> None:
    """Call the default export of a JavaScript module with `data`. It draws nothing, and takes no room."""
    name = f"script-{file.stem}"
    st.components.v2.component(name, js=file.read_text(encoding="utf-8"))(key=name, data=data)


def show_notices(notices: Sequence[str]) -> None:
    if notices:
        st.warning("\n\n".join(map(plain, notices)), icon=":material/info:")


def download_button(label: str, data: Any, name: str, **options: Any) -> None:
    """A download that does not run the page again. `name` may hold a user's text."""
    options.setdefault("icon", ":material/download:")
    st.download_button(label, data, sanitize_filename(name, platform="universal"), on_click="ignore", **options)


def download_menu(
    stem: str,
    files: Mapping[str, tuple[str, Callable[[T], bytes | str]]],
    source: Callable[[], T],
    disabled: Collection[str] = (),
    note: str = "",
) -> None:
    """`files` maps each title to the end of a file's name and to a function that makes the file from `source()`.

    A file is made when it is clicked, so it shows what is on screen then. `disabled` holds endings.
    """
    with st.popover("Download", icon=":material/download:"), st.container(gap=None, width=280 if note else "content"):
        for title, (ending, make) in files.items():
            download_button(
                title,
                lambda make=make: make(source()),
                f"{stem[:100]}-{ending}",
                icon=None,
                type="tertiary",
                disabled=ending in disabled,
                key=f"download-menu-{ending}",
            )
        if note:
            st.caption(note)
