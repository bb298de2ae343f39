"""Starting, stopping and deleting jobs."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from pathvalidate import sanitize_filename

from wsl_viz.errors import WslVizError
from wsl_viz.jobs.store import (
    DISK_FULL,
    DISK_OK,
    KINDS,
    LOG,
    Job,
    changing,
    job_root,
    kept_models_folder,
    list_jobs,
    load_job,
    save,
    to_json,
)
from wsl_viz.storage import PACKAGE, home

_GRACE_SECONDS = 3


def submit(kind: str, title: str, params: dict[str, Any]) -> Job:
    """Queue a job, which runs in a process of its own.

    Parameters
    ----------
    kind : {"train", "evaluate", "study", "audit", "export", "bags"}
        The work to do.
    title : str
        What lists call it.
    params : dict
        What the kind's `run` reads. It must be storable as JSON.

    Returns
    -------
    Job
        As it is now: queued. `load_job` follows it.
    """
    if kind not in KINDS:
        raise WslVizError(f"{kind!r} is not a kind of job; the kinds are {', '.join(KINDS)}.")
    job = Job(
        id=f"{time.strftime('%Y%m%d-%H%M%S')}-{kind}-{secrets.token_hex(3)}",
        kind=kind,
        title=title,
        params=json.loads(to_json(params)),
        directory=str(Path.cwd()),
        created=time.time(),
    )
    try:
        with changing():
            return _launch(job)
    except OSError as error:
        shutil.rmtree(job_root(job.id), ignore_errors=True)
        raise WslVizError(f"{job_root(job.id).parent}: cannot start a job ({error.strerror or error}).") from error


def submit_once(kind: str, title: str, params: dict[str, Any], prepare: Callable[[], dict[str, Any]] = dict) -> Job:
    """The queued or running job that has these `params`, or else a new one, with those that `prepare` adds."""
    asked = json.loads(to_json(params))
    with changing():
        for job in list_jobs([kind]):
            if job.active and job.title == title and asked.items() <= job.params.items():
                return job
        return submit(kind, title, params | prepare())


def resume(job_id: str) -> Job:
    """Put a failed or cancelled job at the end of the queue. Its work starts again in the same folder.

    Parameters
    ----------
    job_id : str
        The job's `id`.

    Returns
    -------
    Job
        As it is now: queued.
    """
    with changing():
        job = load_job(job_id)
        if not job.resumable:
            raise WslVizError(f"{job.title} cannot be resumed: {job.error or f'it is {job.status}.'}")
        return _launch(job)


def cancel(job_id: str) -> Job:
    """Stop a job, keeping its checkpoints. A job that has ended stays as it is.

    Parameters
    ----------
    job_id : str
        The job's `id`.

    Returns
    -------
    Job
        As it is once it has stopped.
    """
    with changing():
        job = load_job(job_id)
        if job.active:
            _stop(job)
            job = load_job(job_id)
            if job.status != "done":
                job.status, job.error, job.seconds_left = "cancelled", None, None
                save(job)
        return job


def delete(job_id: str) -> None:
    """Stop a job and remove its folder. A model that it trained is kept.

    Parameters
    ----------
    job_id : str
        The job's `id`.
    """
    with changing():
        _stop(job := load_job(job_id))
        if job.kind == "bags":  # the other kinds store their models outside the job
            _keep_models(job)
        shutil.rmtree(job_root(job_id))


def _keep_models(job: Job) -> None:
    kept = kept_models_folder() / sanitize_filename(f"{job.id} {job.title}", "_", max_len=120)
    for model in list(job.folder.glob("model-*.safetensors")):
        kept.mkdir(parents=True, exist_ok=True)
        shutil.move(model, kept / model.name)


def _launch(job: Job) -> Job:
    root = job_root(job.id)
    job.folder.mkdir(parents=True, exist_ok=True)
    (root / DISK_OK).touch()
    (root / DISK_FULL).unlink(missing_ok=True)
    job.status, job.error, job.seconds_left, job.stage, job.done, job.total = "queued", None, None, "", 0, 0
    job.ticket = 1 + max((other.ticket for other in list_jobs()), default=0)
    job.token = secrets.token_hex(16)
    with (root / LOG).open("a", encoding="utf-8") as log:
        print(time.strftime("%H:%M:%S"), "Queued", file=log, flush=True)
        process = subprocess.Popen(
            [sys.executable, "-u", "-X", "utf8", "-X", "faulthandler", "-m", "wsl_viz.jobs.worker", job.id, job.token],
            cwd=PACKAGE.parent,
            env=os.environ | {"WSL_VIZ_HOME": str(home())},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            creationflags=_windows_flags(),
        )
    threading.Thread(target=process.wait, daemon=True).start()  # so that it leaves no zombie
    job.pid = process.pid
    _wait_until(lambda: bool(job.process()) or process.returncode is not None)  # its command line shows a moment late
    save(job)  # the worker waits for the lock that the caller holds, and leaves if its token was not saved
    return job


def _windows_flags() -> int:
    if sys.platform == "win32":
        return subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    return 0


def _stop(job: Job) -> None:
    """Ask the process to tidy up and leave, then kill whatever is left of it and its children."""
    if not (process := job.process()):
        return
    family = [process]
    with suppress(psutil.NoSuchProcess):
        family += process.children(recursive=True)
        process.terminate()
    _wait_until(lambda: not job.process())
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.kill()  # psutil checks that the pid has not been reused
    _wait_until(lambda: not any(map(_lives, family)))  # Windows deletes no folder in which one has a file open


def _lives(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _GRACE_SECONDS
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
