import base64
import csv
import re

import pytest

import wsl_viz
from tests.browser.assertions import expect
from tests.browser.camera import frames_seen, go_live, record, wait_for_frames
from tests.browser.explore_actions import (
    choose_model,
    download,
    numbers,
    open_explore,
    png,
    press,
    set_sliders,
    shown_score,
    stage_photo,
    upload,
)
from tests.browser.forms import button, run_job, use_tiny_backbone, visit
from tests.evidence.synthetic import RED
from tests.video.synthetic import RATE, colour_model, film, still, story

# Keeps each camera that is switched on.
CAMERA = """
const real = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
window.tracks = [];
navigator.mediaDevices.getUserMedia = async (wanted) => {
  const stream = await real(wanted);
  tracks.push(...stream.getTracks());
  return stream;
};
"""
REFUSE = """() => {
  navigator.mediaDevices.getUserMedia = () => Promise.reject(new DOMException("No", "NotAllowedError"));
}"""
ALL_OFF = "tracks.length && tracks.every((track) => track.readyState === 'ended')"
PLAYED = """async (url) => {
  const video = Object.assign(document.createElement("video"), { src: url, muted: true });
  await video.play();
  return [video.duration, video.videoWidth];
}"""


@pytest.fixture
def model(owner, monkeypatch):
    monkeypatch.setenv("WSL_VIZ_HOME", str(owner.home))
    return wsl_viz.save_model(colour_model(), "squares-on-film", overwrite=True)


def show(page, name):
    page.get_by_test_id("ranking").get_by_title(name).click()


def test_a_video_is_scrubbed_pooled_and_downloaded(page, owner, model, tmp_path):
    path = film(tmp_path / "phone.mp4", [*story()[RATE:], *story()[:RATE]], rotation=180)  # it starts on nothing
    open_explore(page, owner, f"?model={model.name}")
    upload(page, {"name": "broken.mov", "mimeType": "video/quicktime", "buffer": b"no video"})
    expect(page.get_by_role("alert")).to_contain_text("broken.mov: not an MP4")
    expect(page.get_by_test_id("stFileUploaderDropzoneInput")).to_have_count(1)  # the used one has gone
    upload(page, path)
    expect(page.get_by_test_id("moments-read")).to_have_text("12 moments")
    best = page.get_by_test_id("h-plus").get_by_role("button").first.inner_text().removeprefix("h+ ")
    expect(page.get_by_test_id("clock")).to_have_text(f"{best} / 0:03.0")
    show(page, "blue")
    set_sliders(page, k_plus=9, k_minus=5, alpha=0.8)
    clip, legends = wsl_viz.explain(path, model, fps=4, k_plus=9, k_minus=5, alpha=0.8), set()
    for moment in (0, 5, 11):
        set_sliders(page, moment=moment)
        assert shown_score(page) == pytest.approx(clip.timeline("blue")[moment], abs=0.01)
        legends.add(page.get_by_test_id("legend").inner_text())
    assert len(legends) == 1
    assert numbers(page.get_by_test_id("clip-score").inner_text())[0] == pytest.approx(clip["blue"].score, abs=0.02)
    page.get_by_test_id("h-minus").get_by_role("button").first.click()
    assert shown_score(page) == pytest.approx(clip.timeline("blue").min(), abs=0.01)
    press(page, "Play")
    expect(page.get_by_test_id("clock")).to_have_text("0:02.8 / 0:03.0")

    rows = csv.DictReader(download(page, "Timeline (CSV)", tmp_path).read_text("utf-8-sig").splitlines())
    assert [float(row["blue score"]) for row in rows] == pytest.approx(clip.timeline("blue"), abs=0.01)
    overlay = base64.b64encode(download(page, "Overlaid video", tmp_path).read_bytes()).decode()
    assert page.evaluate(PLAYED, f"data:video/mp4;base64,{overlay}") == [pytest.approx(3, abs=0.11), 360]
    page.keyboard.press("Escape")

    press(page, "Open this frame")
    expect(page.get_by_role("button", name="What if?")).to_be_visible()
    assert stage_photo(page).get_attribute("alt") == "phone.mp4 at 0:02.8, with the evidence for blue"
    expect(page.get_by_test_id("alpha")).to_have_value("0.8")
    button(page, "Video").first.click()
    expect(page.get_by_test_id("moments-read")).to_have_text("12 moments")
    expect(page.get_by_test_id("alpha")).to_have_value("0.8")
    page.reload()
    expect(page.get_by_test_id("moments-read")).to_have_text("12 moments")
    expect(page.get_by_test_id("alpha")).to_have_value("0.8")
    upload(page, png("still.png", still(RED)))
    expect(stage_photo(page)).to_have_attribute("alt", "still.png, with the evidence for red")


def test_the_camera_is_live_under_the_sliders_and_goes_off(page, owner, model):
    page.add_init_script(CAMERA)
    open_explore(page, owner, f"?model={model.name}")
    go_live(page)
    for name in ("red", "blue"):  # it shows each in turn
        expect(page.get_by_test_id("class-name")).to_have_text(name)
    show(page, "red")
    set_sliders(page, alpha=0.9, k_plus=2)
    wait_for_frames(page, 3)
    expect(page.get_by_test_id("equation")).to_contain_text("h+ best 2")
    expect(page.get_by_role("checkbox", name="Follow the best class")).not_to_be_checked()
    assert numbers(page.get_by_test_id("equation").inner_text())[2] == 0.9

    press(page, "Pause")
    page.wait_for_function(ALL_OFF)
    seen, before = frames_seen(page), shown_score(page)
    set_sliders(page, alpha=0)
    assert shown_score(page) > before and frames_seen(page) == seen
    press(page, "Resume")
    wait_for_frames(page, 2)
    choose_model(page, "scenes")
    expect(page.get_by_test_id("ranking")).to_contain_text("kitchen", ignore_case=True)
    press(page, "Pause")
    choose_model(page, model.name)
    expect(page.get_by_test_id("ranking")).to_contain_text("blue")
    visit(page, "Bags")
    page.wait_for_function(ALL_OFF)
    visit(page, "Explore")
    expect(page.get_by_role("button", name="What if?")).to_be_visible()


def test_a_photo_from_the_camera_is_explained_and_the_camera_goes_off(page, owner, model):
    page.add_init_script(CAMERA)
    open_explore(page, owner, f"?model={model.name}")
    button(page, "New class").click()
    expect(page.get_by_test_id("board")).to_be_visible()
    go_live(page)
    page.reload()
    expect(page.get_by_test_id("board")).to_be_visible()
    assert page.evaluate("tracks.length") == 0
    button(page, "Back to the model").click()
    expect(page.get_by_test_id("class-score")).to_be_visible()

    for taken in (1, 2):
        button(page, "Camera").first.click()
        press(page, "Take a photo")
        expect(page.get_by_role("button", name="Watch it live")).to_have_count(0)
        expect(stage_photo(page)).to_have_attribute("alt", re.compile("^Camera, with the evidence for"))
        page.wait_for_function(f"tracks.length >= {taken} && {ALL_OFF}")
    button(page, "Camera").first.click()
    expect(page.get_by_role("button", name="Take a photo")).to_be_visible()
    page.keyboard.press("Escape")
    page.wait_for_function(ALL_OFF)


def test_a_camera_that_is_refused_says_so_and_is_tried_again(page, owner, model):
    open_explore(page, owner, f"?model={model.name}")
    page.evaluate(REFUSE)
    button(page, "Camera").first.click()
    expect(page.get_by_text("was not allowed to use the camera")).to_be_visible()
    button(page, "Watch it live").click()
    expect(button(page, "Watch it live")).to_have_count(0)
    expect(page.get_by_text("was not allowed to use the camera")).to_be_visible()
    page.evaluate("delete navigator.mediaDevices.getUserMedia")
    press(page, "Try again")
    wait_for_frames(page, 1)


def test_classes_are_recorded_trained_and_watched_live(page, owner):
    page.add_init_script(CAMERA)
    page.goto(f"{owner.url}/train")
    page.get_by_text("Camera", exact=True).click()
    record(page, 0, "my mug")
    record(page, 1, "My Mug")
    expect(page.get_by_text("Two classes are called")).to_be_visible()
    page.get_by_role("button", name="Delete this recording").last.click()
    record(page, 1, "pen")
    expect(page.get_by_text("2 classes")).to_be_visible()
    use_tiny_backbone(page)
    run_job(page, "Train")
    button(page, "Watch it live").click()
    wait_for_frames(page, 2)
    assert sorted(page.get_by_test_id("ranking").locator(".name").all_inner_texts()) == ["my mug", "pen"]
    button(page, "Back to the photos").click()
    page.wait_for_function(ALL_OFF)
