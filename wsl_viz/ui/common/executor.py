"""The app's one thread pool, and waiting for its results.

Each queue runs one call at a time, in order of arrival, which bounds memory under load. Slow kinds of work have queues
of their own, so that a photo never waits behind them.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import Any, Generic, Literal, TypeVar, get_args

import streamlit as st

from wsl_viz.progress import Progress
from wsl_viz.ui.common.page import plain

T = TypeVar("T")
Queue = Literal["photos", "masks", "tiles", "imports"]

POLL_SECONDS = 0.25

_executor = ThreadPoolExecutor(len(get_args(Queue)))
_last: dict[Queue, Future[None]] = {}  # ends when each queue is empty, and holds no result
_lock = threading.Lock()


class ProgressFuture(Future[T], Progress):
    """A queued call of `work(progress)`. It outlives the run of the page that started it.

    With a `timeout`, the call is stopped once no page has waited for it for that many seconds.
    """

    def __init__(self, work: Callable[[Progress], T], queue: Queue = "photos", timeout: float = float("inf")) -> None:
        super().__init__()
        self.status, self.fraction = "", 0.0
        self.timeout, self.awaited = timeout, time.monotonic()
        finished: Future[None] = Future()
        with _lock:
            previous, _last[queue] = _last.get(queue), finished
        if previous:
            previous.add_done_callback(lambda _: _executor.submit(self._run, work, finished))
        else:
            _executor.submit(self._run, work, finished)

    def step(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() - self.awaited > self.timeout:
            raise CancelledError
        self.status, self.fraction = (f"{stage} · {done:,} of {total:,}", done / total) if done < total else ("", 0.0)

    def stop(self) -> None:
        """End the call at its next step."""
        self.timeout = -1

    def wait(self, label: str) -> T:
        """The result, with the wait shown. A new run of the page interrupts the wait, and not the call."""
        if not self.done():
            slot = st.empty()
            while not wait([self], POLL_SECONDS).done:
                self.awaited = time.monotonic()
                status = self.status or label if self.running() else "Waiting for the server, which is busy…"
                slot.progress(self.fraction, plain(status))
            slot.empty()
        return self.result()

    def _run(self, work: Callable[[Progress], T], finished: Future[None]) -> None:
        try:
            self.set_running_or_notify_cancel()
            self.step("", 0, 0)
            self.set_result(work(self))
        except BaseException as error:
            self.set_exception(error)
        finally:
            finished.set_result(None)


class LatestCall(Generic[T]):
    """One call at a time. Each run of a page finds the same call, until one with another key stops it."""

    def __init__(self, queue: Queue, timeout: float = float("inf")) -> None:
        self._options = queue, timeout
        self._key: object = None
        self.future: ProgressFuture[T] | None = None

    def submit(self, key: object, work: Callable[[Progress], T]) -> ProgressFuture[T]:
        if self.future is None or key != self._key:
            self.stop()
            self._key = key
            self.future = ProgressFuture(work, *self._options)
        return self.future

    def stop(self) -> None:
        if self.future:
            self.future.stop()
        self.future = None


def submit(function: Callable[..., T], *args: Any, **kwargs: Any) -> ProgressFuture[T]:
    """Queue a short call on photos."""
    return ProgressFuture(lambda _: function(*args, **kwargs))
