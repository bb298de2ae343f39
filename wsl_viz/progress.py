"""How long work reports on itself, to a terminal, a job's state file or nowhere."""

from typing import Any


class Progress:
    """Ignores every report. Subclasses show them."""

    def step(self, stage: str, done: int, total: int) -> None:
        """`done` of `total` units of `stage` are finished."""

    def record(self, **values: Any) -> None:
        """One point of the curves, such as `epoch=3, loss=0.2`."""

    def warn(self, message: str) -> None:
        """Something was left out or looks wrong, and the work goes on."""


SILENT = Progress()
