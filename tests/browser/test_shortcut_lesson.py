"""Lesson 8's sentences, held against what is on screen beside them."""

import re

from tests.browser.assertions import expect
from tests.browser.explore_actions import png, press, upload
from tests.browser.test_learn_page import open_learn
from wsl_viz.examples import example_photo


def whole_numbers(text):
    return [int(found) for found in re.findall(r"\d+", text)]


def tally(page):
    expect(page.get_by_test_id("tally")).to_contain_text("right")
    return whole_numbers(page.get_by_test_id("tally").inner_text())


def set_aside(page, letters):
    for letter in letters:
        page.get_by_role("group", name="Ignore").get_by_role("button", name=letter).click()


def test_the_shortcut_is_caught_and_found(page, server):
    open_learn(page, server, "?lesson=8")
    scores = []
    for pictures in ("Held out", "Backgrounds swapped"):
        press(page, pictures)
        tiles = page.locator(".answered:visible").all()
        right = sum(one.inner_text().split()[-1] in one.locator("img").get_attribute("alt") for one in tiles)
        assert tally(page) == [right, len(tiles)]
        scores.append(right / len(tiles))
    assert scores[0] > 0.9 and scores[1] < 0.25
    assert whole_numbers(page.get_by_test_id("answer").inner_text()) == tally(page)

    press(page, "Next")
    for place, name in enumerate(("spotted", "striped")):
        press(page, f"Evidence for {name}")
        rows = {row[0]: whole_numbers(row)[0] for row in page.get_by_test_id("concept").all_inner_texts()}
        leader, told = max(rows, key=rows.get), page.get_by_test_id("answer").inner_text()
        assert re.findall(r"([A-F]), a background, gives >?(\d+)%", told)[place] == (leader, str(rows[leader]))
    assert whole_numbers(told)[-1] < 20

    upload(page, png("mine.png", example_photo("cat").within(200)))
    expect(page.get_by_test_id("position")).to_have_text("Lesson 7")


def test_only_setting_the_grounds_aside_removes_it(page, server):
    open_learn(page, server, "?lesson=8&part=3")
    before, count = tally(page)
    press(page, "Show me")
    switches = page.get_by_role("group", name="Ignore")
    grounds, parts = (switches.get_by_role("button", pressed=down).all_inner_texts() for down in (True, False))
    press(page, "Start again")
    set_aside(page, parts)
    assert tally(page)[0] < count / 2
    expect(page.get_by_test_id("answer")).to_have_text("Make a prediction, then try it.")
    set_aside(page, grounds)
    expect(page.get_by_test_id("tally")).to_contain_text("nothing would be left to learn from")
    set_aside(page, parts)
    after, _ = tally(page)
    told = page.get_by_test_id("answer").inner_text()
    *scores, on_beetle, on_beetle_before = whole_numbers(told)
    assert re.findall(r"\b[A-F]\b", told) == grounds and scores == [after, count, before]
    assert after >= 0.95 * count and on_beetle > 80 > 20 > on_beetle_before
    set_aside(page, parts)
    expect(page.get_by_test_id("answer")).to_have_text(re.compile("Without A, B, .* there is no head to score"))
    set_aside(page, grounds + parts)
    expect(page.get_by_test_id("answer")).to_contain_text(f"With nothing ignored it gets {before} of {count}")

    press(page, "Present")
    for key, step in (("ArrowUp", 1), ("ArrowDown", -1)):
        for pressed in range(len(grounds) + 1)[::step][1:]:
            page.keyboard.press(key)
            expect(switches.get_by_role("button", pressed=True)).to_have_text(grounds[:pressed])
    page.get_by_role("link", name="Open in Audit").click()
    expect(page.get_by_role("heading", name="Audit")).to_be_visible()
