"""Queueing a training job, once."""

import json
from typing import Any

from wsl_viz.data.dataset import Dataset
from wsl_viz.jobs import list_jobs
from wsl_viz.models.catalog import check_new_name
from wsl_viz.ui.jobs_panel import start_job
from wsl_viz.ui.models.names import check_not_promised, free_name


def queue_training(data: dict[str, Any], dataset: Dataset, options: dict[str, Any], name: str = "") -> str:
    """Returns the name of the model to come, which is made from the data's if none is given."""
    work = json.loads(json.dumps(data | {"options": options}))  # as a job stores it
    for job in list_jobs(["train"]):
        # The second click of a double click would be given the next free name, and so pass for other work.
        if job.active and job.params == work | {"name": name or job.params["name"]}:
            return job.params["name"]
    name = name or free_name(dataset.name)
    check_new_name(name)
    check_not_promised(name)
    start_job("train", name, work | {"name": name})
    return name
