import re
import shutil
from urllib.parse import urlencode

import pytest

import wsl_viz
from tests.audits.planted import mark_concepts, train, write_planted
from tests.browser.assertions import expect
from tests.browser.forms import button, file_from
from tests.harness import new_page
from wsl_viz.data.reading import read_dataset

MARKUP = "<img src=x onerror=alert(1)> & co"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).locator("visible=true").first.click()


def corrections(page, count):
    expect(page.get_by_test_id("corrections")).to_have_text(f"{count} correction{'s' * (count != 1)}")


def score(page, split):
    return float(page.locator(f"[data-split={split}] b").inner_text().strip("%"))


@pytest.fixture
def own(owner, monkeypatch, tmp_path):
    """A planted set, with the served home as this process's own."""
    monkeypatch.setenv("WSL_VIZ_HOME", str(owner.home))
    return write_planted(tmp_path / "marks")


def test_a_shortcut_is_found_corrected_explored_and_saved(page, owner, own, tmp_path):
    [mark, *_] = mark_concepts(audit := wsl_viz.audit(own, train(own, "marked")))
    showing = [split for split, area in zip(audit.images.splits, audit.concepts.areas[:, mark], strict=True) if area]
    page.goto(f"{owner.url}/audit?{urlencode({'model': 'marked', 'data': own})}")
    leading = page.locator("[data-name=warm] .plus [data-testid=concept]").first
    expect(leading).to_have_attribute("data-concept", str(mark))
    assert score(page, "test") <= 20
    expect(leading.get_by_test_id("whole").locator("img")).to_have_attribute("alt", re.compile("warm"))
    expect(leading).not_to_contain_text("100% → 100%")
    expect(page.locator("[data-split]").first).to_have_attribute("data-split", "test")

    leading.locator(".strip").click()
    expect(page.get_by_test_id("count")).to_have_text(f"{len(showing)} images")
    page.get_by_label("Right or wrong").select_option("right")
    page.get_by_label("Split").select_option("val")
    expect(page.get_by_test_id("tile")).to_have_count(showing.count("val"))
    page.get_by_role("button", name="Ignore this pattern").dblclick()
    corrections(page, 1)
    assert score(page, "test") >= 90

    page.get_by_test_id("tile").first.get_by_text("Explore").click()
    expect(page.get_by_test_id("legend").first).to_contain_text("ignored")
    page.get_by_role("link", name="Back to Audit").click()
    expect(page.get_by_label("Split")).to_have_value("val")
    corrections(page, 1)
    page.reload()
    corrections(page, 1)

    page.get_by_test_id("tile").first.locator(".open").click()
    press(page, "This is warm")
    page.locator(".inspector .frame").click()
    corrections(page, 2)
    page.get_by_label("Label", exact=True).select_option("cold")
    corrections(page, 3)
    press(page, "Close")
    assert score(page, "val") < 100
    press(page, "Undo")
    press(page, "Undo")
    corrections(page, 1)
    assert score(page, "val") == 100

    press(page, "Two models")
    expect(page.get_by_test_id("change").first).to_contain_text("Before")
    press(page, "Suspect labels")
    press(page, "Exclude")
    corrections(page, 2)
    page.get_by_role("button", name="Download").click()
    download = file_from(button(page, "Labels, as a table for Train"))
    assert len(read_dataset(shutil.copy(download.path(), tmp_path / "labels.csv")).splits["train"]) == 23
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Save as a model").click()
    press(page, "Save")
    expect(page.get_by_text("Saved as marked-corrected")).to_be_visible()
    assert f"Concept {mark} is ignored." in wsl_viz.load_model("marked-corrected").config.corrections

    page.keyboard.press("Escape")
    press(page, "Undo")
    press(page, "Undo")
    press(page, "Two models")
    page.get_by_label("Compare with").select_option("marked-corrected")
    expect(page.get_by_test_id("both-scores")).to_contain_text("marked-corrected → marked")
    expect(page.get_by_role("button", name="Broken")).to_have_attribute("aria-pressed", "true")


def test_corrections_outlive_the_tab_and_two_tabs_add_to_them(page, browser, owner, own):
    train(own, "shared")
    address = f"{owner.url}/audit?{urlencode({'model': 'shared', 'data': own, 'tab': 'suspects'})}"
    with new_page(browser) as other:
        for tab in (page, other):
            tab.goto(address)
            tab.get_by_test_id("suspect").first.wait_for()
        press(other, "Exclude")
        corrections(other, 1)
    press(page, "What it relies on")
    page.locator("[data-name=warm] .plus .mute").first.click()
    corrections(page, 2)

    page.goto(f"{owner.url}/models")
    page.evaluate("sessionStorage.clear()")
    page.goto(address)
    corrections(page, 2)
    assert score(page, "test") >= 90
    page.get_by_test_id("corrections").click()
    listed = page.locator(".log li")
    listed.filter(has_text="is left out").get_by_role("button", name="Take back").click()
    expect(listed).to_have_text([re.compile("is ignored")])
    for title, count in (("Undo", 2), ("Redo", 1), ("Undo", 2), ("Undo", 1), ("Undo", 0), ("Redo", 1)):
        press(page, title)
        corrections(page, count)
    assert score(page, "test") >= 90


def test_a_large_set_is_encoded_and_refitted_by_jobs_and_its_grid_keeps_its_place(page, owner, own, tmp_path):
    train(own, "for many")
    many = write_planted(tmp_path / "many", {"train": 300, "test": 5})
    page.goto(f"{owner.url}/audit?{urlencode({'model': 'for many', 'data': many})}")
    expect(page.get_by_text("Encoding the images for for many")).to_be_visible()
    page.locator("[data-name=warm] .plus .mute").first.click()
    expect(page.get_by_text("Refitting for many")).to_be_visible()
    press(page, "Images")
    shelf = page.locator(".virtual-grid:visible")
    shelf.evaluate("shelf => shelf.scrollTop = 9000")
    corrections(page, 1)
    assert score(page, "test") >= 90
    assert 0 < page.get_by_test_id("tile").count() < 50
    page.get_by_test_id("tile").nth(10).get_by_text("Explore").dispatch_event("click")  # click() would scroll to it
    page.get_by_test_id("class-score").wait_for()
    page.go_back()
    assert shelf.evaluate("shelf => shelf.scrollTop") == 9000


def test_the_report_works_offline_and_names_stay_text(page, tmp_path):
    data = write_planted(tmp_path / "marks")
    for split in data.iterdir():
        (split / "warm").rename(split / MARKUP)
    shutil.copy(data / "train" / "cold" / "0.png", data / "test" / "cold" / "leak.png")
    wsl_viz.audit(data, train(data)).save(tmp_path / "out")
    requests = []
    page.on("request", lambda request: requests.append(request.url[:5]))
    page.goto((tmp_path / "out" / "report.html").as_uri())
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    press(page, "Duplicates (1)")
    expect(page.get_by_test_id("duplicate")).to_contain_text("In two splits · the same")
    press(page, "Images")
    page.get_by_label("Class").select_option(MARKUP)
    page.get_by_label("Order").select_option("unsure")
    chances = [int(text.split()[-1].strip(">%")) for text in page.locator(".panel .line:visible").all_inner_texts()]
    assert len(chances) == 20 and chances == sorted(chances)
    assert set(requests) <= {"file:", "data:"}
    assert page.get_by_role("button", name="Ignore this pattern", include_hidden=True).count() == 0
