"""Small things in large images: tiles, zoom, a live threshold, and the answer that there is nothing."""

import io
import json
import re
import shutil

import numpy as np
import pytest
from PIL import Image

import wsl_viz
from tests.browser.assertions import expect
from tests.browser.detectors import SIDE, SPOT, anomaly_detector, spot_detector, spotted
from tests.browser.explore_actions import (
    download,
    open_explore,
    png,
    press,
    set_sliders,
    shown_score,
    stage_photo,
    upload,
)
from tests.evidence.synthetic import GREEN, RED, painted
from wsl_viz.masks.objects import candidates
from wsl_viz.models.store import save_model

WIDTH, HEIGHT = 3360, 2352
CORNERS = [(200 + 370 * column, 150 + 610 * row + 9 * column) for row in range(3) for column in range(8)]


@pytest.fixture(scope="module", autouse=True)
def detector(server):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WSL_VIZ_HOME", str(server.home))
        model = save_model(spot_detector(), "spots")
    yield model
    shutil.rmtree(model.folder)


def look_at(page, name, image):
    upload(page, png(name, image))
    expect(stage_photo(page)).to_have_attribute("alt", re.compile(f"^{name},"))


def window_in(page):
    expect(page).to_have_url(re.compile("window="))
    return np.array(re.search(r"window=([^&]+)", page.url)[1].split(","), dtype=float).reshape(2, 2) * (WIDTH, HEIGHT)


def test_a_large_scene_is_tiled_counted_and_seen_at_full_detail(page, server, detector, tmp_path):
    scene = spotted(WIDTH, HEIGHT, CORNERS)
    scene.paste((140, 88, 88), (1500, 1800, 1500 + SPOT, 1800 + SPOT))  # a faint one
    evidence = wsl_viz.explain(scene, detector, tile="auto")
    scores, count = np.array([one.score for one in candidates(evidence)]), page.get_by_test_id("count")
    assert evidence.grid.regions > 30_000
    sent = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: sent.append(len(frame))))
    open_explore(page, server, "?model=spots")
    look_at(page, "scene.png", scene)
    expect(page.get_by_test_id("size-note")).to_contain_text("far larger")
    page.get_by_label("Read in tiles").check()
    expect(page.get_by_test_id("size-note")).to_contain_text(f"{evidence.grid.regions:,} regions")
    expect(count).to_have_text(f"{len(CORNERS) + 1} found")
    assert shown_score(page) == pytest.approx(evidence["spot"].score, abs=2e-3)
    expect(page.get_by_role("button", name="What if?")).to_be_hidden()

    sent.clear()
    above_faint = round(scores[len(CORNERS) - 1 : len(CORNERS) + 1].mean(), 2)
    for threshold in (1, 0.05, round(np.median(scores), 2), above_faint):
        set_sliders(page, object_threshold=threshold)
        assert count.inner_text() == f"{(scores >= threshold).sum()} found"
    assert count.inner_text() == f"{len(CORNERS)} found"
    set_sliders(page, k_plus=15_000)
    assert shown_score(page) == pytest.approx(evidence.with_settings(k_plus=15_000)["spot"].score, abs=2e-3)
    set_sliders(page, k_plus=3)
    expect(page).to_have_url(re.compile(f"k_plus=3&.*threshold={above_faint}"))
    assert max(sent) < 200_000  # neither the maps nor the objects came again
    written = json.loads(download(page, "Evidence (JSON)", tmp_path).read_text())["mask"]["objects"]
    exported = download(page, "Live viewer (HTML)", tmp_path)
    page.keyboard.press("Escape")
    assert len(written) == len(CORNERS)

    page.get_by_test_id("objects").get_by_role("button").nth(2).click()
    assert window_in(page).mean(axis=0) == pytest.approx(np.reshape(written[2]["box"], (2, 2)).mean(axis=0), abs=1)
    press(page, "More settings")
    set_sliders(page, opacity=0)
    expect(page.locator(".close-up")).to_be_visible()
    chosen = page.get_by_test_id("stage").locator("path.chosen").last.bounding_box()
    x, y = chosen["x"] + chosen["width"] / 2, chosen["y"] + chosen["height"] / 2
    page.mouse.move(0, 0)
    unmarked = ".frame svg, .overview { display: none }"
    seen = page.screenshot(clip={"x": x - 20, "y": y - 4, "width": 40, "height": 8}, style=unmarked)
    reds = np.asarray(Image.open(io.BytesIO(seen)))[..., 0].mean(axis=0)
    assert reds.max() > 200 and reds.min() < 130  # the line of one pixel, which the shrunk photo has lost
    press(page, "Show the whole image")
    expect(page).not_to_have_url(re.compile("window="))

    page.get_by_label("Read in tiles").uncheck()
    expect(page.get_by_test_id("size-note")).to_contain_text("far larger")
    page.goto(exported.as_uri())
    expect(count).to_have_text(f"{len(CORNERS)} found")


def test_tiles_show_their_progress_and_can_be_stopped(page, server):
    open_explore(page, server, "?model=spots")
    look_at(page, "vast.png", Image.new("1", (12_000, 9_000), 1))
    page.get_by_label("Read in tiles").check()
    expect(page.get_by_text(re.compile(r"Reading tiles · \d+ of \d{3}"))).to_be_visible()
    page.locator(".st-key-stop-tiling").get_by_role("button").click()
    expect(page.get_by_label("Read in tiles")).not_to_be_checked()
    expect(page.get_by_text("Reading tiles")).to_have_count(0)
    expect(page.get_by_test_id("size-note")).to_contain_text("far larger")


def test_a_one_class_models_evidence_is_its_novelty(page):
    page.set_content(wsl_viz.explain(spotted(SIDE, SIDE, [(96, 96)], GREEN), anomaly_detector()).to_html())
    expect(page.get_by_test_id("answer")).to_have_text("Found: anomaly")
    expect(page.get_by_test_id("count")).to_have_text("1 found")
    expect(page.get_by_role("button", name="Unusual")).to_be_hidden()
    press(page, "Why not that?")
    expect(page.get_by_role("button", name="Settings", exact=True)).to_have_attribute("aria-pressed", "true")


def test_the_wheel_zooms_on_the_pointer_and_a_drag_pans(page, detector):
    evidence = wsl_viz.explain(spotted(SIDE, SIDE // 2, [(280, 56)]), detector)
    page.set_content(evidence.to_html())
    frame, tip = page.get_by_test_id("stage").locator(".frame"), page.get_by_test_id("stage").locator(".tip")
    spot = frame.locator("path.boxes").last

    def centre():
        box = spot.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    (x, y), width = centre(), spot.bounding_box()["width"]
    page.mouse.move(x, y)
    said = tip.inner_text()
    page.mouse.wheel(0, -480)
    expect(page.get_by_test_id("zoom")).to_have_text("4.0×")
    assert centre() == pytest.approx((x, y), abs=3) and spot.bounding_box()["width"] > 3.5 * width
    page.mouse.down()
    page.mouse.move(x - 90, y + 40)
    page.mouse.up()
    assert centre() == pytest.approx((x - 90, y + 40), abs=3) and tip.inner_text() == said
    photo, across = stage_photo(page).bounding_box(), np.mean(candidates(evidence)[0].box[::2]) / SIDE
    assert photo["x"] + photo["width"] * across == pytest.approx(x - 90, abs=3)
    page.keyboard.press("-")
    expect(page.get_by_test_id("zoom")).to_have_text("2.0×")


def test_a_clean_image_has_nothing_and_a_strange_one_is_unlike_anything(page, server, tmp_path):
    answer, unfamiliar = page.get_by_test_id("answer"), page.get_by_test_id("unfamiliar")
    open_explore(page, server, "?model=spots")
    look_at(page, "clean.png", painted(SIDE, SIDE))
    expect(answer).to_have_text("Nothing found")
    expect(page.get_by_test_id("count")).to_have_text("0 found")
    expect(page.locator(".class-row .name")).to_have_text(["spot"])
    expect(unfamiliar).to_be_hidden()
    expect(page.get_by_label("Read in tiles")).to_be_hidden()
    assert not np.asarray(Image.open(download(page, "Mask (PNG)", tmp_path))).any()
    page.keyboard.press("Escape")

    look_at(page, "strange.png", spotted(SIDE, SIDE, [(96, 96)], GREEN))
    expect(answer).to_have_text("No known class found")
    expect(unfamiliar).to_contain_text("Unlike its training images")
    unfamiliar.click()
    frame = page.get_by_test_id("stage").locator(".frame")
    for share, word in ((110 / SIDE, "· unusual"), (0.8, "· usual")):
        frame.hover(position=dict.fromkeys("xy", share * frame.bounding_box()["width"]))
        expect(frame.locator(".tip")).to_contain_text(word)
    expect(page).to_have_url(re.compile("tab=novelty"))
    assert b"Unusual regions" in download(page, "Figure (SVG)", tmp_path).read_bytes()
    page.keyboard.press("Escape")

    look_at(page, "faulty.png", spotted(SIDE, SIDE, [(96, 96), (280, 196)]))
    expect(answer).to_have_text("Found: spot")
    press(page, "Mask")
    expect(page.get_by_test_id("count")).to_have_text("2 found")


def test_regions_that_a_correction_set_aside_are_hatched(page):
    image = painted(SIDE, SIDE // 2, (GREEN, (0, 0, SIDE // 2, SIDE // 2)), (RED, (300, 80, 350, 130)))
    page.set_content(wsl_viz.explain(image, spot_detector(muted=GREEN)).to_html())
    expect(page.get_by_test_id("legend").get_by_text("ignored")).to_be_visible()
    frame = page.get_by_test_id("stage").locator(".frame")
    box = frame.bounding_box()
    for share, hatched in ((0.25, True), (0.9, False)):
        x, y = box["x"] + share * box["width"], box["y"] + 0.8 * box["height"]
        patch = Image.open(io.BytesIO(page.screenshot(clip={"x": x, "y": y, "width": 16, "height": 16})))
        assert (np.asarray(patch.convert("L")).std() > 10) == hatched
        page.mouse.move(x, y)
        assert ("ignored" in frame.locator(".tip").inner_text()) == hatched
