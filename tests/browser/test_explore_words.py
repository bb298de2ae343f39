"""The viewer's sentences, colours and keys, on exported pages whose maps are made up."""

import re
from dataclasses import asdict, replace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import wsl_viz
from tests.browser.accessibility import serious_faults
from tests.browser.exploring import press, set_sliders
from tests.evidence.making import GREEN, RED, colour_evidence, painted
from wsl_viz.viewer import payload
from wsl_viz.viewer.assets import script

NAMES = ("ant", "bee", "cod", "doe")
GREY = Image.new("RGB", (120, 80), "grey")
TELL = """cases => {
    %s;
    return cases.map(([sent, view]) => {
        const scene = new Scene(sent), { maps } = scene, map = maps[view.label];
        return inWords({ scene, view, maps, map, regions: map.regions(view), result: scene.rank(view) });
    });
}"""
SIDES = {"left": (0, -1), "right": (0, 1), "upper": (1, -1), "top": (1, -1), "lower": (1, 1), "bottom": (1, 1)}


def made_up(random):
    maps = random.normal(random.normal(0, 1.5, (4, 1, 1)), 1, (4, 4, 6)).astype(np.float32)
    evidence = wsl_viz.Evidence.from_maps(GREY, maps, NAMES)
    config = evidence.model.config.model_copy(update={"multi_label": bool(random.integers(2))})
    k_plus, k_minus = random.choice([1, 2, 5, 24]), random.choice([0, 1, 3, 24])
    evidence = replace(evidence, model=replace(evidence.model, config=config))
    return evidence.with_settings(k_plus=int(k_plus), k_minus=int(k_minus), alpha=random.choice([0, 0.05, 0.5, 1]))


def check_place(evidence, clause, regions):
    offsets = evidence.grid.centres(regions) - np.divide(GREY.size, 2)
    for word in SIDES.keys() & set(clause.split()):
        axis, way = SIDES[word]
        assert np.mean(way * offsets[:, axis] > 0) >= 0.7


def check(evidence, label, words):
    found, values, why = evidence[label], evidence.class_maps[label].ravel(), words["evidence"]
    against, (plus, minus) = found.score - found.top, evidence.regions(label)
    best = NAMES[evidence.ranking[0]]
    assert (words["title"] == "No class is present") == (not evidence.present)
    assert not evidence.present or best in words["title"].lower()
    assert not words["second"].startswith("Not") or label not in evidence.present
    claims = {
        "No region speaks for": values.max() <= 0,
        "even its best regions speak against": found.top <= 0 < values.max(),
        "switched off": against == 0,
        "nothing speaks against": values.min() >= 0,
        "worst regions do not speak against": found.low >= 0,
        "counts for little": 0 < -against < 0.1 * found.top,
        "as much weight": 0 < -against < found.top,
        "with more weight": -against >= found.top > 0,
    }
    said = [claim for claim in claims if claim in why]
    assert len(said) == 1 and claims[said[0]], why
    support, _, objection = why.partition(f"for “{NAMES[label]}”")
    if found.top > 0:
        check_place(evidence, support, plus[values[plus] > 0])
        check_place(evidence, objection, minus[values[minus] < 0])
    if like := re.search("more like “(...)”", why):
        assert evidence.class_maps[NAMES.index(like[1])].ravel()[minus[values[minus] < 0]].mean() > 0
    unopposed = evidence.with_settings(alpha=0).present
    assert bool(words["turn"]) == (set(unopposed) != set(evidence.present))
    assert {NAMES.index(name) for name in re.findall("“(...)”", words["turn"])} <= set(unopposed)
    return said[0]


def test_every_sentence_is_true_of_pythons_numbers(page):
    random = np.random.default_rng(0)
    cases = [(made_up(random), int(random.integers(4))) for _ in range(300)]
    sent = [(payload.scene(one) | {"unlike": False}, asdict(one.pooling) | {"label": label}) for one, label in cases]
    told = page.evaluate(TELL % script("explore/viewer.js").replace("export ", ""), sent)
    assert len({check(*case, words) for case, words in zip(cases, told, strict=True)}) == 8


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
