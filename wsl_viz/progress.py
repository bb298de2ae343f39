"""Progress reports from long tasks, which go to a terminal, a job's state file or nowhere."""

from collections.abc import Callable
from typing import Any

from tqdm import tqdm


class Progress:
    """Ignores every report. Subclasses show them."""

    def step(self, stage: str, done: int, total: int) -> None:
        """`done` of `total` units of `stage` are finished."""

    def record(self, **values: Any) -> None:
        """One point of the curves, such as `epoch=3, loss=0.2`."""

    def warn(self, message: str) -> None:
        """Something was left out or looks wrong, and the work goes on."""


class Redirected(Progress):
    """Passes the steps and records on to `progress`, and gives the warnings to a function."""

    def __init__(self, progress: Progress, warn: Callable[[str], None]) -> None:
        self.step, self.record = progress.step, progress.record  # type: ignore[method-assign]
        self.warn = warn  # type: ignore[method-assign, assignment]


class ProgressBars(Progress):
    """A bar for each stage. Bars are left out when standard error is not a terminal."""

    def __init__(self) -> None:
        self._stage = ""
        self._bar: tqdm | None = None

    def step(self, stage: str, done: int, total: int) -> None:
        if self._bar is None or stage != self._stage:
            if self._bar is not None:
                self._bar.close()
            self._stage, self._bar = stage, tqdm(desc=stage, total=total, disable=None, leave=False)
        self._bar.update(done - self._bar.n)
        if done >= total:
            self._bar.close()
            self._bar = None

    def record(self, **values: Any) -> None:
        if self._bar is not None:
            self._bar.set_postfix(values)


SILENT = Progress()
