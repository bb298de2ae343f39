import numpy as np
import pytest

import wsl_viz
from tests.browser.assertions import expect
from tests.browser.explore_actions import set_sliders, shown_score
from tests.evidence.synthetic import RED, colour_evidence, painted
from wsl_viz.examples import example_photo


def test_names_stay_text_and_regions_land_on_the_object(page):
    name = "</script><img src=x onerror=alert(1)>"
    evidence = colour_evidence(
        painted(160, 480, (RED, (80, 0, 160, 120))), (name, "green", "blue"), name="<b>.png", shape=(24, 8)
    )
    page.set_content(evidence.to_html())
    expect(page.get_by_test_id("class-name")).to_have_text(name)
    frame = page.get_by_test_id("stage").locator(".frame")
    box, outline = frame.bounding_box(), frame.locator("path.plus").last.bounding_box()
    assert outline["x"] > box["x"] + 0.45 * box["width"]
    assert outline["y"] + outline["height"] < box["y"] + 0.28 * box["height"]
    frame.hover(position={"x": 0.78 * box["width"], "y": 0.1 * box["height"]})
    expect(frame.locator(".tip")).to_contain_text(f"{evidence.class_maps[0, 2, 6]:.2f}")


def test_a_notebook_shows_a_thousand_classes_live(page):
    evidence = wsl_viz.explain(example_photo("coffee").pixels, "imagenet")
    assert len(evidence.to_html().encode()) < 5_000_000
    page.set_content(evidence._repr_html_())
    frame = page.frame_locator("iframe")
    set_sliders(frame, k_plus=3, k_minus=5, alpha=0.5)
    expected = evidence.with_settings(k_plus=3, k_minus=5, alpha=0.5)[evidence.ranking[0]]
    assert shown_score(frame) == pytest.approx(expected.score, abs=2e-3)


def test_each_row_of_the_ranking_has_its_own_bar_to_one_scale(page):
    evidence = colour_evidence(painted(160, 160, (RED, (80, 0, 160, 120))))
    page.set_content(evidence.to_html())
    rows = [row.bounding_box() for row in page.locator(".class-row").all()]
    ticks = page.locator(".ranking > .bars .net").evaluate("""path => {
        const parts = path.getAttribute("d").match(/[^M]+(?=v)/g).map((part) => part.split(" ").map(Number));
        return parts.map(([x, y]) => new DOMPoint(x, y).matrixTransform(path.getScreenCTM()).toJSON());
    }""")
    assert all(row["y"] < tick["y"] < row["y"] + row["height"] for row, tick in zip(rows, ticks, strict=True))
    places, scores = np.array([tick["x"] for tick in ticks]), evidence.scores[evidence.ranking]
    assert (places - places[-1]) / np.ptp(places) == pytest.approx((scores - scores[-1]) / np.ptp(scores), abs=0.01)
    chosen = page.locator(".class-row .net").bounding_box()
    assert chosen["x"] + chosen["width"] / 2 == pytest.approx(places[0], abs=1)
