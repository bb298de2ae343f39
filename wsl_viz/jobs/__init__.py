"""Long work in processes of its own, one at a time, with its state on disk."""

from wsl_viz.jobs.control import cancel, delete, resume, submit
from wsl_viz.jobs.store import Job, list_jobs, load_job

__all__ = ["Job", "cancel", "delete", "list_jobs", "load_job", "resume", "submit"]
