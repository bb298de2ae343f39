import json

import pytest
from streamlit.testing.v1 import AppTest

from tests.data.synthetic import JPEG, write
from wsl_viz.data.reading import Reading, read_dataset


def picker_page():
    import streamlit as st

    from wsl_viz.ui.common.data_picker import pick_dataset, picked_reading, preview_dataset

    st.session_state.picked = pick_dataset("data")
    st.session_state.reading = picked_reading("data")
    if st.session_state.picked:
        preview_dataset(st.session_state.picked[1])


@pytest.fixture
def app(tmp_path, monkeypatch):
    monkeypatch.setenv("WSL_VIZ_CLASSROOM", "0")
    folder = write(tmp_path / "set", "<b>/1.jpg", "dog/2.jpg", files={"dog/cut.jpg": JPEG[:-200]})
    app = AppTest.from_function(picker_page, default_timeout=120)
    app.session_state["data-origin"], app.session_state["data-path"] = "path", f'"{folder}"'
    return app


def test_a_path_is_previewed_and_read_again_on_request(app, tmp_path):
    assert app.run().session_state.picked[0] == str(tmp_path / "set")
    assert "cut" in app.warning[0].value
    assert json.loads(app.get("plotly_chart")[0].proto.spec)["data"][0]["x"] == ["&lt;b&gt;", "dog"]
    write(tmp_path / "set", "fox/3.jpg")
    assert app.run().session_state.picked[1].classes == ("<b>", "dog")
    assert app.button("data-again").click().run().session_state.picked[1].classes == ("<b>", "dog", "fox")
    app.text_input("data-path").set_value(str(tmp_path / "gone")).run()
    assert app.session_state.picked is None
    assert "no such file" in app.error[0].value


def test_a_classroom_reads_no_path(app, monkeypatch):
    monkeypatch.setenv("WSL_VIZ_CLASSROOM", "1")
    assert app.run().session_state.picked is None
    assert "classroom mode" in app.error[0].value


def test_a_refused_table_is_read_as_the_user_says(app, tmp_path):
    folder = write(tmp_path / "other", "1.jpg", "2.jpg", files={"a.csv": "file,kind,colour\n1.jpg,a,red\n2.jpg,b,tan"})
    app.run().text_input("data-path").set_value(str(folder)).run()
    assert (app.session_state.picked, "cannot tell which column" in app.error[0].value) == (None, True)
    app.text_input(f"data-label_columns-{folder}").set_value("colour").run()
    assert app.session_state.picked[1].classes == ("red", "tan")
    assert read_dataset(folder, reading=Reading(**app.session_state.reading)) == app.session_state.picked[1]
    app.text_input("data-path").set_value(str(tmp_path / "set")).run()
    assert app.session_state.reading == {}
