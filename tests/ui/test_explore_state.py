import json
import shutil

from streamlit.testing.v1 import AppTest

import wsl_viz
from tests.training.tiny import FORMATS
from tools.build_badges import badges_of
from wsl_viz.examples import BADGES, EXAMPLES, example_photo
from wsl_viz.models.catalog import list_models
from wsl_viz.ui.common.executor import submit
from wsl_viz.ui.explore.session import ExploreState
from wsl_viz.viewer import payload


def explore():
    import streamlit as st

    from wsl_viz.ui.explore.session import explore_state
    from wsl_viz.ui.explore.viewer import viewer_data

    st.session_state["data"] = viewer_data(explore_state())


def test_the_stored_badges_are_those_of_the_shipped_models():
    stored = json.loads(BADGES.read_text())
    assert stored.keys() == {entry.name for entry in list_models()} and stored["voc"] == badges_of("voc")


def test_another_model_reads_the_examples_only_once_it_is_on_screen(home):
    shutil.copytree(FORMATS / "model-1", home / "models" / "mine")
    app, state = AppTest.from_function(explore, default_timeout=120), ExploreState(model="mine", chosen_model="mine")
    app.session_state["explore-state"] = state
    assert app.run().session_state["data"]["badges"] == {}
    state.seen = True
    app.run()
    for _ in EXAMPLES:
        submit(int).result()
    seen = {name: wsl_viz.explain(example_photo(name).pixels, "mine") for name in EXAMPLES}
    turned = {name for name, one in seen.items() if set(one.present) != set(one.with_settings(alpha=0).present)}
    assert turned and app.run().session_state["data"]["badges"].keys() == turned


def test_a_late_report_of_the_old_scene_does_not_choose_the_new_models_class(home, monkeypatch):
    shutil.copytree(FORMATS / "model-1", home / "models" / "mine")
    app, state = AppTest.from_function(explore, default_timeout=120), ExploreState(model="mine", chosen_model="mine")
    app.session_state["explore-state"] = state
    app.run()
    late, build = {"scene": state.scene["id"], "view": state.view.model_dump(mode="json")}, payload.scene
    monkeypatch.setattr(payload, "scene", lambda evidence: state.on_report(late) or build(evidence))
    state.choose_model("voc")
    assert not app.run().exception
    assert state.evidence.model.classes[state.view.label] == "cow"
