"""Each page as a newcomer first sees it, on a server with no model of theirs, and with no mouse."""

import re
import shutil

from PIL import Image

from tests.browser.accessibility import serious_faults, use_keys
from tests.browser.assertions import expect
from tests.browser.explore_actions import png
from tests.browser.forms import button, enter, metric, visit

GROUPS = """(nav) => [...nav.children].filter((item) => item.querySelector("a")).map((item) =>
    [getComputedStyle(item, "::before").content, new URL(item.querySelector("a").href).pathname])"""


def test_train_takes_images_class_by_class_and_folds_its_settings_away(page, server):
    page.goto(f"{server.url}/train")
    for part in (page.get_by_text("Teach a model"), page.get_by_alt_text("A folder"), button(page, "Train")):
        expect(part).to_be_in_viewport(ratio=0.99)
    expect(page.get_by_test_id("stHeaderLogo")).to_be_visible()
    expect(button(page, "Train")).to_be_disabled()
    boxes, notes = page.locator("[class*=st-key-class-box-]"), {"name": "notes.txt", "mimeType": "", "buffer": b"text"}
    for box, colour in enumerate(("red", "blue")):
        files = [png("same name.png", Image.new("RGB", (40 + size, 40), colour)) for size in (0, 1, 2, 2)]
        boxes.nth(box).locator("input[type=file]").set_input_files([*files, notes])
        expect(boxes.nth(box)).to_contain_text(re.compile(r"3 images.*not images: notes\.txt", re.S))
    enter(page.get_by_label("Name of class 2"), "Class 1")
    expect(page.get_by_text("Two classes are called")).to_be_visible()
    enter(page.get_by_label("Name of class 2"), "blue")
    expect(page.get_by_test_id("stImageCaption").filter(has_text="blue").first).to_be_visible()
    page.reload()
    expect(page.get_by_text("single-label · 6 images")).to_be_visible()
    for left in (1, 0):
        button(boxes.filter(has_text="3 images").first, "Remove").click()
        expect(boxes.filter(has_text="3 images")).to_have_count(left)
    expect(button(page, "Train")).to_be_disabled()

    page.get_by_role("radio", name="Shapes").click()
    expect(page.locator(".js-plotly-plot")).to_be_visible()
    assert not re.search("WILDCAT|dinov2|Advanced are not", page.get_by_test_id("stMain").inner_text())
    assert page.get_by_role("navigation").evaluate(GROUPS) == [
        ['"Use a model"', "/"],
        ["none", "/apply"],
        ['"Make a model"', "/train"],
        ["none", "/improve"],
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
    expect(page.get_by_role("region", name="Zip")).to_be_visible()
    visit(page, "Evaluate")
    expect(metric(page, "Images right")).to_contain_text("of 20")
    expect(page.get_by_alt_text(re.compile(r"\d\.jpg")).first).to_be_in_viewport(ratio=0.99)
    assert serious_faults(page) == []

    use_keys(page, page.get_by_role("combobox", name="Split"), "ArrowDown")
    expect(page.get_by_role("option", name="val")).to_be_visible()
    for key in ("End", "Enter"):
        page.keyboard.press(key)
    expect(metric(page, "Images right")).to_contain_text("of 12")
    use_keys(page, page.get_by_role("tab", name="Images"), "End")
    expect(page.get_by_text("Calibration error")).to_be_visible()
    page.get_by_role("tab", name="Effect of h−").press("Enter")
    use_keys(page, button(page, "Open in Explore").first)
    expect(page.get_by_test_id("class-name")).to_have_text(re.compile("spotted|striped"))
    visit(page, "Train")
    expect(page.get_by_role("radio", name="Class by class")).to_be_checked()


def test_models_say_what_they_know(page, server):
    page.goto(f"{server.url}/models")
    expect(page.get_by_text("Knows people, animals")).to_be_in_viewport()
    use_keys(page, page.locator("summary").first)
    expect(page.get_by_text("tvmonitor").first).to_be_visible()
    assert serious_faults(page) == []
    expect(page.get_by_alt_text("The evidence of")).to_have_count(6)
    visit(page, "Apply")
    page.get_by_role("combobox", name="Model").press("ArrowDown")
    expect(page.get_by_role("option", name="scenes")).to_contain_text("kinds of place")


def test_an_audit_is_corrected_and_painted_on_by_keyboard(page, server):
    shutil.rmtree(server.home / "corrections", ignore_errors=True)
    page.goto(f"{server.url}/audit")
    use_keys(page, page.locator("[data-name=spotted] .plus .mute").first)
    expect(page.get_by_test_id("corrections")).to_have_text("1 correction")
    expect(page.get_by_role("group", name="What it relies on")).to_be_focused()
    expect(page.get_by_test_id("other-background")).to_contain_text("of the evidence for striped still lies on")
    assert serious_faults(page) == []

    use_keys(page, page.locator(".strip").first)
    use_keys(page, page.get_by_test_id("tile").first.locator(".open"))
    use_keys(page, page.get_by_role("button", name="This is not"))
    use_keys(page, page.get_by_role("application"), "ArrowLeft", "Enter")
    expect(page.get_by_test_id("corrections")).to_have_text("2 corrections")
    assert serious_faults(page) == []
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
