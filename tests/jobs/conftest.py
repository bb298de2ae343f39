from pathlib import Path

import pytest

from wsl_viz import jobs


@pytest.fixture(autouse=True)
def scripted_work(home, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("stand_in")))
    yield
    for job in jobs.list_jobs():
        jobs.delete(job.id)
