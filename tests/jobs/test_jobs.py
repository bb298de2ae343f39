import errno
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from wsl_viz import jobs
from wsl_viz.errors import WslVizError
from wsl_viz.jobs import causes, control, store
from wsl_viz.jobs.progress import JobProgress

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX resource limits and signals")
SAVED_ID = "20260101-120000-bags-0a1b2c"


def until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.03)


def ended(job):
    until(lambda: not jobs.load_job(job.id).active)
    return jobs.load_job(job.id)


def held(tmp_path, **params):
    """A running job that waits in its second epoch until tmp_path/"gate" exists."""
    job = jobs.submit("bags", "Held", {"gate": tmp_path / "gate"} | params)
    until(lambda: (job.folder / "waiting").exists() and (job.folder / "waiting").read_text())
    return jobs.load_job(job.id)


def saved_job(home, job_id=SAVED_ID, **changes):
    folder = shutil.copytree(Path(__file__).with_name("format-1"), home / "jobs" / job_id)
    (folder / "job.json").write_text(json.dumps(json.loads((folder / "job.json").read_text()) | changes))
    return folder


def test_a_job_outlives_the_process_that_submitted_it(tmp_path):
    script = "from wsl_viz import jobs; jobs.submit('bags', 'Orphan', {'gate': 'gate'})"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    (job,) = jobs.list_jobs()
    assert job.active
    assert job.result is None
    (tmp_path / "gate").touch()
    job = ended(job)
    assert (job.status, job.error, job.stage, job.done, job.total) == ("done", None, "Training", 3, 3)
    assert job.result["directory"] == str(tmp_path)
    assert job.result["niceness"] >= 5
    assert job.warnings == ["An image was skipped."]
    assert "epoch 3, size 448, loss 0.5" in job.log


def test_jobs_run_one_at_a_time_in_order_and_a_cancelled_one_gives_way(tmp_path):
    journal = tmp_path / "journal"
    first = held(tmp_path, journal=journal, name="a")
    waiting = [jobs.submit("bags", name, {"journal": journal, "name": name}) for name in "bcd"]
    assert jobs.cancel(waiting[1].id).status == "cancelled"
    assert [job.status for job in jobs.list_jobs()] == ["queued", "cancelled", "queued", "running"]
    jobs.resume(waiting[1].id)
    (tmp_path / "gate").touch()
    assert [ended(job).status for job in [first, *waiting]] == ["done"] * 4
    assert journal.read_text() == "abdc"
    assert jobs.list_jobs(["train"]) == []


def test_a_job_takes_the_worker_that_was_started_ahead_unless_that_has_left(monkeypatch):
    control.prestart("bags")
    control.prestart("bags")
    ((_, spare),) = control._spares.values()
    job = ended(jobs.submit("bags", "Warm", {}))
    assert (job.status, job.pid) == ("done", spare.pid) and "epoch 3" in job.log

    monkeypatch.setattr(control, "_SPARE_SECONDS", 0)
    control.prestart("bags")
    ((_, spare),) = control._spares.values()
    until(lambda: spare.returncode == 0)
    assert ended(jobs.submit("bags", "Cold", {})).status == "done"


def test_a_killed_job_fails_and_resumes_from_its_checkpoint(tmp_path):
    job = held(tmp_path)
    job.process().kill()
    assert (ended(job).status, ended(job).error) == ("failed", causes.KILLED)
    job = ended(jobs.resume(job.id))
    assert (job.status, job.error, job.result["started_at"]) == ("done", None, 1)
    points = [(record["epoch"], record["size"], record["loss"]) for record in job.records]
    assert points == [(epoch, size, 0.5 if epoch == 1 else 1.5) for epoch in (1, 2, 3) for size in (224, 448)]
    assert job.warnings == ["An image was skipped."]
    with pytest.raises(WslVizError, match="it is done"):
        jobs.resume(job.id)
    assert jobs.cancel(job.id).status == "done"


def test_cancel_ends_the_children_too_and_delete_leaves_nothing(tmp_path):
    job = held(tmp_path, child=True)
    child = psutil.Process(int((job.folder / "waiting").read_text()))
    assert jobs.cancel(job.id).status == "cancelled"
    assert job.process() is None
    assert child.pid in [one.pid for one in psutil.wait_procs([child], 0.5)[0]] or child.status() == "zombie"
    assert (job.folder / "epoch").read_text() == "1"
    jobs.delete(job.id)
    assert not job.folder.parent.exists()
    with pytest.raises(WslVizError, match="There is no job"):
        jobs.load_job(job.id)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("refusal", "labels.csv: the table is empty."),
        ("bug", "ZeroDivisionError: division by zero"),
        ("memory", causes.OUT_OF_MEMORY),
        pytest.param("crash", "The job crashed: Aborted", marks=posix_only),
    ],
)
def test_a_failure_names_its_cause(fault, cause):
    job = ended(jobs.submit("bags", "Doomed", {"fault": fault}))
    assert job.status == "failed"
    assert job.error.startswith(cause)


@posix_only
def test_a_job_that_cannot_write_even_its_state_blames_the_disk_and_resumes():
    job = ended(jobs.submit("bags", "Full", {"fault": "disk"}))
    assert (job.status, job.error) == ("failed", causes.out_of_disk(job.folder.parents[1]))
    assert json.loads((job.folder.parent / "job.json").read_text())["status"] == "running"
    (job.folder / "epoch").write_text("1")
    assert ended(jobs.resume(job.id)).status == "done"


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 9 bytes"), "out of memory"),
        (RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB"), "out of memory"),
        (OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), "out of disk"),
        (Exception("Error while serializing: I/O error: No space left on device (os error 28)"), "out of disk"),
        (WslVizError("out of memory.jpg: not an image."), "out of memory.jpg: not an image."),
        (PermissionError(errno.EACCES, "Permission denied", "a.jpg"), "a.jpg: Permission denied."),
    ],
)
def test_libraries_report_memory_and_disk_in_their_own_words(error, cause, tmp_path):
    assert cause in causes.cause_of(error, tmp_path)


def test_a_stranger_with_the_jobs_pid_is_neither_trusted_nor_killed(home):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        saved_job(home, status="running", pid=stranger.pid)
        assert jobs.cancel(SAVED_ID).error == causes.KILLED
        jobs.delete(SAVED_ID)
        stranger.communicate(b"\n")
    assert stranger.returncode == 0


def test_a_saved_job_of_format_1_loads(home):
    saved_job(home)
    job = jobs.load_job(SAVED_ID)
    assert (job.kind, job.title, job.status, job.params) == ("bags", "SyMIL on musk1", "done", {"folds": 2})
    assert (job.records, job.result) == ([{"epoch": 1, "loss": 0.5}], {"accuracy": 87.5})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "damaged"),
        ('{"format": 1, "kind": "ba', "damaged"),
        ("[1]", "damaged"),
        ('{"format": 1, "status": 7}', "damaged"),
        ('{"format": 2}', "format 2"),
    ],
)
def test_a_corrupt_job_shows_as_failed_beside_the_others(home, text, cause):
    saved_job(home)
    (saved_job(home, "20260102-120000-train-ffffff") / "job.json").write_text(text)
    good, bad = jobs.list_jobs()
    assert (good.status, bad.status, bad.kind) == ("done", "failed", "train")
    assert cause in bad.error
    with pytest.raises(WslVizError, match=cause):
        jobs.resume(bad.id)


@pytest.mark.parametrize("job_id", ["", "..", "../models", f"{SAVED_ID}/..", f"{SAVED_ID}\n", f"..\\{SAVED_ID}"])
@pytest.mark.parametrize("action", [jobs.load_job, jobs.cancel, jobs.resume, jobs.delete])
def test_an_id_cannot_become_a_path(action, job_id):
    with pytest.raises(WslVizError, match="not a job's id"):
        action(job_id)


def test_an_unknown_kind_is_refused():
    with pytest.raises(WslVizError, match="the kinds are train"):
        jobs.submit("os", "Anything", {})


def test_time_left_follows_the_pace_of_the_stage(home, monkeypatch):
    saved_job(home)
    progress = JobProgress(jobs.load_job(SAVED_ID))
    estimates = []
    for now, stage, done in [(0, "Reading", 10), (4, "Reading", 30), (50, "Training", 0), (51, "Training", 50)]:
        monkeypatch.setattr("wsl_viz.jobs.progress.time.monotonic", lambda now=now: now)
        progress.step(stage, done, 100)
        estimates.append(store.load_job(SAVED_ID).seconds_left)
    assert estimates == [None, pytest.approx(14), None, pytest.approx(1)]


def test_jobs_and_data_import_neither_torch_nor_streamlit():
    modules = "wsl_viz.jobs.worker, wsl_viz.data.reading, wsl_viz.data.splits"
    script = f"import sys, {modules}; print({{'torch', 'streamlit'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
