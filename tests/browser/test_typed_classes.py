import re
import shutil

import pytest

import wsl_viz
from tests.browser.assertions import expect
from tests.browser.explore_actions import open_explore, press, set_sliders, shown_score
from wsl_viz.examples import example_photo


def type_in(page, text):
    page.get_by_label("Search the classes").fill(text)
    page.get_by_label("Search the classes").press("Enter")


def test_typed_names_become_classes_survive_a_reload_and_save(page, server):
    name, chosen = "<b>cup</b>", page.get_by_test_id("class-name")
    rows = page.get_by_test_id("ranking").get_by_role("button")
    open_explore(page, server, "?example=dogs")
    type_in(page, name)
    expect(chosen).to_have_text(name)
    set_sliders(page, alpha=0.6)
    type_in(page, "cup")
    expect(chosen).to_have_text("cup")
    expect(rows).to_have_count(2)
    expect(page.get_by_test_id("alpha")).to_have_value("0.6")

    type_in(page, "not snow")
    expect(page).to_have_url(re.compile(r",cup,\+not\+snow"))
    score = shown_score(page)
    type_in(page, "wolf, not")
    expect(page.get_by_role("alert")).to_contain_text("a thing after")

    page.reload()
    expect(chosen).to_have_text("cup")
    assert shown_score(page) == score
    page.get_by_role("button", name="Words").click()
    page.get_by_role("textbox", name="Classes").fill("cup, not snow")
    page.get_by_role("textbox", name="Classes").press("Enter")
    expect(rows).to_have_count(1)
    page.get_by_label("Name of the model").fill("cups")
    press(page, "Save as a model")
    expect(page).to_have_url(re.compile("model=cups"))
    saved = wsl_viz.explain(example_photo("dogs").pixels, server.home / "models" / "cups", alpha=0.6)
    shutil.rmtree(server.home / "models" / "cups")
    assert saved["cup"].score == pytest.approx(score, abs=0.02) and saved.head.terms


def test_without_the_download_the_search_asks_first_and_offers_near_matches(page, owner):
    offers = page.get_by_test_id("offers")
    open_explore(page, owner, "?example=dogs")
    type_in(page, "coffee cup")
    expect(page.get_by_role("dialog")).to_contain_text("a download")
    press(page, "Not now")
    expect(page.get_by_role("dialog")).to_have_count(0)

    page.get_by_label("Search the classes").fill("airoplane")
    offers.get_by_title("aeroplane, in voc").click()
    expect(page.get_by_test_id("class-name")).to_have_text("aeroplane")
    page.get_by_label("Search the classes").fill("coffee cup")
    offers.get_by_title("coffee mug, in imagenet").click()
    expect(page.get_by_test_id("class-name")).to_have_text("coffee mug")
    expect(offers).to_be_hidden()
