"""Every page and viewer, briefly, in the other engine and by keyboard."""

import shutil

import pytest

import wsl_viz
from tests.audits.planted import train, write_planted
from tests.browser.firefox import FIREFOX, firefox, until
from tests.evidence.synthetic import RED, colour_evidence, painted
from tests.video.synthetic import colour_model, film, story
from wsl_viz.lessons.course import SCREENS

pytestmark = pytest.mark.skipif(not FIREFOX, reason="Firefox is not installed")
PAINTED = "node.getContext('2d').getImageData(0, 0, node.width, node.height).data.some(Boolean)"


def by_id(name):
    return f"[data-testid={name}]"


@pytest.fixture(scope="module")
def window(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("firefox")) as opened:
        yield opened


@pytest.fixture
def tab(window):
    window.errors.clear()
    yield window
    assert not window.look(by_id("stException")) and window.errors == []


@pytest.fixture
def colours(server, monkeypatch):
    """Explore's address with a tiny model, which the shared server has only for this test."""
    monkeypatch.setenv("WSL_VIZ_HOME", str(server.home))
    model = wsl_viz.save_model(colour_model(), "colours-in-firefox")
    yield f"{server.url}/?model={model.name}"
    shutil.rmtree(model.folder)


def open_and_settle(tab, url):
    tab.open(url)
    tab.find(by_id("class-score"))
    tab.find("[data-test-script-state=notRunning]")


def assert_the_viewer_is_live(tab):
    until(lambda: tab.read(".frame canvas", PAINTED), "a painted map")
    tab.press(by_id("k-plus"), "Home")
    best = float(tab.read(by_id("class-score")))
    tab.press(by_id("k-plus"), "End")
    until(lambda: float(tab.read(by_id("class-score"))) < best, "a lower score for more regions")


def test_explore_and_a_clicked_class(tab, server):
    open_and_settle(tab, server.url)
    assert_the_viewer_is_live(tab)
    tab.press("button", words="New class")
    tab.press(by_id("clicked-photo"))
    tab.find(by_id("clicked-probability"), "%")


def test_a_video_and_the_camera(tab, colours, tmp_path):
    open_and_settle(tab, colours)
    tab.upload(film(tmp_path / "clip.mp4", story()))
    tab.find(by_id("moments-read"), "12 moments")
    tab.press(by_id("moment"), "End")
    tab.find(by_id("clock"), "0:02.8 /")
    assert_the_viewer_is_live(tab)

    open_and_settle(tab, colours)
    tab.press("button", words="Camera")
    tab.press("button", words="Watch it live")
    until(lambda: tab.read(by_id("frame-rate"), "node.dataset.frames >= 2"), "two frames")


def test_every_lesson_gives_its_answer(tab, server):
    tab.open(f"{server.url}/learn")
    for screen in SCREENS:
        tab.find(by_id("position"), f"Lesson {screen.lesson}")
        tab.press("button", words="Show me")
        until(lambda: any(map(str.isdigit, tab.read(by_id("answer")))), f"the answer of {screen.kind}")
        assert "NaN" not in tab.read(by_id("lesson"))
        tab.press("[aria-label=Next]")


def test_train_models_evaluate_and_bags(tab, server):
    tab.open(f"{server.url}/train")
    assert until(lambda: tab.read("img[alt^='A folder']", "node.naturalWidth"), "the picture of a folder") == 520
    tab.press("button", words="Shapes")
    tab.find(".js-plotly-plot", "120 to train on")
    tab.press("nav a", words="Models")
    tab.press("[role=tab]", words="Import")
    tab.find("button", "Import the model")
    tab.open(f"{server.url}/evaluate")  # a new session, with no data chosen
    tab.press("[role=tab]", words="Classes")
    tab.find(".js-plotly-plot", "Average precision")
    tab.press("nav a", words="Bags")
    tab.press("input[aria-label='Training round']", "Home")
    tab.find("p", "Round 1: objective")


def test_an_audit_is_corrected(tab, server):
    shutil.rmtree(server.home / "corrections", ignore_errors=True)
    tab.open(f"{server.url}/audit")
    before = tab.read("[data-split=test] b")
    tab.press("[data-name=spotted] .plus .mute")
    tab.find(by_id("corrections"), "1 correction")
    assert float(before.strip("%")) < 35 and float(tab.read("[data-split=test] b").strip("%")) >= 85


def test_the_exported_viewer_and_report(tab, tmp_path):
    evidence = colour_evidence(painted(160, 160, (RED, (80, 0, 160, 120))))
    (tmp_path / "viewer.html").write_text(evidence.to_html(), encoding="utf-8")
    tab.open((tmp_path / "viewer.html").as_uri())
    assert_the_viewer_is_live(tab)

    data = write_planted(tmp_path / "marks")
    wsl_viz.audit(data, train(data)).save(tmp_path)
    tab.open((tmp_path / "report.html").as_uri())
    tab.press("button[value=images]")
    tab.press(f"{by_id('tile')} .open")
    assert tab.read("dialog canvas", PAINTED)
