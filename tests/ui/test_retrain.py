from types import SimpleNamespace

import pytest

from wsl_viz import jobs
from wsl_viz.data.options import Reading
from wsl_viz.ui.common.selection import Selection
from wsl_viz.ui.improve.state import ImproveState
from wsl_viz.ui.improve.toolbar import take_retrained


@pytest.mark.parametrize(("model", "followed"), [("rough", "running"), ("other", None)])
def test_a_new_tab_follows_the_running_retrain_of_its_own_model(model, followed, monkeypatch):
    listed = [
        SimpleNamespace(id="ended", active=False, params={"retrains": "rough"}),
        SimpleNamespace(id="from Train", active=True, params={}),
        SimpleNamespace(id="running", active=True, params={"retrains": "rough"}),
    ]
    monkeypatch.setattr(jobs, "list_jobs", lambda *_: listed)
    take_retrained(state := ImproveState(Selection(model, "shapes", Reading())))
    assert state.job == followed
