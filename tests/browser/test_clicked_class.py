import shutil

import pytest
from PIL import ImageOps

import wsl_viz
from tests.browser.accessibility import serious_faults
from tests.browser.assertions import expect
from tests.browser.click_actions import (
    ON_A_DOG,
    ON_THE_OTHER_DOG,
    ON_THE_WALL,
    answered,
    chances,
    click_at,
    start_class,
)
from tests.browser.explore_actions import open_explore, png, press, stage_photo, upload
from wsl_viz.examples import EXAMPLES, example_photo

HEAT = """(canvas, [x, y]) =>
  canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data[3] / 255"""


def heat_at(page, point):
    return page.get_by_test_id("clicked-photo").locator("canvas").evaluate(HEAT, point)


def test_a_class_is_clicked_seen_on_every_photo_and_saved(page, server):
    name, dogs = "<b>spaniel</b>", example_photo("dogs").pixels
    open_explore(page, server, "?example=dogs")
    start_class(page, name)
    click_at(page, ON_THE_WALL, button="right")
    assert chances(page) == {}
    click_at(page, ON_A_DOG)
    first = chances(page)
    assert first.keys() == EXAMPLES.keys() and first["dogs"] > 80 and max(first["wine"], first["mountain"]) < 20
    assert heat_at(page, ON_THE_OTHER_DOG) > 0.4 and heat_at(page, ON_THE_WALL) < 0.15

    page.get_by_title("cat", exact=True).click()
    press(page, "− This is not")
    click_at(page, (0.45, 0.6))
    assert chances(page)["cat"] < first["cat"] / 2 and chances(page)["dogs"] > 80
    press(page, "Undo")
    answered(page)
    assert chances(page) == first

    question = page.get_by_test_id("suggestion")
    expect(question).to_contain_text(f"Is this “{name}”?")
    asked = question.locator("img").get_attribute("src")
    assert serious_faults(page) == []
    press(page, "No")
    expect(page.locator(".click-photos .dot")).to_have_count(3)
    expect(question.locator("img")).not_to_have_attribute("src", asked)
    press(page, "Undo")

    upload(page, png("mirrored.png", ImageOps.mirror(dogs)))
    expect(page.get_by_test_id("clicked-photo").locator("img")).to_have_attribute("alt", "mirrored.png")
    answered(page)
    mirrored = chances(page)["mirrored.png"]
    assert mirrored > 50

    page.get_by_label("Name of the model").fill("voc")
    press(page, "Save as a model")
    expect(page.get_by_test_id("board").get_by_role("alert")).to_contain_text("already exists")
    page.get_by_label("Name of the model").fill("spaniels")
    press(page, "Save as a model")
    expect(page.get_by_test_id("class-name")).to_have_text(name)
    assert stage_photo(page).get_attribute("alt").startswith("mirrored.png")
    saved = wsl_viz.explain(ImageOps.mirror(dogs), server.home / "models" / "spaniels")[name]
    shutil.rmtree(server.home / "models" / "spaniels")
    assert 100 * saved.probability == pytest.approx(mirrored, abs=1.5)


def test_each_class_keeps_its_own_clicks_through_a_visit_to_the_model_and_a_reload(page, server):
    open_explore(page, server, "?example=cat")
    start_class(page, "cat")
    page.get_by_test_id("clicked-photo").press("Enter")
    answered(page)
    cat = chances(page)
    press(page, "Another class")
    page.get_by_title("coffee").click()
    click_at(page, (0.48, 0.35))
    assert chances(page)["coffee"] > 50 > chances(page)["cat"] and cat["cat"] > 50 > cat["coffee"]
    press(page, "Save as a model")
    expect(page.get_by_test_id("board").get_by_role("alert")).to_contain_text("Give each class a name")

    page.get_by_role("button", name="Back to the model").click()
    expect(page.get_by_test_id("class-name")).to_have_text("espresso")
    page.get_by_role("button", name="New class").click()
    answered(page)
    page.reload()
    page.get_by_role("group", name="Classes").get_by_role("button", name="cat").click()
    answered(page)
    assert chances(page) == cat
