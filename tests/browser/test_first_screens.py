"""Each page as a newcomer first sees it, on a server with no model of theirs, and with no mouse."""

import re

from playwright.sync_api import expect

from tests.browser.accessibility import serious_faults, use_keys
from tests.browser.forms import button, metric, visit

GROUPS = """(nav) => [...nav.children].filter((item) => item.querySelector("a")).map((item) =>
    [getComputedStyle(item, "::before").content, new URL(item.querySelector("a").href).pathname])"""


def test_train_shows_a_folder_and_folds_its_settings_away(page, server):
    page.goto(f"{server.url}/train")
    for part in (page.get_by_text("Teach a model"), page.get_by_alt_text("A folder"), button(page, "Train")):
        expect(part).to_be_in_viewport(ratio=0.99)
    expect(page.locator(".js-plotly-plot")).to_be_visible()
    assert not re.search("WILDCAT|dinov2|Advanced are not", page.get_by_test_id("stMain").inner_text())
    assert page.get_by_role("navigation").evaluate(GROUPS) == [
        ['"Explain a photo"', "/"],
        ['"Make a model"', "/train"],
        ["none", "/models"],
        ['"Check a model"', "/evaluate"],
        ["none", "/audit"],
        ['"Study the method"', "/learn"],
        ["none", "/bags"],
    ]
    use_keys(page, page.locator("summary", has_text="Advanced"))
    expect(page.get_by_text("WILDCAT · dinov2-small")).to_be_visible()
    assert serious_faults(page) == []


def test_evaluate_opens_on_a_scored_example_and_always_has_a_case(page, server):
    page.goto(f"{server.url}/train")
    page.get_by_role("radio", name="Upload a zip").click()  # and none is uploaded
    expect(page.get_by_test_id("stFileUploaderDropzone")).to_be_visible()
    visit(page, "Evaluate")
    expect(metric(page, "Images right")).to_contain_text("of 12")
    expect(page.locator(".js-plotly-plot").first).to_be_in_viewport(ratio=0.99)
    assert serious_faults(page) == []

    use_keys(page, page.get_by_role("combobox", name="Split"), "ArrowDown")
    expect(page.get_by_role("option", name="test")).to_be_visible()
    for key in ("End", "Enter"):
        page.keyboard.press(key)
    use_keys(page, button(page, "Evaluate"))
    expect(metric(page, "Images right")).to_contain_text("of 20")
    use_keys(page, page.get_by_role("tab", name="Classes"), "End")
    expect(page.get_by_text("Calibration error")).to_be_visible()
    page.get_by_role("tab", name="Find me a case").press("Enter")
    use_keys(page, button(page, "Open in Explore").first)
    expect(page.get_by_test_id("class-name")).to_have_text(re.compile("spotted|striped"))
    visit(page, "Train")
    expect(page.get_by_role("radio", name="Shapes")).to_be_checked()


def test_models_say_what_they_know(page, server):
    page.goto(f"{server.url}/models")
    expect(page.get_by_text("Knows people, animals")).to_be_in_viewport()
    use_keys(page, page.locator("summary").first)
    expect(page.get_by_text("tvmonitor").first).to_be_visible()
    assert serious_faults(page) == []
    use_keys(page, page.get_by_role("tab", name="All models"), "End")
    page.get_by_role("combobox", name="Label with").press("ArrowDown")
    expect(page.get_by_role("option", name="scenes")).to_contain_text("kinds of place")


def test_an_audit_is_corrected_and_painted_on_by_keyboard(page, server):
    page.goto(f"{server.url}/audit")
    use_keys(page, page.locator("[data-name=spotted] .plus .mute").first)
    expect(page.get_by_test_id("corrections")).to_have_text("1 correction")
    expect(page.get_by_role("group", name="What it relies on")).to_be_focused()
    assert serious_faults(page) == []

    use_keys(page, page.locator(".strip").first)
    use_keys(page, page.get_by_test_id("tile").first.locator(".open"))
    use_keys(page, page.get_by_role("button", name="This is not"))
    use_keys(page, page.get_by_role("application"), "ArrowLeft", "Enter")
    expect(page.get_by_test_id("corrections")).to_have_text("2 corrections")
    assert serious_faults(page) == []
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
