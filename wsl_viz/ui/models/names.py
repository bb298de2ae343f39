"""Whether a new model may take a name."""

from wsl_viz.errors import WslVizError
from wsl_viz.jobs import list_jobs


def check_not_promised(name: str) -> None:
    """A queued or running job would otherwise find its name taken when its work is done."""
    for job in list_jobs(["train"]):
        if job.active and job.params["name"].casefold() == name.casefold():
            raise WslVizError(f"A model called {job.params['name']!r} is already being trained: choose another name.")
