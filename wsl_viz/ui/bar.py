"""Progress as a bar on the page."""

import streamlit as st

from wsl_viz.progress import Progress
from wsl_viz.ui.page import plain


class Bar(Progress):
    """`slot.empty()` takes it away."""

    def __init__(self) -> None:
        self.slot = st.empty()
        self._shown = ("", 0)

    def step(self, stage: str, done: int, total: int) -> None:
        if total and (shown := (stage, 100 * done // total)) != self._shown:
            self._shown = shown
            self.slot.progress(done / total, f"{plain(stage)} · {done:,} of {total:,}")
