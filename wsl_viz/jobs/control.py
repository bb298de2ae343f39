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
from typing import IO, Any

import psutil
from pathvalidate import sanitize_filename

from wsl_viz.errors import WslVizError
from wsl_viz.jobs.store import (
    DISK_FULL,
    DISK_OK,
    KINDS,
    LOG,
    RESULT,
    Job,
    control_lock,
    job_root,
    kept_models_folder,
    list_jobs,
    load_job,
    save,
    to_json,
    write_json,
)
from wsl_viz.storage import PACKAGE, home

_GRACE_SECONDS = 3
_SPARE_SECONDS = 900  # that an unused worker holds its memory for

_spares: dict[tuple[Path, str], tuple[str, Any]] = {}  # the token and the process, by home and kind of job


def submit(kind: str, title: str, params: dict[str, Any]) -> Job:
    """Queue a job, which runs in a process of its own.

    Parameters
    ----------
    kind : {"train", "evaluate", "study", "audit", "export", "bags"}
        The work to do.
    title : str
        The name to show in lists of jobs.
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
        with control_lock():
            return _launch(job)
    except OSError as error:
        shutil.rmtree(job_root(job.id), ignore_errors=True)
        raise WslVizError(f"{job_root(job.id).parent}: cannot start a job ({error.strerror or error}).") from error


def submit_once(kind: str, title: str, params: dict[str, Any], prepare: Callable[[], dict[str, Any]] = dict) -> Job:
    """The queued or running job that has these `params`, or else a new one, with those that `prepare` adds."""
    asked = json.loads(to_json(params))
    with control_lock():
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
    with control_lock():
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
    with control_lock():
        job = load_job(job_id)
        if job.active:
            _stop(job)
            job = load_job(job_id)
            if job.status != "done":
                job.status, job.error, job.seconds_left = "cancelled", None, None
                save(job)
        return job


def finish(job: Job, result: dict[str, Any]) -> None:
    """Record a stopped job as done, once its work so far has been kept."""
    with control_lock():
        write_json(job_root(job.id) / RESULT, result)
        save(job.model_copy(update={"status": "done", "error": None}))


def delete(job_id: str) -> None:
    """Stop a job and remove its folder. A model that it trained is kept.

    Parameters
    ----------
    job_id : str
        The job's `id`.
    """
    with control_lock():
        _stop(job := load_job(job_id))
        if job.kind == "bags":  # the other kinds store their models outside the job
            _keep_models(job)
        shutil.rmtree(job_root(job_id))


def prestart(kind: str) -> None:
    """Start a worker that imports this kind's libraries now, so that the next such job begins at once."""
    with control_lock():
        if not (spare := _take_spare(kind)):
            spare = _spawn(subprocess.DEVNULL, kind)
            timer = threading.Timer(_SPARE_SECONDS, _dismiss, [spare[1]])
            timer.daemon = True
            timer.start()
        _spares[home(), kind] = spare


def _dismiss(spare: Any) -> None:
    with control_lock():
        spare.stdin.close()  # with no job to read, it leaves


def _take_spare(kind: str) -> tuple[str, Any] | None:
    spare = _spares.pop((home(), kind), None)
    return spare if spare and spare[1].returncode is None and not spare[1].stdin.closed else None


def _spawn(output: IO[str] | int, *preload: str) -> tuple[str, Any]:
    """A worker's token and its process, which waits for a job's id on its standard input."""
    token = secrets.token_hex(16)
    process = subprocess.Popen(
        [sys.executable, "-u", "-X", "utf8", "-X", "faulthandler", "-m", "wsl_viz.jobs.worker", token, *preload],
        cwd=PACKAGE.parent,
        env=os.environ | {"WSL_VIZ_HOME": str(home())},
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        start_new_session=True,
        creationflags=_windows_flags(),
    )
    threading.Thread(target=process.wait, daemon=True).start()  # so that it leaves no zombie
    return token, process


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
    with (root / LOG).open("a", encoding="utf-8") as log:
        print(time.strftime("%H:%M:%S"), "Queued", file=log, flush=True)
        job.token, process = _take_spare(job.kind) or _spawn(log)
    with suppress(BrokenPipeError), process.stdin as pipe:  # a worker that has died shows as a failed job
        pipe.write(job.id.encode())
    job.pid = process.pid
    _wait_until(lambda: bool(job.process()) or process.returncode is not None)  # its command line shows a moment late
    save(job)  # the worker waits for the lock that the caller holds, and leaves if its token was not saved
    return job


def _windows_flags() -> int:
    if sys.platform == "win32":
        return subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    return 0


def _stop(job: Job) -> None:
    """Terminate the process, and after a grace period kill it and its children."""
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
