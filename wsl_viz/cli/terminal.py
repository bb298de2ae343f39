"""Progress and messages on standard error."""

import sys

from tqdm import tqdm

from wsl_viz.progress import ProgressBars


def say(message: object) -> None:
    """Print a message as one line on standard error, without breaking a progress bar."""
    tqdm.write(" ".join(str(message).splitlines()), file=sys.stderr)


class TerminalProgress(ProgressBars):
    def warn(self, message: str) -> None:
        say(f"warning: {message}")
