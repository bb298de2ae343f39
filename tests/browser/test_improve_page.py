import re
import shutil
from urllib.parse import urlencode

import wsl_viz
from tests.audits.planted import train, write_planted
from tests.browser.accessibility import serious_faults
from tests.browser.assertions import expect
from tests.browser.forms import button


def settled(page, grid):
    expect(page.get_by_test_id(grid)).to_have_attribute("aria-busy", "false")


def test_masks_are_marked_picks_are_labelled_and_one_button_retrains(page, owner, monkeypatch, tmp_path):
    monkeypatch.setenv("WSL_VIZ_HOME", str(owner.home))
    data = write_planted(tmp_path / "squares", {"train": 5, "val": 2, "test": 2})
    pool = shutil.move(data / "test", tmp_path / "pool")
    train(data, "rough", epochs=1, k_plus=3)
    page.goto(f"{owner.url}/improve?{urlencode({'model': 'rough', 'data': data})}")
    tiles, dots = page.get_by_test_id("tile"), page.locator(".dot")
    expect(tiles).to_have_count(8)
    expect(tiles.last).to_be_in_viewport(ratio=0.99)
    expect(button(page, "Retrain")).to_be_disabled()
    assert serious_faults(page) == []

    outlines = page.locator(".shapes path").evaluate_all
    before, frame = outlines("(all) => all.map((one) => one.getAttribute('d'))"), tiles.first.locator(".frame")
    frame.click(position={"x": 20, "y": 20})
    frame.click(position={"x": 100, "y": 60}, modifiers=["Shift"])
    expect(frame.locator(".cursor")).to_be_hidden()
    page.keyboard.press("ArrowLeft")
    expect(frame.locator(".cursor")).to_be_visible()
    frame.click(position={"x": 60, "y": 150}, button="right")
    frame.drag_to(frame, source_position={"x": 170, "y": 170}, target_position={"x": 120, "y": 100})
    expect(dots).to_have_text(["+", "−", "−", "+"])
    frame.click(position={"x": 22, "y": 21})
    frame.click(position={"x": 100, "y": 60})
    page.get_by_role("button", name="Undo").click()
    settled(page, "masks")
    assert outlines("(all) => all.map((one) => one.getAttribute('d'))")[1:] != before[1:]
    page.get_by_role("button", name="Next", exact=True).click()
    expect(tiles).to_have_count(2)

    page.reload()
    entries = page.evaluate("history.length")
    page.get_by_role("tab", name="What to label next").click()
    page.get_by_label("A folder of unlabelled images").fill(str(pool))
    page.keyboard.press("Enter")
    expect(page.get_by_test_id("labelled")).to_have_text("0 of 4 labelled")
    guess = tiles.first.locator(".guess").inner_text().partition("?")[0]
    for key in ("Enter", "2", "1", "ArrowLeft", "Delete"):
        page.keyboard.press(key)
    expect(page.locator(".labelled .guess")).to_have_text([f"✓ {guess}", "✓ warm"])
    settled(page, "picks")

    button(page, "Retrain").click()
    expect(page.get_by_text("Saved as rough-2")).to_be_visible()
    expect(page.get_by_test_id("labelled")).to_have_text("0 of 2 labelled")
    expect(page).to_have_url(re.compile("model=rough-2"))
    assert page.evaluate("history.length") == entries
    model = wsl_viz.load_model("rough-2")
    assert (model.config.marks, len(model.seen.learned)) == ("2 points and 1 box in 1 image", 12)
    [box] = (mark for image in model.marks.images.values() for mark in image.marks if mark.x1)
    assert box.x < box.x1 and box.y < box.y1
