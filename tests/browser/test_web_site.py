"""Exported sites, served by a plain file server under a sub-path, against `explain`."""

import gzip
import os
import re
import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import timm
import torch
from PIL import Image

import wsl_viz
from tests.browser.accessibility import serious_faults
from tests.browser.assertions import expect
from tests.browser.camera import wait_for_frames
from tests.browser.detectors import spot_detector, spotted
from tests.browser.explore_actions import (
    assert_photo_and_sliders_are_in_sight,
    drop,
    numbers,
    png,
    press,
    set_sliders,
    shown_score,
    stage_photo,
)
from tests.browser.firefox import FIREFOX, firefox, until
from tests.browser.sites import (
    cached_runtime,
    file_server,
    give,
    on_request,
    phone_photo,
    shown_scores,
    wait_for_model,
    wait_for_photo,
)
from tests.encoders.networks import stirred
from tests.evidence.synthetic import BLUE, GREEN, RED, painted
from tests.harness import new_page
from tests.numbers.synthetic import SIDE, dot_set, dotted
from tests.training.tiny import BACKBONE, FORMATS
from tests.words.tiny import SAVED
from wsl_viz.cli.main import main
from wsl_viz.evidence.edits import Erase, apply_edits
from wsl_viz.examples import example_photo
from wsl_viz.exports.web import course, folder
from wsl_viz.models.prediction import Fusion

SLACK = 0.05
PICTURE = painted(300, 220, (RED, (20, 20, 130, 120)), (GREEN, (190, 130, 260, 200)))


@pytest.fixture
def context(browser):
    """A new visitor, who has no service worker yet."""
    with browser.new_context() as visitor:
        yield visitor


@pytest.fixture(scope="module")
def host(tmp_path_factory, pytestconfig, onnx_backbones):
    """A server whose `export(model, name)` gives a site's address. The runtime is fetched and gzipped only once."""
    root = tmp_path_factory.mktemp("www")
    with pytest.MonkeyPatch.context() as patch, file_server(root) as server:
        patch.setenv("WSL_VIZ_WEB_RUNTIME", str(cached_runtime(pytestconfig)))
        patch.setattr(folder.gzip, "compress", cache(gzip.compress))

        def export(model, name, **options):
            wsl_viz.export_web(model, root / "some" / name, **options)
            return f"{server.url}/some/{name}/"

        server.root, server.export = root, export
        yield server


@pytest.fixture(scope="module")
def trained():
    return wsl_viz.load_model(FORMATS / "model-2").encoding_with(size=336)


@pytest.fixture(scope="module")
def site(host, trained):
    """With the first seven lessons, in which the tiny model stands for `voc`, and a copy for the other models."""
    other = replace(trained, config=trained.config.model_copy(update={"description": "another", "scores": {"map": 1}}))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(course, "load_model", lambda name: trained if name == "voc" else other)
        patch.setattr(course, "SCREENS", [screen for screen in course.SCREENS if screen.lesson < 8])
        examples = [painted(200, 200, (colour, (40, 40, 150, 150))) for colour in (BLUE, GREEN)]
        return host.export(trained, "trained", examples=examples, lessons=True)


def visit(page, url):
    page.goto(url)
    wait_for_model(page)


def assert_same(page, model, file, slack=SLACK):
    give(page, file)
    evidence = wsl_viz.explain(file["buffer"] if isinstance(file, dict) else file, model)
    assert shown_scores(page) == pytest.approx(dict(zip(model.classes, evidence.scores, strict=True)), abs=slack)
    assert page.get_by_test_id("k-plus").get_attribute("max") == str(evidence.grid.regions)
    assert ("Unlike" in page.get_by_test_id("headline").inner_text()) == evidence.unfamiliar
    return evidence


def test_a_visitor_s_photo_gets_every_view_and_goes_nowhere(page, host, site, trained):
    asked = []
    page.context.on("request", lambda request: asked.append((request.method, request.url)))
    visit(page, site)
    threads = min(4, page.evaluate("navigator.hardwareConcurrency"))
    expect(page.get_by_test_id("status")).to_have_attribute("title", f"WebAssembly, threads: {threads}")
    rotated = {"name": "phone.jpg", "mimeType": "image/jpeg", "buffer": phone_photo(PICTURE, (1500, 2000))}
    assert_same(page, trained, rotated)
    assert stage_photo(page).evaluate("image => image.naturalWidth / image.naturalHeight") == pytest.approx(0.75)
    evidence = assert_same(page, trained, png("<b>.png", PICTURE))
    assert serious_faults(page) == []

    set_sliders(page, k_plus=7, k_minus=9, alpha=0.4, maps=3)
    adjusted, label = evidence.with_settings(k_plus=7, k_minus=9, alpha=0.4, maps=3), evidence.ranking[0]
    assert shown_score(page) == pytest.approx(adjusted.scores[label], abs=SLACK)
    page.get_by_title("Switch modality 1 off or on").click()
    assert shown_score(page) == pytest.approx(adjusted.without_modalities(label, [0]).scores[label], abs=SLACK)
    page.get_by_test_id("reset").click()
    press(page, "Mask")
    expect(page.get_by_test_id("mask-level")).to_have_text("Mask · arg-max")
    expect(page.get_by_test_id("mask-legend")).to_contain_text(evidence.answer)
    press(page, "Why not that?")
    expect(page.get_by_test_id("verdict")).to_contain_text(f"{evidence.answer} ")

    press(page, "What if?")
    press(page, "Erase h+")
    expect(page.get_by_test_id("what-if")).to_contain_text("erasing as much at random")
    erased = apply_edits(evidence.photo, [Erase(regions=evidence.regions(label)[0].tolist())], evidence.grid)
    after = numbers(page.locator(".subplot", has_text="After").locator("figcaption").inner_text())[0]
    assert after == pytest.approx(wsl_viz.explain(erased.pixels, trained).scores[label], abs=SLACK)
    assert [one for one in asked if one[0] != "GET" or not one[1].startswith((site, "blob:", "data:"))] == []


@on_request
def test_photos_are_dropped_and_pasted_and_examples_have_modalities_for_any_class(page, site):
    visit(page, site)
    assert drop(page.get_by_test_id("stage"), png("dropped.png", PICTURE))
    wait_for_photo(page, "dropped.png")
    paste = """(bytes) => {
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([new Uint8Array(bytes)], "pasted.png"));
        document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }"""
    page.evaluate(paste, list(png("", PICTURE.rotate(180))["buffer"]))
    wait_for_photo(page, "pasted.png")
    page.get_by_role("group", name="Photos").get_by_role("button").last.click()
    expect(page.get_by_test_id("class-name")).to_have_text("green")
    page.locator(".class-row", has_text="red").click()
    press(page, "Modalities")
    expect(page.get_by_test_id("modalities").locator(".tile")).to_have_count(4)


@on_request
def test_bad_files_get_a_message_and_the_page_goes_on(page, site, trained):
    visit(page, site)
    refused = {
        "notes.jpg: not an image": {"name": "notes.jpg", "mimeType": "image/jpeg", "buffer": b"words"},
        "huge.png: 12000 x 12000 pixels is past the limit": png("huge.png", Image.new("1", (12_000, 12_000))),
    }
    for message, file in refused.items():
        page.get_by_test_id("photo").set_input_files(file)
        expect(page.get_by_test_id("message")).to_contain_text(message)
    assert_same(page, trained, png("clear.png", Image.new("RGBA", (90, 70), (255, 0, 0, 40))))
    expect(page.get_by_test_id("message")).to_be_hidden()


def test_an_interrupted_download_resumes_and_then_the_site_works_offline(page, host, site, trained, monkeypatch):
    monkeypatch.setattr(host, "cut", "model.onnx")
    page.goto(site)
    wait_for_model(page, "failed")
    expect(page.get_by_test_id("status")).to_have_text("The model's download was interrupted.")
    before = shown_score(page)
    set_sliders(page, alpha=0)
    assert shown_score(page) != before
    page.get_by_test_id("photo").set_input_files(png("early.png", PICTURE))
    expect(page.get_by_role("img", name="early.png", exact=True)).to_be_visible()
    host.cut, host.requests[:] = "", []
    press(page, "Try again")
    wait_for_photo(page, "early.png")
    assert not [path for _, path in host.requests if ".wasm" in path]

    expect(page.get_by_test_id("status")).to_contain_text("Works offline")
    (served := host.root / "some" / "trained").rename(away := host.root / "away")  # the worker cannot reach it either
    try:
        page.context.set_offline(True)
        visit(page, site)
        assert page.evaluate("crossOriginIsolated")
        assert_same(page, trained, png("offline.png", PICTURE))
        page.get_by_role("link", name="Lessons").click()
        expect(page.get_by_test_id("question")).not_to_be_empty()
    finally:
        away.rename(served)


def test_a_returning_visitor_gets_a_newer_site_whose_workers_have_changed(page, host, site):
    out = shutil.copytree(host.root / "some" / "trained", host.root / "updated")
    os.utime(out / "index.html", (1e9, 1e9))  # a browser trusts its copy of an old page for longer
    visit(page, f"{host.url}/updated/")
    page.goto("about:blank")
    (worker,) = out.glob("assets/model-*.js")
    worker.rename(worker.with_name("newer.js"))
    for file in (out / "index.html", out / "service-worker.js"):
        file.write_bytes(file.read_bytes().replace(worker.name.encode(), b"newer.js"))
    page.goto(f"{host.url}/updated/")
    assert "newer.js" in page.content()
    expect(page.get_by_test_id("status")).not_to_have_attribute("data-state", "loading")
    assert page.get_by_test_id("status").get_attribute("data-state") == "ready"


@on_request
def test_the_camera_is_live_and_a_refusal_leaves_the_photo(page, site):
    visit(page, site)
    press(page, "Camera")
    wait_for_frames(page, 2)
    press(page, "Open this frame")
    wait_for_photo(page, "Camera")
    expect(page.get_by_test_id("frame-rate")).to_have_count(0)
    refuse = "async () => { throw new DOMException('', 'NotAllowedError') }"
    page.evaluate(f"() => {{ navigator.mediaDevices.getUserMedia = {refuse} }}")
    page.locator(".actions").get_by_role("button", name="Camera").click()
    expect(page.get_by_text("not allowed to use the camera")).to_be_visible()
    expect(page.get_by_test_id("alpha")).to_be_visible()


@pytest.mark.parametrize("size", [(360, 640), (390, 844), (844, 390)])
def test_a_phone_shows_the_photo_and_the_sliders_together(browser, site, size):
    with new_page(browser, *size) as page:
        page.goto(site)
        assert_photo_and_sliders_are_in_sight(page)


@on_request
def test_lessons_take_a_photo_where_they_can_and_say_where_not(page, host, site, trained):
    host.requests.clear()
    page.goto(f"{site}learn.html?lesson=3")
    expect(page.get_by_test_id("question")).not_to_be_empty()
    expect(page.get_by_test_id("status")).to_contain_text("your own photo cannot be used here")
    page.get_by_role("button", name="Lesson 5").click()
    expect(page.get_by_test_id("status")).to_contain_text("on your own photo")
    assert not [path for _, path in host.requests if ".onnx" in path]
    page.get_by_test_id("photo").set_input_files(png("mine.png", PICTURE))
    expect(page.locator(".credit")).to_have_text("mine.png")
    expect(page.get_by_test_id("question")).to_contain_text(wsl_viz.explain(PICTURE, trained).answer)
    press(page, "Present")
    expect(page.get_by_test_id("status")).to_be_hidden()
    for position in ("Lesson 4", "Lesson 3 · 2 of 2"):
        page.keyboard.press("ArrowLeft")
        expect(page.get_by_test_id("position")).to_have_text(position)
        expect(page.get_by_test_id("question")).not_to_be_empty()
    expect(page).to_have_url(re.compile(r"learn.html\?lesson=3&part=2&present=1"))
    expect(page.get_by_test_id("lesson").get_by_role("link")).to_have_count(0)


@on_request
def test_a_corrected_detector_finds_the_same_objects_whole_and_in_tiles(page, host):
    model = spot_detector(muted=BLUE).tiled("auto")
    visit(page, host.export(model, "detector"))
    scene = spotted(1000, 700, [(100, 100), (500, 320), (850, 560)])
    whole = spotted(448, 448, [(60, 60), (300, 280)])
    whole.paste(BLUE, (40, 300, 140, 400))
    whole.paste(GREEN, (300, 40, 400, 140))
    for name, image, count in (("scene.png", scene, 3), ("whole.png", whole, 2)):
        evidence = assert_same(page, model, png(name, image))
        assert len(evidence.segment().objects) == count and evidence.tiled == (image is scene)
        expect(page.get_by_test_id("count")).to_have_text(f"{count} found")
    expect(page.get_by_test_id("stage").locator(".hatching")).to_be_attached()
    page.get_by_test_id("unfamiliar").click()
    expect(page.get_by_role("button", name="Unusual")).to_have_attribute("aria-pressed", "true")


def imported(tmp_path):
    timm.models.save_for_hf(stirred(lambda: timm.create_model("test_convnext", num_classes=3)), tmp_path / "theirs")
    return wsl_viz.import_model(tmp_path / "theirs", "theirs")


def clicked_at_two_scales(_):
    clicks = {"red": [wsl_viz.Click(PICTURE, 70, 70)], "green": [wsl_viz.Click(PICTURE, 220, 160)]}
    model = wsl_viz.from_clicks(clicks, encoder := wsl_viz.Encoder(str(BACKBONE), 96))
    joined = wsl_viz.Model.of([encoder, replace(encoder, region_scale=0.5)], model.heads * 2, model.classes)
    return replace(joined, fusion=Fusion(torch.linspace(-0.3, 0.6, 8).view(2, 4), torch.ones(2)))


def words(_):
    return wsl_viz.load_model(SAVED)


@pytest.mark.parametrize("make", [imported, clicked_at_two_scales, words])
@on_request
def test_other_kinds_of_model(page, host, make, tmp_path, monkeypatch):
    monkeypatch.chdir(FORMATS)
    model = make(tmp_path)
    visit(page, host.export(model, make.__name__, examples=PICTURE))
    evidence = assert_same(page, model, png("coffee.png", example_photo("coffee").pixels))
    frame = page.get_by_test_id("stage").locator(".frame")
    crop = frame.evaluate("node => [0, 1, 2, 3].map((i) => parseFloat(node.style.getPropertyValue(`--crop${i}`)))")
    assert np.where(np.isnan(crop), [0, 0, 100, 100], crop) / 100 == pytest.approx(evidence.grid.crop, abs=0.01)
    assert_same(page, model, png("blank.png", painted(100, 100)))


@pytest.mark.skipif(not FIREFOX, reason="Firefox is not installed")
@on_request
def test_firefox_gives_the_same_score(site, trained, tmp_path):
    (file := tmp_path / "phone.jpg").write_bytes(phone_photo(PICTURE, (1500, 2000)))
    with firefox(tmp_path) as tab:
        tab.open(site)
        tab.upload(file)
        until(lambda: tab.look("[data-testid=stage] img[alt^=phone]") and tab.look("[data-state=ready]"), "an answer")
        score = float(tab.read("[data-testid=class-score]"))
        assert score == pytest.approx(wsl_viz.explain(file, trained).scores.max(), abs=SLACK) and tab.errors == []


@on_request
def test_a_second_export_replaces_only_the_site_s_own_files(host, site, tmp_path, capsys):
    out = shutil.copytree(host.root / "some" / "trained", tmp_path / "site")
    (out / "CNAME").write_text("mine")
    (photo := tmp_path / "private" / "phone.jpg").parent.mkdir()
    photo.write_bytes(phone_photo(PICTURE, (220, 300)))
    model = FORMATS / "model-2"
    assert main(["export", str(model), "--format", "web", "--out", str(out), "--example", str(photo)]) == 0
    assert "licence of the backbone" in capsys.readouterr().err
    names = {"CNAME", "LICENCES.txt", "assets", "index.html", "service-worker.js", folder.MANIFEST}
    assert {file.name for file in out.iterdir()} == names and not list(out.glob("assets/lesson*"))
    assert "Copyright (c) Microsoft Corporation" in (out / "LICENCES.txt").read_text(encoding="utf-8")
    pictures = [Image.open(file) for file in out.glob("assets/*") if file.suffix in (".jpg", ".png")]
    assert len(pictures) == 3 and all(one.width / one.height == pytest.approx(220 / 300, abs=0.01) for one in pictures)
    assert not any(one.getexif() for one in pictures)
    graph = b"".join(gzip.decompress(part.read_bytes()) for part in out.glob("assets/model.onnx*"))
    for content in (graph, *(file.read_bytes() for file in out.rglob("*") if file.is_file())):
        assert str(tmp_path).encode() not in content and str(FORMATS.parent.parent).encode() not in content


def test_a_counter_counts_a_scene_in_tiles(host, page, tmp_path):
    model = wsl_viz.train(dot_set(tmp_path / "dots"), "dots", target="count", backbone=str(BACKBONE), sizes=(SIDE,))
    page.goto(host.export(model, "counter", examples=[dotted(2, 0)[0]]))
    expect(page.get_by_test_id("answer")).to_have_text("dots: 2")
    expect(page.get_by_role("heading", level=1)).to_have_text("dots predicts a count: dots")
    scene = Image.fromarray(np.hstack([dotted(4, 2 * seed)[0] for seed in range(3)]))
    give(page, png("scene.png", scene))
    value, low, high, _ = wsl_viz.explain(scene, model).estimates["dots"]
    expect(page.get_by_test_id("answer")).to_have_text(f"dots: {value:g}")
    ends = re.findall(r"\d+", page.get_by_test_id("interval").inner_text().partition(":")[2])
    assert list(map(int, ends)) == [low, high]
    assert page.locator("path.points:not(.halo)").get_attribute("d").count("M") == value > 9
    give(page, png("corner.png", dotted(3, 100)[0].crop((0, 0, 56, 56))))
    expect(page.get_by_test_id("answer")).to_have_text("Unlike anything it learned")
