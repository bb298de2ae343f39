import io
import json
import random
import re

import numpy as np
import pytest
from PIL import Image

import wsl_viz
from tests.browser.accessibility import serious_faults
from tests.browser.assertions import expect
from tests.browser.explore_actions import (
    download,
    hold_sliders,
    numbers,
    open_explore,
    png,
    press,
    set_sliders,
    shown_score,
    stage_photo,
    upload,
)
from tests.harness import new_page
from wsl_viz.examples import EXAMPLES, example_photo
from wsl_viz.pooling.presets import PRESET_TITLES

MARKUP = "<img src=x> **a** $b$.png"


@pytest.fixture(scope="module")
def portrait():
    return example_photo("astronaut").pixels.crop((60, 0, 360, 500))


@pytest.fixture(scope="module")
def cat():
    return wsl_viz.explain(example_photo("cat").pixels)


def test_it_opens_on_a_sentence_and_a_large_photo_whose_h_minus_decides(page, server):
    open_explore(page, server)
    headline, frame = page.get_by_test_id("headline"), page.get_by_test_id("stage").locator(".frame")
    expect(headline).to_contain_text(re.compile(r"Why not sheep\?.*says cow, over 99%.*like “cow” speak against it"))
    for part in ("headline", "stage", "k-plus", "k-minus", "alpha", "maps", "class-score", "ranking", "legend"):
        expect(page.get_by_test_id(part).first).to_be_in_viewport(ratio=0.99)
    box, worst = frame.bounding_box(), frame.locator("path.minus").last.bounding_box()
    assert box["width"] * box["height"] > 0.4 * 1280 * 720
    ((x0, y0, x1, y1),) = EXAMPLES["cow"].boxes
    assert x0 < (worst["x"] - box["x"]) / box["width"] < x1 - worst["width"] / box["width"]
    assert y0 < (worst["y"] - box["y"]) / box["height"] < y1 - worst["height"] / box["height"]
    seen = Image.open(io.BytesIO(frame.screenshot())).convert("RGB").resize((64, 48), Image.Resampling.BOX)
    photo = example_photo("cow").pixels.resize(seen.size, Image.Resampling.BOX)
    assert np.mean(np.abs(np.subtract(seen, photo, dtype=int)).max(axis=2) < 12) > 0.7

    badged = page.get_by_role("button").filter(has=page.locator("[data-testid=badge]:visible"))
    assert badged.evaluate_all("buttons => buttons.map((one) => one.value)") == ["cow", "wine", "astronaut"]
    expect(page.get_by_role("combobox", name="Model")).to_have_value(re.compile("voc · people, animals"))
    expect(page.get_by_test_id("mask-level")).to_have_text("Mask · refined")
    assert serious_faults(page) == []

    set_sliders(page, alpha=0)
    expect(headline).to_contain_text(re.compile("Sheep, .*Also cow"))
    expect(page.get_by_test_id("modalities").first).to_be_hidden()
    set_sliders(page, maps=3)
    expect(page.get_by_test_id("modalities").first.get_by_role("button")).to_have_count(3)


def test_an_upload_gets_pythons_scores_under_many_settings(page, server, portrait):
    open_explore(page, server)
    upload(page, png(MARKUP, portrait), {"name": "notes.jpg", "mimeType": "image/jpeg", "buffer": b"text"})
    expect(page.get_by_test_id("class-name")).to_have_text("person")
    expect(page.get_by_text(MARKUP)).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("notes.jpg")
    box = stage_photo(page).bounding_box()
    assert box["width"] / box["height"] == pytest.approx(0.6, abs=0.01)

    evidence, draw = wsl_viz.explain(portrait), random.Random(0)
    for _ in range(20):
        counts = {"k_plus": draw.choice([1, 7, 300, 1024]), "k_minus": draw.choice([0, 1, 50, 1024])}
        settings = counts | {"alpha": draw.randint(0, 100) / 100, "maps": draw.randint(1, 16)}
        hold_sliders(page, **settings)
        expected = evidence.with_settings(**settings)
        assert shown_score(page) == pytest.approx(expected["person"].score, abs=2e-3)
        score, top, alpha, low = numbers(page.get_by_test_id("equation").inner_text())
        assert abs(top + alpha * low - score) <= 0.00050001
        assert page.locator(".class-row .name").first.inner_text() == expected.best(1)[0].name
    press(page, "More settings")
    for preset, title in PRESET_TITLES.items():
        press(page, title)
        assert shown_score(page) == pytest.approx(evidence.with_settings(pooling=preset)["person"].score, abs=2e-3)
    expect(page.get_by_test_id("calibration")).to_contain_text("uncalibrated")
    page.get_by_test_id("reset").click()
    assert shown_score(page) == pytest.approx(evidence["person"].score, abs=2e-3)
    expect(page.get_by_test_id("calibration")).not_to_contain_text("uncalibrated")
    stored = [path for path in server.home.rglob("*") if path.is_file() and "shapes" not in path.parts]
    assert not [path for path in stored if b"PNG" in path.read_bytes()[:8]]


def test_sliders_moved_while_an_upload_waits_do_not_bring_the_old_photo_back(page, server, portrait):
    elsewhere = []
    page.on("request", lambda sent: sent.url.startswith((server.url, "data:", "blob:")) or elsewhere.append(sent.url))
    open_explore(page, server)
    expect(page.get_by_test_id("mask-level")).to_have_text("Mask · refined")
    upload(page, png("mine.png", portrait))
    page.wait_for_timeout(500)  # the photo is read by now, and on a CPU still in the backbone
    set_sliders(page, k_plus=7)
    expect(stage_photo(page)).to_have_attribute("alt", "mine.png, with the evidence for person")
    press(page, "cat")
    expect(page.get_by_test_id("class-name")).to_have_text("cat")
    assert elsewhere == []


def test_an_empty_phone_photo_gets_other_classes_and_no_warning_and_can_be_removed(page, server):
    open_explore(page, server)
    photo = png("wall.png", Image.new("1", (4032, 3024), 1))
    upload(page, photo)
    expect(page.get_by_test_id("headline")).to_contain_text("“voc” knows only 20 classes")
    expect(page.get_by_test_id("size-note")).to_have_text("4,032 × 3,024 px, shrunk to 1,024 regions")
    press(page, "Type your own class")
    expect(page.get_by_role("searchbox")).to_be_focused()
    press(page, "Try imagenet: 1,000 classes")
    expect(page).to_have_url(re.compile("upload=.*model=imagenet"))
    for _ in range(2):
        press(page, "Remove this photo")
        expect(stage_photo(page)).to_have_attribute("alt", re.compile("^cow"))
        expect(page.get_by_title("wall.png")).to_have_count(0)
        upload(page, photo)
        expect(stage_photo(page)).to_have_attribute("alt", re.compile("^wall.png"))


def test_the_score_follows_a_held_drag_and_the_keyboard_without_python(page, server):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    open_explore(page, server)
    expect(page.get_by_test_id("mask-level")).to_have_text("Mask · refined")
    box, scores = page.get_by_test_id("k-plus").bounding_box(), []
    page.mouse.move(box["x"] + 10, box["y"] + box["height"] / 2)
    page.mouse.down()
    before = len(sent)
    for share in (0.2, 0.4, 0.6, 0.8):
        page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
        scores.append(shown_score(page))
    assert len(sent) == before and scores == sorted(set(scores), reverse=True)
    page.mouse.up()
    page.get_by_test_id("k-plus").press("Home")
    assert shown_score(page) > scores[0]


def test_a_view_survives_another_page_and_stays_in_its_own_tab(page, browser, server, portrait):
    open_explore(page, server)
    upload(page, png("same.png", portrait))
    expect(page.get_by_test_id("class-name")).to_have_text("person")
    page.get_by_role("searchbox").fill("sof")
    page.get_by_role("searchbox").press("Enter")
    set_sliders(page, alpha=0.13)
    expect(page).to_have_url(re.compile(r"class=sofa.*alpha=0\.13"))
    score = shown_score(page)

    other = new_page(browser)
    open_explore(other, server)
    expect(other.get_by_title("same.png")).to_have_count(0)
    upload(other, png("same.png", example_photo("cat").pixels))
    expect(stage_photo(other)).to_have_attribute("alt", "same.png, with the evidence for cat")
    expect(other.get_by_test_id("alpha")).not_to_have_value("0.13")
    other.close()

    page.get_by_role("link", name="Models").click()
    expect(page.get_by_role("heading", name="Models", exact=True)).to_be_visible()
    page.get_by_role("link", name="Explore").first.click()
    expect(stage_photo(page)).to_have_attribute("alt", "same.png, with the evidence for sofa")
    assert shown_score(page) == score


def test_a_link_reproduces_a_view_and_a_wrong_value_falls_back(page, server, cat):
    open_explore(page, server, "?example=cat&model=voc&class=dog&k_plus=10%25&k_minus=4&alpha=0.3&maps=99")
    expect(page.get_by_test_id("class-name")).to_have_text("dog")
    expected = cat.with_settings(k_plus="10%", k_minus=4, alpha=0.3)["dog"].score
    assert shown_score(page) == pytest.approx(expected, abs=2e-3)
    expect(page.get_by_role("alert")).to_contain_text("maps")
    expect(page.get_by_test_id("maps")).to_have_value("4")

    open_explore(page, server, "?model=voc&class=sofa&k_plus=3&k_minus=3&alpha=0.5&maps=4")  # an old link to an upload
    expect(page.get_by_role("alert")).to_contain_text("not here")
    expect(page.get_by_test_id("class-name")).to_have_text("cow")


def test_modalities_masks_and_comparisons(page, server, cat):
    open_explore(page, server, "?example=cat&tab=modalities")
    page.get_by_title("Switch modality 2 off or on").click()
    assert shown_score(page) == pytest.approx(cat.without_modalities("cat", [1])["cat"].score, abs=5e-3)
    page.get_by_test_id("reset").click()
    press(page, "Mask")
    press(page, "CRF")
    expect(page.get_by_test_id("mask-level")).to_have_text("Mask · crf")
    set_sliders(page, k_plus=1, k_minus=1, alpha=1)
    press(page, "Why not that?")
    first, second = (round(one.score, 2) for one in cat.with_settings(pooling="mantra").best(2))
    expect(page.get_by_test_id("verdict")).to_contain_text(f"{first - second:.2f}")


def test_downloads_hold_the_settings_on_screen(page, server, tmp_path):
    open_explore(page, server)
    set_sliders(page, k_plus=9, alpha=0.21)
    expect(page).to_have_url(re.compile(r"alpha=0\.21"))
    score, document = shown_score(page), json.loads(download(page, "Evidence (JSON)", tmp_path).read_text())
    assert (document["pooling"]["k_plus"], document["pooling"]["alpha"]) == (9, 0.21)
    assert download(page, "Figure (PDF)", tmp_path).read_bytes().startswith(b"%PDF")
    exported = download(page, "Live viewer (HTML)", tmp_path)
    page.context.set_offline(True)
    page.goto(exported.as_uri())
    assert shown_score(page) == score and exported.stat().st_size < 5_000_000
    set_sliders(page, k_plus=500)
    assert shown_score(page) < score
