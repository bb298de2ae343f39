"""A job's state on disk. docs/jobs.md gives the format."""

import json
import os
import re
import time
from collections.abc import Collection
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

import psutil
from filelock import BaseFileLock, FileLock
from pydantic import BaseModel, Field, ValidationError

from wsl_viz.errors import WslVizError
from wsl_viz.jobs.causes import cause_of_death, out_of_disk
from wsl_viz.storage import home, write_file

FORMAT = 1
# Each module has `run(params: dict, folder: Path, progress: Progress) -> dict`.
KINDS = {
    "train": "wsl_viz.training.job",
    "evaluate": "wsl_viz.evaluation.job",
    "study": "wsl_viz.evaluation.study_job",
    "audit": "wsl_viz.audits.job",
    "export": "wsl_viz.exports.label_job",
    "bags": "wsl_viz.bags.job",
}
STATE, RESULT, LOG = "job.json", "result.json", "log.txt"
# A full disk still allows a rename, so a job that cannot write its state renames the first of these to the second.
DISK_OK, DISK_FULL = "disk-ok", "disk-full"

_ID = re.compile(r"\d{8}-\d{6}-(?P<kind>[a-z]+)-[0-9a-f]{6}")
_LOG_TAIL_BYTES = 50_000

Status = Literal["queued", "running", "done", "failed", "cancelled"]


class Job(BaseModel):
    """A job as it was when it was loaded.

    Attributes
    ----------
    format : int
        The version of job.json.
    id : str
        The name of its folder.
    kind, title, params
        What `submit` was given.
    directory : str
        Where relative paths in `params` start.
    created : float
        When it was submitted, as a Unix time.
    ticket : int
        Its place in the queue.
    pid, token
        Its process, and a word on that one's command line which tells it from another with the same pid.
    status : {"queued", "running", "done", "failed", "cancelled"}
        How far it is.
    stage, done, total
        The step that it is at, and how many of that step's units are finished.
    seconds_left : float or None
        An estimate for the step.
    records : list of dict
        The points of its curves, such as an epoch's loss.
    warnings : list of str
        What was left out or looks wrong.
    error : str or None
        Why it failed.
    """

    format: int = FORMAT
    id: str
    kind: str
    title: str
    params: dict[str, Any] = Field(default_factory=dict)
    directory: str = "."
    created: float = 0
    ticket: int = 0
    pid: int = 0
    token: str = ""
    status: Status = "queued"
    stage: str = ""
    done: int = 0
    total: int = 0
    seconds_left: float | None = None
    records: list[dict[str, Any]] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    error: str | None = None

    @property
    def folder(self) -> Path:
        """Where the work keeps its checkpoints and outputs."""
        return job_root(self.id) / "work"

    @property
    def active(self) -> bool:
        """Whether it is queued or running."""
        return self.status in ("queued", "running")

    @property
    def resumable(self) -> bool:
        """Whether `resume` would take it."""
        return self.status in ("failed", "cancelled") and bool(self.token)

    @cached_property
    def result(self) -> dict[str, Any] | None:
        """What the work returned, once it is done."""
        if self.status != "done":
            return None
        try:
            return dict(json.loads((job_root(self.id) / RESULT).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise WslVizError(f"{job_root(self.id) / RESULT}: the job's result is lost or damaged.") from error

    @property
    def log(self) -> str:
        """The end of what the job's process printed."""
        with suppress(OSError), (job_root(self.id) / LOG).open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
            return file.read().decode(errors="replace")
        return ""

    def process(self) -> psutil.Process | None:
        """Find the job's process. Another process with the same pid lacks the token on its command line.

        Returns
        -------
        psutil.Process or None
            None once it has ended.
        """
        with suppress(psutil.Error, ValueError, OverflowError):
            if self.token and self.token in (process := psutil.Process(self.pid)).cmdline():
                return process
        return None


def jobs_folder() -> Path:
    return home() / "jobs"


def kept_models_folder() -> Path:
    """The bag models of deleted jobs, in a folder for each job."""
    return home() / "bag-models"


def job_root(job_id: str) -> Path:
    if not _ID.fullmatch(job_id):
        raise WslVizError(f"{job_id!r} is not a job's id.")
    return jobs_folder() / job_id


def control_lock() -> BaseFileLock:
    """The lock held while a job is started, stopped or deleted. One thread may take it repeatedly."""
    return _lock(jobs_folder() / "control.lock")


def load_job(job_id: str) -> Job:
    """Read a job's state.

    Parameters
    ----------
    job_id : str
        The job's `id`.

    Returns
    -------
    Job
        One whose process was killed, or whose state is damaged, comes back as failed, with the cause.
    """
    job = _read(job_id)
    if job.active and not job.process():
        with suppress(OSError), control_lock():  # it may have just finished, or be in the middle of a cancel
            job = _read(job_id)
        if job.active and not job.process():
            job.status, job.seconds_left = "failed", None
            is_full = (job_root(job_id) / DISK_FULL).exists()
            job.error = out_of_disk(jobs_folder()) if is_full else cause_of_death(job.log)
    return job


def list_jobs(kinds: Collection[str] | None = None) -> list[Job]:
    """Read the state of every job under WSL_VIZ_HOME.

    Parameters
    ----------
    kinds : list of str, optional
        Only jobs of these kinds. By default, all.

    Returns
    -------
    list of Job
        Newest first.
    """
    jobs = []
    for state in jobs_folder().glob(f"*/{STATE}"):
        if (match := _ID.fullmatch(state.parent.name)) and (kinds is None or match["kind"] in kinds):
            with suppress(WslVizError):  # deleted since the listing
                jobs.append(load_job(state.parent.name))
    return sorted(jobs, key=lambda job: job.created, reverse=True)


def save(job: Job) -> None:
    write_json(job_root(job.id) / STATE, dict(job))


def write_json(path: Path, value: dict[str, Any]) -> None:
    text = to_json(value)
    for pause in (0.02, 0.1, 0.5, 2, 0):
        try:
            write_file(path, text.encode())
            return
        except PermissionError:  # Windows refuses to replace a file while the app is reading it
            if not pause:
                raise
            time.sleep(pause)


def to_json(value: dict[str, Any]) -> str:
    """JSON in which paths are text, and arrays and NumPy's numbers are lists and plain numbers."""

    def convert(item: Any) -> Any:
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        if hasattr(item, "tolist"):
            return item.tolist()
        raise TypeError(f"a {type(item).__name__} cannot be stored as JSON")

    return json.dumps(value, default=convert)


@cache
def _lock(path: Path) -> BaseFileLock:
    return FileLock(path)


def _read(job_id: str) -> Job:
    path = job_root(job_id) / STATE
    try:
        try:
            data = path.read_bytes()
        except PermissionError:  # Windows, at the instant of a replace
            time.sleep(0.05)
            data = path.read_bytes()
        state = dict(json.loads(data))
        if state["format"] == FORMAT:
            return Job.model_validate(state | {"id": job_id})  # the folder's name is the one to trust
        fault = f"is in format {state['format']!r}, and this version reads format {FORMAT}"
    except FileNotFoundError as error:
        raise WslVizError(f"There is no job {job_id}.") from error
    except (OSError, ValueError, TypeError, KeyError, ValidationError):
        fault = "is damaged"
    kind = job_id.split("-")[2]
    return Job(id=job_id, kind=kind, title=job_id, status="failed", error=f"{path} {fault}; delete this job.")
