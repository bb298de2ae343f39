"""The one queue for heavy work on photos: one at a time, first come first served, which bounds memory under load."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

import streamlit as st

T = TypeVar("T")

queue = ThreadPoolExecutor(1)


def in_turn(work: Future[T], doing: str) -> T:
    """The result of work in the queue, with the wait shown."""
    if not work.done():
        with st.spinner("Waiting for the model, which is busy with other photos…"):
            while not (work.running() or work.done()):
                wait([work], timeout=0.2)
        with st.spinner(doing):
            wait([work])
    return work.result()
