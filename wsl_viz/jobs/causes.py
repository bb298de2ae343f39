"""Why a job failed, in a sentence."""

import errno
import re
import shutil
from pathlib import Path

from wsl_viz.errors import WslVizError, is_out_of_memory

OUT_OF_MEMORY = "The job ran out of memory. Close other programs and resume it, or start again with a smaller size."
KILLED = "The job was killed: by the system, as when memory runs out, by another program, or by a restart. Resume it."

# torch, safetensors and OpenCV report a full disk as text in exception types of their own.
_DISK_WORDS = re.compile(r"no space left|not enough space|disk quota|file too large", re.IGNORECASE)
_NEARLY_FULL_BYTES = 2**20


def out_of_disk(folder: object) -> str:
    return f"The job ran out of disk space in {folder}. Free some, then resume it."


def cause_of(error: BaseException, folder: Path) -> str:
    """The cause of an exception in a job that writes to `folder`."""
    link: BaseException | None = error
    while link:
        words = "" if isinstance(link, WslVizError) else str(link)
        if getattr(link, "errno", None) in (errno.ENOSPC, errno.EFBIG) or _DISK_WORDS.search(words):
            return out_of_disk(getattr(link, "filename", None) or folder)
        if is_out_of_memory(link):
            return str(error) if isinstance(error, WslVizError) else OUT_OF_MEMORY
        link = link.__cause__
    if isinstance(error, WslVizError):
        return str(error)
    if shutil.disk_usage(folder).free < _NEARLY_FULL_BYTES:  # NumPy and torch say only that a write fell short
        return out_of_disk(folder)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return f"{type(error).__name__}: {' '.join(str(error).split())[:500]} (the log has the details)."


def cause_of_death(log: str) -> str:
    """The likely cause of failure for a process that ended without recording one."""
    last_run = log.rpartition("Queued")[2]
    if is_out_of_memory(last_run) or "MemoryError" in last_run:
        return OUT_OF_MEMORY
    if crash := re.search(r"(?:Fatal Python error|Windows fatal exception): (.+)", last_run):
        return f"The job crashed: {crash[1].strip()} (the log has the details)."
    return KILLED
