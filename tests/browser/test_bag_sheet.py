import re

import numpy as np
import pytest

import wsl_viz
from tests.browser.assertions import expect
from tests.browser.explore_actions import png, set_sliders, shown_score, upload
from tests.browser.forms import button, choose, give_path, run_job, visit
from tests.image_bags.synthetic import TINY, burst, bursts


def test_a_bag_is_a_contact_sheet_whose_images_open(page, owner, tmp_path, monkeypatch):
    monkeypatch.setenv("WSL_VIZ_HOME", str(owner.home))
    model = wsl_viz.train(data := bursts(tmp_path / "bursts"), "of-bursts", bag_by="folder", k_plus="5%", **TINY)
    frames = burst("red", 6)
    values = np.sort([one.class_maps[model.label("red")] for one in wsl_viz.explain(frames, model)], axis=None)
    page.goto(f"{owner.url}/?model=of-bursts")
    expect(page.get_by_role("button", name="As one bag")).to_be_visible()
    upload(page, *(png(f"{number}.png", frame) for number, frame in enumerate(frames)))

    cells = page.get_by_test_id("sheet").get_by_role("button")
    expect(cells).to_have_count(4)
    expect(page.get_by_test_id("answer")).to_contain_text("red")
    expect(cells.first).to_contain_text("2.png")
    set_sliders(page, k_plus=3, k_minus=20, alpha=0.5)
    expect(cells.first).to_contain_text("3 in h+")
    assert shown_score(page) == pytest.approx(values[-3:].mean() + 0.5 * values[:20].mean(), abs=0.02)

    cells.first.click()
    expect(page.get_by_alt_text("2.png, with the evidence for red")).to_be_visible()
    page.get_by_role("button", name="Back to the bag").click()
    expect(cells).to_have_count(4)
    expect(page.get_by_test_id("k-plus")).to_have_value("3")
    page.reload()
    expect(cells).to_have_count(4)
    expect(page.get_by_test_id("k-plus")).to_have_value("3")

    visit(page, "Evaluate")
    button(page, "Choose data").click()
    give_path(page, data)
    expect(page.get_by_text("of-bursts knows")).to_be_visible()
    page.keyboard.press("Escape")
    choose(page, "Split", "train")
    expect(page.get_by_text("so its scores are too high")).to_be_visible()
    expect(button(page, "Retrain and compare")).to_have_count(0)
    run_job(page, "Evaluate")
    button(page, "Open in Explore").first.click()
    expect(cells.first).to_be_visible()
    page.reload()
    cells.first.click()
    expect(page.get_by_alt_text(re.compile(r"\.png, with the evidence"))).to_be_visible()
