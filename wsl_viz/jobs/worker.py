"""A job's process: `python -m wsl_viz.jobs.worker TOKEN [KIND]`.

It imports the libraries of KIND, reads a job's id from standard input, waits for its turn, works, and records the end.
"""

import copy
import gc
import importlib
import os
import signal
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path
from types import ModuleType

import psutil
from filelock import FileLock

from wsl_viz.errors import WslVizError
from wsl_viz.jobs import store
from wsl_viz.jobs.causes import cause_of
from wsl_viz.jobs.progress import JobProgress, log
from wsl_viz.jobs.store import Job

_NICENESS = 5


class _Stopped(BaseException):
    """Unwinds the work, so that it removes its temporary files. Whoever sent the signal records the outcome."""


def main(token: str, preload: str = "") -> None:
    _lower_priority()
    if preload:
        getattr(_import_kind(preload), "preload", lambda: None)()
    if not (job_id := sys.stdin.read()):
        return
    with (store.job_root(job_id) / store.LOG).open("ab") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    with store.control_lock():
        job = store.load_job(job_id)
        ahead = [other for other in store.list_jobs() if other.active and other.ticket < job.ticket]
    if job.token != token:
        return
    signal.signal(signal.SIGTERM, _stop)
    while any(other.process() for other in ahead):
        time.sleep(0.1)
    try:
        # The tickets give the order. The lock keeps jobs apart even if the running one's state is damaged.
        with FileLock(store.jobs_folder() / "running.lock"):
            _run(job)
    except Exception as error:
        job.status, job.error = "failed", cause_of(error, store.jobs_folder())
        with suppress(OSError):
            log(job.error if isinstance(error, WslVizError) else traceback.format_exc())
    job.seconds_left = None
    try:
        store.save(job)
    except OSError:
        (store.job_root(job_id) / store.DISK_OK).replace(store.job_root(job_id) / store.DISK_FULL)


def _import_kind(kind: str) -> ModuleType:
    """Imports make millions of objects and no garbage, so collecting only slows them down."""
    gc.disable()
    module = importlib.import_module(store.KINDS[kind])
    gc.freeze()
    gc.enable()
    return module


def _run(job: Job) -> None:
    job.status, job.stage = "running", "Starting"
    store.save(job)
    log(job.stage)
    with suppress(OSError):  # it may be gone, which matters only to a relative path
        os.chdir(job.directory)
    work = _import_kind(job.kind)
    result = work.run(copy.deepcopy(job.params), job.folder, JobProgress(job))
    store.write_json(store.job_root(job.id) / store.RESULT, result)
    log("Done")
    job.status = "done"


def _stop(*_: object) -> None:
    raise _Stopped


def _lower_priority() -> None:
    with suppress(psutil.Error):
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if sys.platform == "win32" else _NICENESS)
    if sys.platform == "linux":  # which shares the processor between sessions first, and this process has its own
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(_NICENESS))


if __name__ == "__main__":
    with suppress(_Stopped):
        main(*sys.argv[1:])
    os._exit(0)  # a thread left behind by the work must not hold up the queue
