"""Which names a new model may take."""

import re
from itertools import count

from wsl_viz.errors import WslVizError
from wsl_viz.jobs import list_jobs
from wsl_viz.models.catalog import list_models


def check_not_promised(name: str) -> None:
    """A queued or running job would otherwise find its name taken when its work is done."""
    if name.casefold() in _promised():
        raise WslVizError(f"A model called {name!r} is already being trained: choose another name.")


def free_name(wish: str) -> str:
    """A valid name like `wish` that no model has, or is about to have."""
    stem = re.sub(r"[^\w -]+", "-", wish)[:60].strip("- ") or "model"
    taken = _promised() | {entry.name.casefold() for entry in list_models()}
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name.casefold() not in taken)


def _promised() -> set[str]:
    return {job.params["name"].casefold() for job in list_jobs(["train"]) if job.active}
