import re

import pytest

from tests.browser.accessibility import serious_faults, tab_to
from tests.browser.assertions import expect
from tests.browser.explore_actions import png, press, set_sliders, shown_score, stage_photo, upload
from wsl_viz.examples import example_photo
from wsl_viz.lessons.course import SCREENS

MARKUP = "<img src=x> **a**.png"
# What a student who has understood would predict, and the keys that try it once the first control has the focus.
STUDENT = {
    "burst": ("It stays the same", ["End"]),
    "bag": ("It stays the same", ["End"]),
    "grids": ("In between", ["End"]),
    "pooling": ("No", ["End"]),
    "flip": ("0.5", ["End"]),
    "practice": ("0.8", ["End"]),
    "training": ("Masks", ["Tab", "Enter"]),
    "modalities": ("It stays the same", ["End"]),
    "collapse": ("The same thing", ["End"]),
    "mask": ("Under a third", ["End"]),
    "gate": ("Yes", ["Home"]),
    "family": ("It rises", ["Tab", "Enter"] * 3),
    "shortcut": ("Hardly any", ["Tab", "Enter"]),
    "reliance": ("A", ["Enter"]),
    "mending": ("Nearly all", ["Enter", "Tab", "Enter", "Tab", "Enter"]),
}
SPILLING = """course => [...course.querySelectorAll(".card, .step, .lesson-stage, .foot")]
    .filter(part => part.scrollWidth > part.clientWidth + 6 || part.scrollHeight > part.clientHeight + 6)
    .map(part => part.className)"""
# The course writes the address in the middle of the update that brings an upload.
PRESS_DURING_UPDATE = """course => {
    const write = history.replaceState;
    history.replaceState = (...values) => {
        history.replaceState = write;
        history.replaceState(...values);
        [...course.querySelectorAll("a")].find(link => link.textContent === "Open in Explore").click();
    };
}"""


def open_learn(page, server, query=""):
    page.goto(f"{server.url}/learn{query}")
    page.get_by_test_id("lesson").wait_for()


def numbers(locator):
    return [float(found.replace("−", "-")) for found in re.findall(r"−?\d+\.\d+", locator.inner_text())]


def faults(page, scheme):
    """What axe finds serious, and the parts of the screen that their content spills out of."""
    return serious_faults(page, [scheme]) + page.get_by_test_id("course").evaluate(SPILLING)


def test_a_student_takes_every_lesson_with_the_keyboard_alone(page, server):
    open_learn(page, server)
    page.get_by_role("button", name="Lesson 1").press("Enter")
    for screen in SCREENS:
        prediction, keys = STUDENT[screen.kind]
        expect(page.get_by_test_id("position")).to_contain_text(f"Lesson {screen.lesson}")
        choice = page.get_by_role("group", name="Your prediction").get_by_role("button", name=prediction, exact=True)
        choice.wait_for()
        tab_to(page, choice, 12)
        page.keyboard.press("Enter")
        assert page.get_by_test_id("answer").inner_text() == "Now try it."
        tab_to(page, page.locator(".inputs :is(input, button)").first, 12)
        for key in keys:
            page.keyboard.press(key)
        expect(page.get_by_test_id("outcome")).not_to_be_empty()
        assert page.get_by_test_id("outcome").inner_text().strip() == "As you predicted.", screen.kind
        assert not re.search("NaN|undefined|null|Infinity", page.get_by_test_id("lesson").inner_text())
        assert faults(page, "light") == [], screen.kind
        expect(page.get_by_role("button", name="Next")).to_be_in_viewport(ratio=0.99)
        tab_to(page, page.get_by_role("button", name="Next"), 12)
        page.keyboard.press("Enter")

    page.set_viewport_size({"width": 375, "height": 700})
    for screen in reversed(SCREENS):
        assert faults(page, "dark") == [], screen.kind
        page.keyboard.press("ArrowLeft")
    expect(page.get_by_test_id("position")).to_have_text("Lesson 1 · 1 of 2")


def test_answers_follow_the_numbers_on_screen_and_the_presenter_has_arrow_keys(page, server):
    open_learn(page, server, "?lesson=2&example=nothing")
    expect(page.get_by_role("alert")).to_contain_text("no example “nothing”")
    press(page, "In between")
    page.get_by_label("Bag A, row 1, column 1").press("ArrowRight")
    page.keyboard.type("-4")
    press(page, "Show me")
    assert numbers(page.get_by_test_id("bag-A")) == [pytest.approx((9 + 1 + 1 - 4) / 16, abs=0.006)]
    page.get_by_label("Bag A, row 2, column 4").fill("2")
    assert page.get_by_test_id("answer").inner_text().startswith("Max picks B")
    expect(page.locator(".choices .right")).to_have_text(["Max", "In between"])

    def type_size():
        return page.get_by_test_id("question").evaluate("node => parseFloat(getComputedStyle(node).fontSize)")

    usual = type_size()
    press(page, "Present")
    expect(page.get_by_test_id("stHeader")).to_be_hidden()
    assert type_size() > 1.25 * usual
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile(r"lesson=3&present=1"))
    page.get_by_test_id("alpha").wait_for()
    page.keyboard.press("ArrowUp")
    expect(page.get_by_test_id("alpha")).to_have_value("0.05")
    expect(page.get_by_test_id("flip")).to_be_hidden()
    page.keyboard.press("a")
    assert page.get_by_test_id("course").evaluate(SPILLING) == []

    subplots, [flip] = page.locator(".subplot"), numbers(page.get_by_test_id("flip"))
    (top_a, low_a, _), (top_b, low_b, _) = (numbers(subplot.locator("figcaption")) for subplot in subplots.all())
    assert flip == pytest.approx((top_a - top_b) / (low_b - low_a), abs=0.02)
    for winner, alpha in enumerate((flip - 0.02, flip + 0.02)):
        set_sliders(page, alpha=round(alpha, 2))
        expect(subplots.nth(winner)).to_contain_class("winner")
    page.keyboard.press("a")
    expect(page.get_by_test_id("flip")).to_be_hidden()
    expect(page.get_by_test_id("alpha")).to_have_value("0")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_test_id("answer")).to_contain_text("Max picks B")
    page.keyboard.press("h")
    expect(page.get_by_test_id("answer")).to_have_text("Make a prediction, then try it.")
    expect(page.get_by_label("Bag A, row 2, column 4")).to_have_value("2")
    expect(page.get_by_role("button", name="Hide answers")).to_be_hidden()
    page.keyboard.press("Escape")
    expect(page.get_by_test_id("stHeader")).to_be_visible()


def test_after_a_rehearsal_the_lecture_starts_afresh_and_goes_on_past_explore(page, server):
    open_learn(page, server, "?lesson=3")
    k = page.get_by_test_id("k").input_value()
    set_sliders(page, k=30, alpha=1)
    press(page, "Hide answers")
    press(page, "Present")
    expect(page.get_by_test_id("position")).to_have_text("Lesson 1 · 1 of 2")
    for _ in range(4):
        page.keyboard.press("ArrowRight")
    expect(page.get_by_test_id("k")).to_have_value(k)
    page.keyboard.press("a")
    expect(page.get_by_test_id("flip")).to_be_visible()

    page.get_by_role("link", name="Open in Explore").click()
    expect(page.get_by_test_id("verdict")).to_be_visible()
    expect(page.get_by_test_id("stHeader")).to_be_visible()
    page.go_back()
    expect(page.get_by_test_id("flip")).to_be_visible()
    expect(page.get_by_test_id("stHeader")).to_be_hidden()
    page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile("lesson=3&part=2&present=1"))


def test_a_lesson_is_repeated_on_an_upload_which_follows_a_link_to_explore(page, server):
    open_learn(page, server, "?lesson=6&part=2")
    upload(page, png(MARKUP, example_photo("cat").within(200)))
    expect(page.get_by_text(MARKUP)).to_be_visible()
    expect(page.get_by_test_id("mask-legend")).to_have_text("cat")
    press(page, "Next")
    expect(page).to_have_url(re.compile("lesson=7&upload="))
    page.reload()
    expect(page.get_by_text(MARKUP)).to_be_visible()
    other = page.context.browser.new_page()
    other.goto(page.url)
    expect(other.get_by_role("alert")).to_contain_text("no longer here")
    other.close()
    press(page, "WELDON")
    score = shown_score(page)
    expect(page.get_by_role("link", name="Train the SVMs in Bags")).to_have_attribute("href", "bags")
    page.get_by_role("link", name="Open in Explore").click()
    expect(stage_photo(page)).to_have_attribute("alt", f"{MARKUP}, with the evidence for cat")
    assert shown_score(page) == pytest.approx(score, abs=2e-3)
    for come_back in (page.go_back, page.get_by_role("link", name="Learn").click):
        come_back()
        expect(page.get_by_test_id("position")).to_have_text("Lesson 7")
        expect(page.get_by_text(MARKUP)).to_be_visible()
        expect(page.get_by_role("button", name="WELDON")).to_have_attribute("aria-pressed", "true")
        page.get_by_role("link", name="Open in Explore").click()
        expect(stage_photo(page)).to_be_visible()


def test_a_link_is_followed_although_it_is_pressed_as_an_update_arrives(page, server):
    open_learn(page, server, "?lesson=7")
    page.get_by_test_id("course").evaluate(PRESS_DURING_UPDATE)
    upload(page, png("late.png", example_photo("cat").within(200)))
    expect(stage_photo(page)).to_have_attribute("alt", "late.png, with the evidence for cat")
    expect(page).to_have_title(re.compile("Explore"))
