"""A counter on the Train, Evaluate, Explore and Audit pages."""

import re
from urllib.parse import urlencode

import pytest
from PIL import Image

import wsl_viz
from tests.browser.assertions import expect
from tests.browser.explore_actions import png, upload
from tests.browser.forms import button, choose, enter, give_path, metric, visit
from tests.numbers.synthetic import SIDE, dot_set, dotted
from tests.training.tiny import BACKBONE


def count_in_box(page, right):
    frame = page.get_by_test_id("stage").locator(".frame").bounding_box()
    page.mouse.move(frame["x"] + 2, frame["y"] + 2)
    page.mouse.down()
    page.mouse.move(frame["x"] + right * frame["width"] - 2, frame["y"] + frame["height"] - 2, steps=3)
    page.mouse.up()
    return int(re.search(r"\d+", page.get_by_test_id("box-count").inner_text())[0])


def test_from_a_column_of_counts_to_points(owner, page, tmp_path, monkeypatch):
    monkeypatch.setenv("WSL_VIZ_HOME", str(owner.home))
    data = dot_set(tmp_path / "dots")
    wsl_viz.train(data, "dots", target="count", backbone=str(BACKBONE), sizes=(SIDE,))
    page.goto(f"{owner.url}/train")
    give_path(page, data)
    choose(page, "Labels are", "a count")
    expect(page.locator(".xtitle", has_text="dots")).to_be_visible()

    visit(page, "Evaluate")
    enter(page.get_by_role("textbox", name="Path of the true points"), tmp_path / "test-points.csv")
    button(page, "Evaluate").click()
    expect(metric(page, "Point F1")).to_be_visible()
    expect(page.locator(".scatterlayer .point")).to_have_count(6)
    expect(page.get_by_text(re.compile(r"^True \d, predicted"))).to_have_count(3)

    max(page.locator(".scatterlayer .point").all(), key=lambda point: point.bounding_box()["x"]).click(force=True)

    expect(page.get_by_test_id("answer")).to_have_text(re.compile(r"dots: [5-7]$"))
    count = int(page.get_by_test_id("answer").inner_text()[-1])
    score, raises, lowers = (
        float(one) for one in page.get_by_test_id("equation").locator("b:visible").all_inner_texts()
    )
    assert score == pytest.approx(raises - lowers) == pytest.approx(count, abs=0.5)
    expect(page.get_by_test_id("interval")).to_contain_text("90% interval")
    expect(page.get_by_test_id("k-plus")).to_have_count(0)
    dots = page.get_by_test_id("stage").locator("path.points:not(.halo)").get_attribute("d")
    across = [float(x) for x in re.findall(r"M(\S+)", dots)]
    assert len(across) == count == count_in_box(page, 1)
    assert count_in_box(page, 0.66) == sum(x < 0.66 for x in across)
    upload(page, png("bare.png", dotted(0, 0)[0]))
    expect(page.get_by_test_id("headline")).to_contain_text("so nothing was counted")
    expect(page.get_by_test_id("box-count")).to_be_hidden()
    upload(page, png("sky.png", Image.new("RGB", (SIDE, SIDE), "blue")))
    expect(page.get_by_test_id("answer")).to_have_text("Unlike anything it learned")
    expect(page.get_by_test_id("headline")).not_to_contain_text("interval")

    table = data / "labels.csv"
    table.write_text(table.read_text().replace("train/00.png,0", "train/00.png,6"))
    page.goto(f"{owner.url}/audit?{urlencode({'model': 'dots', 'data': data})}")
    expect(page.get_by_text(re.compile(r"dots: \d, estimated")).first).to_contain_text("train/00.png")
    expect(page.get_by_text(re.compile(r"dots: (\d), estimated \1 "))).to_have_count(0)
