"""Progress and messages on standard error."""

import sys
from typing import Any

from tqdm import tqdm

from wsl_viz.progress import Progress


def say(message: object) -> None:
    """One line, whatever line breaks a file's name holds, and clear of any progress bar."""
    tqdm.write(" ".join(str(message).splitlines()), file=sys.stderr)


class TerminalProgress(Progress):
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

    def warn(self, message: str) -> None:
        say(f"warning: {message}")
