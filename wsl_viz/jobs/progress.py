"""Progress that is written to a job's state file."""

import json
import threading
import time
from typing import Any

from wsl_viz.jobs.store import Job, save, to_json
from wsl_viz.progress import Progress

_SAVE_SECONDS = 0.25
_MAX_WARNINGS = 200


def log(message: str) -> None:
    print(time.strftime("%H:%M:%S"), message)


class JobProgress(Progress):
    def __init__(self, job: Job) -> None:
        self.job = job
        self._inherited = list(job.records)  # from before a resume
        self._stage_start = time.monotonic(), 0
        self._saved = 0.0
        self._lock = threading.Lock()

    def step(self, stage: str, done: int, total: int) -> None:
        job, now = self.job, time.monotonic()
        with self._lock:
            is_new = stage != job.stage or done < job.done
            if is_new:
                self._stage_start = now, done
                log(stage)
            started, done_then = self._stage_start
            job.stage, job.done, job.total = stage, int(done), int(total)
            job.seconds_left = (now - started) / (done - done_then) * max(0, total - done) if done > done_then else None
            if is_new or done >= total or now - self._saved > _SAVE_SECONDS:
                self._saved = now
                save(job)

    def record(self, **values: Any) -> None:
        values = json.loads(to_json(values))
        with self._lock:
            repeated = next((old for old in self._inherited if _same_point(old, values)), None)
            if repeated is None:
                self.job.records.append(values)
            else:
                self._inherited.remove(repeated)
                self.job.records[self.job.records.index(repeated)] = values
            numbers = {name: value for name, value in values.items() if isinstance(value, int | float)}
            log(", ".join(f"{name} {value:.5g}" for name, value in numbers.items()))
            save(self.job)

    def warn(self, message: str) -> None:
        with self._lock:
            log(f"Warning: {message}")
            if message not in self.job.warnings and len(self.job.warnings) < _MAX_WARNINGS:
                self.job.warnings.append(message)
                save(self.job)


def _same_point(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Whether two records are of one epoch of one curve. Text and integers, such as a size, tell curves apart."""
    if "epoch" not in new:
        return old == new
    names = [name for name in new if name == "epoch" or all(isinstance(one.get(name), str | int) for one in (old, new))]
    return all(old.get(name) == new[name] for name in names)
