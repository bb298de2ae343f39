import shutil

import pytest
from streamlit.testing.v1 import AppTest

from tests.training.tiny import FORMATS
from wsl_viz.models.catalog import delete_model
from wsl_viz.ui.explore import session, viewer
from wsl_viz.ui.explore.session import ExploreState


def explore():
    import streamlit as st

    from wsl_viz.ui.explore.session import explore_state
    from wsl_viz.ui.explore.viewer import viewer_data

    st.text(viewer_data(explore_state())["scene"]["model"])


@pytest.mark.parametrize(("module", "step"), [(session, "load_model"), (viewer, "_modalities")])
def test_a_model_that_is_deleted_in_the_middle_of_a_run_is_let_go(home, monkeypatch, module, step):
    for name in ("doomed", "spare"):
        shutil.copytree(FORMATS / "model-1", home / "models" / name)
    monkeypatch.setattr(session, "EXAMPLES", {})
    monkeypatch.setattr(session, "DEFAULT_MODEL", "spare")

    def deleting(*arguments):
        monkeypatch.setattr(module, step, original)
        delete_model("doomed")
        raise FileNotFoundError(home / "models" / "doomed")

    original = getattr(module, step)
    monkeypatch.setattr(module, step, deleting)
    app = AppTest.from_function(explore, default_timeout=120)
    app.session_state["explore-state"] = ExploreState(model="doomed", chosen_model="doomed")
    app.run()
    assert [text.value for text in app.text] == ["spare"]
    assert "“doomed” was renamed or deleted" in app.session_state["explore-state"].notices[0]
