"""The viewer's headline, colours and keys, on exported pages whose maps are made up."""

import re

import numpy as np
import pytest
from PIL import Image

from tests.browser.accessibility import serious_faults
from tests.browser.assertions import expect
from tests.browser.explore_actions import press, set_sliders
from tests.evidence.synthetic import GREEN, RED, colour_evidence, painted


def test_with_nothing_present_that_is_the_headline_and_nothing_is_orange(page):
    page.set_content(colour_evidence(painted(160, 160)).to_html())
    expect(page.get_by_test_id("answer")).to_have_text("No class is present")
    strokes = page.locator(".frame path:not(.halo), .bars path:not(.net)").evaluate_all(
        "paths => paths.filter((one) => one.getAttribute('d')).map((one) => getComputedStyle(one).stroke)"
    )
    colours = np.array([re.findall(r"\d+", stroke) for stroke in strokes], dtype=int)
    assert len(colours) >= 4 and (colours[:, 2] > colours[:, 0]).all()
    expect(page.locator(".tag.for")).to_be_hidden()


def test_a_single_label_model_disowns_a_white_picture(page):
    page.set_content(colour_evidence(Image.new("RGB", (160, 160), "white"), multi_label=False).to_html())
    expect(page.get_by_test_id("answer")).to_have_text("Unlike anything it learned")


@pytest.fixture
def exported(page):
    page.set_content(colour_evidence(painted(160, 160, (RED, (80, 0, 160, 80)), (GREEN, (0, 90, 60, 160)))).to_html())
    return page


def test_the_keyboard_reaches_everything_and_its_focus_shows(exported):
    focused, reached = exported.locator(":focus"), []
    for _ in range(13):
        exported.keyboard.press("Tab")
        assert focused.evaluate("node => parseFloat(getComputedStyle(node).outlineWidth)") >= 2
        reached.append(focused.evaluate("node => node.dataset.testid ?? node.textContent"))
    assert {"k-plus", "k-minus", "alpha", "maps", "More settings", "Mask", "Why not that?"} <= set(reached)
    exported.locator(".class-row").first.press("ArrowDown")
    name = focused.get_attribute("title")
    exported.keyboard.press("Enter")
    expect(exported.get_by_test_id("class-name")).to_have_text(name)


def test_no_view_has_a_serious_fault(exported):
    press(exported, "More settings")
    set_sliders(exported, alpha=0.2)
    for tab in ("Evidence", "Modalities", "Mask", "Why not that?"):
        press(exported, tab)
        assert serious_faults(exported) == []
