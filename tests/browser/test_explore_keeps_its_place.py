"""Explore off its usual path, on models so small that they run at once."""

import json
import re
import shutil

import pytest
from PIL import Image

import wsl_viz
from tests.browser.assertions import expect
from tests.browser.explore_actions import (
    choose_model,
    download,
    drop,
    numbers,
    open_explore,
    png,
    press,
    set_sliders,
    shown_score,
    stage_photo,
    upload,
)  # fmt: skip
from tests.evidence.synthetic import GREEN, RED, painted
from tests.harness import new_page
from tests.training.tiny import FORMATS, squares, train
from wsl_viz.colours import to_rgb
from wsl_viz.examples import example_photo

SQUARES = png("squares.png", painted(160, 120, (RED, (10, 10, 60, 60)), (GREEN, (90, 50, 140, 100))))


@pytest.fixture(scope="module", autouse=True)
def models(server, tmp_path_factory):
    """`one` is as the last release imported a classifier: with a pooling to open on that is not its own."""
    folder = server.home / "models"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WSL_VIZ_HOME", str(server.home))
        train(squares(tmp_path_factory.mktemp("fusing") / "squares"), "fused", sizes=(64, 96), epochs=1)
    for name in ("one", "two", "doomed"):
        shutil.copytree(FORMATS / "model-1", folder / name)
    config = json.loads((folder / "one" / "config.json").read_text())
    (folder / "one" / "config.json").write_text(json.dumps(config | {"opening": {"k_plus": 9, "alpha": 0.1}}))
    yield folder
    for name in ("one", "two", "doomed", "fused"):
        shutil.rmtree(folder / name, ignore_errors=True)


def on_stage(page, name):
    expect(stage_photo(page)).to_have_attribute("alt", re.compile(f"^{name},"))


def in_address(page, pattern):
    expect(page).to_have_url(re.compile(pattern))


def test_a_dropped_photos_whole_view_is_in_its_link(page, server, tmp_path):
    open_explore(page, server, "?model=one")
    expect(page.get_by_test_id("alpha")).to_have_value("0.7")
    entries = page.evaluate("history.length")
    assert drop(page.get_by_test_id("stage"), SQUARES)
    on_stage(page, "squares.png")
    set_sliders(page, k_plus=2, alpha=0.2)
    press(page, "Mask")
    expect(page.get_by_test_id("mask-level")).to_have_text("Mask · refined")
    chip = page.get_by_test_id("mask-legend").locator(".chip").first
    colour = to_rgb(chip.evaluate("chip => chip.style.getPropertyValue('--colour')"))
    assert colour in [rgb for _, rgb in Image.open(download(page, "Mask (PNG)", tmp_path)).convert("RGB").getcolors()]
    page.keyboard.press("Escape")
    chip.click()
    press(page, "Modalities")
    page.get_by_title("Switch modality 2 off or on").click()
    press(page, "Why not that?")
    page.get_by_label("The other class").select_option(label="blue")
    press(page, "Models")
    page.get_by_label("The other model").select_option("two")
    in_address(page, "versus=blue&rival=two")
    expect(page.get_by_test_id("verdict")).to_contain_text(re.compile(r"one gives .*\d%, and two gives .*\d%"))
    seen = page.get_by_test_id("viewer").locator(".centre").inner_text(), page.url
    assert "hidden=" in page.url and "off=1" in page.url and page.evaluate("history.length") == entries

    page.reload()
    expect(page.get_by_test_id("verdict")).to_contain_text("two")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.goto("about:blank")
    page.context.clear_cookies()  # as on another computer
    page.goto(seen[1])
    expect(page.get_by_role("alert")).to_contain_text("not here")
    upload(page, SQUARES)
    expect(page.get_by_test_id("verdict")).to_contain_text("two")
    expect(page).to_have_url(seen[1])
    assert page.get_by_test_id("viewer").locator(".centre").inner_text() == seen[0]
    expect(page.get_by_role("alert")).to_have_count(0)

    assert b"left \xe2\x88\x92 right" in download(page, "Figure (SVG)", tmp_path).read_bytes()
    exported, said = download(page, "Live viewer (HTML)", tmp_path), page.get_by_test_id("verdict").inner_text()
    page.keyboard.press("Escape")
    choose_model(page, "two")
    in_address(page, "model=two.*rival=one")
    expect(page.get_by_label("The other model")).to_have_value("one")
    expect(page.get_by_test_id("verdict")).not_to_contain_text("Running")
    page.goto(exported.as_uri())
    expect(page.get_by_test_id("verdict")).to_have_text(said)


def test_each_erasure_is_measured_against_the_photo_before_it_and_edits_stay(page, server, tmp_path):
    open_explore(page, server, "?example=cat&model=one&k_plus=3&tab=whatif")
    sentence, captions = page.get_by_test_id("what-if"), page.locator(".side-by-side:visible figcaption:visible")
    press(page, "Erase h+")
    expect(sentence).to_contain_text("at random")
    first = numbers(captions.nth(1).inner_text())
    press(page, "Erase h+")
    expect(sentence).to_contain_text("after the first edit")
    before, after, control = numbers(" ".join(captions.all_inner_texts()))
    assert [before] == first and after != before
    moves = [move for move in (abs(after - before), abs(control - before)) if move]
    said = sentence.inner_text()
    assert numbers(said) == pytest.approx([before, *moves])

    written = download(page, "Evidence (JSON)", tmp_path)
    scores = {one["name"]: one["score"] for one in json.loads(written.read_text())["classes"]}
    assert "edited" in written.name
    assert scores[page.get_by_test_id("class-name").inner_text()] == pytest.approx(after, abs=0.006)
    assert b"The same area, at random" in download(page, "Figure (SVG)", tmp_path).read_bytes()
    exported, link = download(page, "Live viewer (HTML)", tmp_path), page.url
    page.keyboard.press("Escape")

    press(page, "coffee")
    in_address(page, "example=coffee&model=one&.*k_plus=3&")
    press(page, "Paste")
    expect(sentence).to_contain_text("Click “Source” to pick a patch, then “After”")
    expect(captions.locator("b")).to_have_text(["Source", "Before", "After"])
    after_plate = page.locator(".editable")
    after_plate.click()
    expect(sentence).to_contain_text("The edit")
    press(page, "Paint")
    for key in ("ArrowLeft", "ArrowUp", "Enter"):
        after_plate.press(key)
    expect(sentence).to_contain_text("The last edit")
    press(page, "cat")
    expect(sentence).to_have_text(said)
    for address in (exported.as_uri(), link):
        page.goto(address)
        expect(sentence).to_have_text(said)
    press(page, "Undo")
    expect(sentence).to_contain_text("The edit")

    upload(page, SQUARES)  # the link's model was for the link's photo
    in_address(page, "upload=.*model=voc&")


def test_a_fused_model_shows_its_own_score_and_a_deleted_one_is_let_go(page, server, models, tmp_path):
    evidence = wsl_viz.explain(example_photo("cow").pixels, models / "fused")
    answer = "The scores join all 2 scales."
    open_explore(page, server, "?model=fused")
    expect(page.get_by_test_id("map-note")).to_contain_text(answer)
    expect(page.get_by_test_id("equation")).to_contain_text("other scales")
    score, top, alpha, low, offset = numbers(page.get_by_test_id("equation").inner_text())
    assert score == pytest.approx(evidence.scores.max(), abs=2e-3) and offset
    assert score == pytest.approx(top + alpha * low + offset, abs=1e-3)
    expect(page.get_by_test_id("calibration")).to_have_text("This is its trained setting.")
    press(page, "Mask")
    in_address(page, "tab=mask")
    assert answer in download(page, "Figure (SVG)", tmp_path).read_text(encoding="utf-8")
    exported, score = download(page, "Live viewer (HTML)", tmp_path), shown_score(page)
    page.keyboard.press("Escape")

    choose_model(page, "doomed")
    in_address(page, "model=doomed")
    expect(page.get_by_test_id("map-note")).to_be_hidden()
    (models / "doomed" / "weights.safetensors").unlink()  # a deletion that is half done
    set_sliders(page, alpha=0.5)
    expect(page.get_by_role("alert")).to_contain_text("was renamed or deleted")
    expect(page.get_by_test_id("class-name")).to_have_text("cow")

    page.goto(exported.as_uri())
    expect(page.get_by_test_id("map-note")).to_contain_text(answer)
    assert shown_score(page) == score


def test_the_chosen_model_survives_a_reload_and_uploads_never_vanish_in_silence(page, server):
    open_explore(page, server, "?example=cat&model=one")
    choose_model(page, "two")
    in_address(page, "model=two")
    page.reload()
    on_stage(page, "cat")
    with page.expect_response(lambda response: response.request.method == "DELETE") as released:
        assert drop(page.get_by_test_id("stage"), SQUARES)
    assert released.value.ok
    in_address(page, "upload=.*model=two&")

    upload(page, *(png(f"{shade}.png", Image.new("L", (32, 32), shade)) for shade in range(24)))
    expect(page.get_by_role("alert")).to_contain_text("made room: squares.png")


def test_a_link_that_pastes_from_an_upload_is_restored_by_the_same_file(page, browser, server):
    open_explore(page, server, "?model=one")
    upload(page, SQUARES)
    on_stage(page, "squares.png")
    press(page, "cat")
    on_stage(page, "cat")
    press(page, "What if?")
    press(page, "Paste")
    page.locator(".editable").click()
    expect(page.get_by_test_id("what-if")).to_contain_text("The edit")
    in_address(page, "edits=")

    with new_page(browser) as other:
        open_explore(other, server, page.url.removeprefix(f"{server.url}/"))
        expect(other.get_by_text("Upload the same file")).to_be_visible()
        upload(other, SQUARES | {"name": "renamed.png"})
        expect(other.get_by_test_id("what-if")).to_have_text(page.get_by_test_id("what-if").inner_text())
        expect(other).to_have_url(page.url)
