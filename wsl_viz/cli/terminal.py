"""Progress and messages on standard error."""

import sys

from tqdm import tqdm

from wsl_viz.progress import ProgressBars


def say(message: object) -> None:
    """One line, whatever line breaks a file's name holds, and clear of any progress bar."""
    tqdm.write(" ".join(str(message).splitlines()), file=sys.stderr)


class TerminalProgress(ProgressBars):
    def warn(self, message: str) -> None:
        say(f"warning: {message}")
