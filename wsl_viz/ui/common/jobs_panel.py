"""The queue of jobs, and one job's progress, warnings, log and controls."""

import json
import time
from collections.abc import Callable, Sequence
from typing import Any, Literal

import streamlit as st

from wsl_viz import jobs
from wsl_viz.data.dataset import Dataset
from wsl_viz.jobs import Job
from wsl_viz.jobs.control import submit_once
from wsl_viz.models.catalog import check_new_name, free_name
from wsl_viz.ui.common.access import require_owner
from wsl_viz.ui.common.page import plain, showing_errors
from wsl_viz.ui.common.widgets import show_warnings

_REFRESH_SECONDS = 1.0  # each refresh takes processor time from the job
_WARNINGS_SHOWN = 3
_KEPT = {"train": "A finished model is kept.", "bags": "Its finished models are kept, under Apply a model."}
_BADGES: dict[str, tuple[Literal["gray", "blue", "green", "red", "orange"], str]] = {
    "queued": ("gray", "schedule"),
    "running": ("blue", "play_arrow"),
    "done": ("green", "check"),
    "failed": ("red", "error"),
    "cancelled": ("orange", "stop"),
}


def start_job(kind: str, title: str, params: dict[str, Any], prepare: Callable[[], dict[str, Any]] = dict) -> Job:
    """A second click gives the first one's job. `prepare` runs only for a new job, and adds to its `params`."""
    require_owner()
    return submit_once(kind, title, params, prepare)


def find_job(job_id: str | None) -> Job | None:
    """None if another tab has deleted it."""
    return next((job for job in jobs.list_jobs() if job.id == job_id), None) if job_id else None


@st.fragment(run_every=_REFRESH_SECONDS)
def follow_job(job_id: str) -> None:
    """One line of progress, with Cancel. The page runs again when the job ends."""
    if not (job := find_job(job_id)) or not job.active:
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center"):
        _progress(job, f"{job.title}: ")
        if st.button("Cancel", icon=":material/stop:"):
            jobs.cancel(job.id)


def jobs_panel(
    kinds: Sequence[str],
    details: Callable[[Job], None] | None = None,
    warnings_shown: int = _WARNINGS_SHOWN,
    when_empty: Callable[[], None] | None = None,
) -> None:
    """Show the jobs of these kinds. `details` draws what is particular to the chosen one.

    The panel refreshes itself while one of them is queued or running, and reruns the page when one ends.
    """
    with showing_errors():
        require_owner()
        if not (listed := jobs.list_jobs(kinds)) and when_empty:
            when_empty()
        active = _active_ids(listed)
        st.fragment(_panel, run_every=_REFRESH_SECONDS if active else None)(kinds, details, warnings_shown, active)


def _active_ids(listed: list[Job]) -> set[str]:
    return {job.id for job in listed if job.active}


def _panel(
    kinds: Sequence[str], details: Callable[[Job], None] | None, warnings_shown: int, was_active: set[str]
) -> None:
    with showing_errors():
        require_owner()
        listed = jobs.list_jobs(kinds)
        if _active_ids(listed) != was_active:
            st.rerun()  # only a run of the whole page starts or stops the timer
        if not listed:
            return
        key = f"jobs-{'-'.join(kinds)}"
        with st.container(border=True):
            with st.container(horizontal=True, vertical_alignment="center"):
                job = _choose(listed, key)
                colour, icon = _BADGES[job.status]
                st.badge(job.status.capitalize(), icon=f":material/{icon}:", color=colour)
                action = _controls(job, key)
            with st.container():  # one slot, so that what follows keeps its place as notes come and go
                if action:
                    _act(action, job)
                _state(job)
                show_warnings(job.warnings, warnings_shown)
            with st.container(), showing_errors():
                if details:
                    details(job)
            log = st.expander("Log", key=f"{key}-log", type="compact", on_change="rerun")
            if log.open:  # a code block makes the browser load 1.5 MB of syntax highlighting
                log.code("\n".join(job.log.splitlines()[-200:]), language=None, wrap_lines=True, height=220)


def _choose(listed: list[Job], key: str) -> Job:
    by_id = {job.id: job for job in listed}
    # A new list gets a new widget, which opens on the newest job. Setting the old one's value would race the timer.
    key = f"{key}-{listed[0].id}-{len(listed)}"
    labels = {
        job.id: f"{len(listed) - index}. {job.title} · {time.strftime('%d %b %H:%M', time.localtime(job.created))}"
        for index, job in enumerate(listed)
    }
    chosen = st.selectbox(
        "Job", labels, format_func=labels.__getitem__, key=key, label_visibility="collapsed", persist_state="session"
    )
    return by_id.get(chosen, listed[0])


def _controls(job: Job, key: str) -> Callable[[str], object] | None:
    """The buttons that suit the job, and the action of the one that was pressed."""
    if job.active:
        return jobs.cancel if st.button("Cancel", icon=":material/stop:", key=f"{key}-cancel") else None
    resumed = job.resumable and st.button("Resume", icon=":material/play_arrow:", type="primary", key=f"{key}-resume")
    with st.popover("Delete", icon=":material/delete:", key=f"{key}-confirm-{job.id}"):
        st.caption(f"This removes the job's checkpoints, results and log. {_KEPT.get(job.kind, '')}")
        deleted = st.button("Delete this job", type="primary", key=f"{key}-delete")
    return jobs.delete if deleted else jobs.resume if resumed else None


def _act(action: Callable[[str], object], job: Job) -> None:
    with showing_errors():
        action(job.id)
        st.rerun()


def _state(job: Job) -> None:
    if job.status == "running" or (job.resumable and job.total):
        _progress(job)
    queue = sorted((other for other in jobs.list_jobs() if other.active), key=lambda other: other.ticket)
    if job.active and len(queue) > 1:  # beside a finished job, nothing would refresh it
        st.caption("Queue: " + " → ".join(f"{plain(other.title)} ({other.status})" for other in queue))
    elif job.status == "queued":
        st.progress(0.0, "Starting")
    if job.error:
        st.error(plain(job.error), icon=":material/error:")


def _progress(job: Job, prefix: str = "") -> None:
    counted = f" · {job.done:,} of {job.total:,}" if job.total else ""
    left = f" · {_duration(job.seconds_left)} left" if job.seconds_left else ""
    share = min(max(job.done / job.total, 0.0), 1.0) if job.total else 0.0
    st.progress(share, plain(prefix + (job.stage or "Starting")) + counted + left)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5_400 else f"{seconds / 3_600:.1f} h"


def queue_training(data: dict[str, Any], dataset: Dataset, options: dict[str, Any], name: str = "") -> str:
    """Returns the name of the model to come, which is made from the data's if none is given."""
    work = json.loads(json.dumps(data | {"options": options}))  # as a job stores it
    for job in jobs.list_jobs(["train"]):
        # The second click of a double click would be given the next free name, and so pass for other work.
        if job.active and job.params == work | {"name": name or job.params["name"]}:
            return job.params["name"]
    name = name or free_name(dataset.name)
    check_new_name(name)
    start_job("train", name, work | {"name": name})
    return name
