"""The viewer's sentences, held against Python's numbers on made-up maps."""

import re
from dataclasses import asdict, replace

import numpy as np
from PIL import Image

import wsl_viz
from tests.viewer.node import in_node
from wsl_viz.viewer import payload

NAMES = ("ant", "bee", "cod", "doe")
GREY = Image.new("RGB", (120, 80), "grey")
TELL = """([sent, view]) => {
    const scene = new Scene(sent), { maps } = scene, map = maps[view.label];
    return inWords({ scene, view, maps, map, regions: map.regions(view), result: scene.rank(view) });
}"""
SIDES = {"left": (0, -1), "right": (0, 1), "upper": (1, -1), "top": (1, -1), "lower": (1, 1), "bottom": (1, 1)}


def made_up(random):
    maps = random.normal(random.normal(0, 1.5, (4, 1, 1)), 1, (4, 4, 6)).astype(np.float32)
    evidence = wsl_viz.Evidence.from_maps(GREY, maps, NAMES)
    config = evidence.model.config.model_copy(update={"multi_label": bool(random.integers(2))})
    k_plus, k_minus = random.choice([1, 2, 5, 24]), random.choice([0, 1, 3, 24])
    model = replace(evidence.model, config=config)
    evidence = replace(evidence, model=model, prediction=replace(evidence.prediction, task=model.task))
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
    title, second, nothing = words["title"], words["second"], not evidence.present
    assert ("No class is present" in title + second) == nothing
    assert ("knows only 4 classes" in second) == (nothing and best == NAMES[label]) != (NAMES[label] in title.lower())
    assert (title == f"Why not {NAMES[label]}?") == (label not in evidence.present and "knows only" not in second)
    assert nothing or best in (title + second).lower() or "more" in second
    claims = {
        "No region speaks for": values.max() <= 0,
        "the rest of h+ counts for more": found.top <= 0 < values.max(),
        "more weakly": found.top > 0 >= values[plus].min(),
        "switched off": against == 0 and values[plus].min() > 0,
        "nothing speaks against": values.min() >= 0,
        "h− as a whole does not": found.low >= 0 > values.min(),
        "counts for little": 0 < -against < 0.1 * found.top,
        "as much weight": 0 < -against < found.top,
        "with more weight": -against >= found.top > 0,
    }
    said = [claim for claim in claims if claim in why]
    assert len(said) == 1 and claims[said[0]], why
    support, _, objection = why.partition(f"for “{NAMES[label]}”")
    if values.max() > 0:
        check_place(evidence, support, plus[values[plus] > 0])
        check_place(evidence, objection, minus[values[minus] < 0])
    if like := re.search("more like “(...)”", why):
        assert evidence.class_maps[NAMES.index(like[1])].ravel()[minus[values[minus] < 0]].mean() > 0
    unopposed = evidence.with_settings(alpha=0).present
    assert bool(words["turn"]) == (set(unopposed) != set(evidence.present))
    assert {NAMES.index(name) for name in re.findall("“(...)”", words["turn"])} <= set(unopposed)
    return said[0]


def test_every_sentence_is_true_of_pythons_numbers():
    random = np.random.default_rng(0)
    cases = [(made_up(random), int(random.integers(4))) for _ in range(300)]
    sent = [
        (payload.scene(one) | {"outOfDistribution": False}, asdict(one.pooling) | {"label": label})
        for one, label in cases
    ]
    told = in_node("explore/viewer.js", TELL, sent)
    assert len({check(*case, words) for case, words in zip(cases, told, strict=True)}) == 9


def test_an_average_below_zero_still_names_the_regions_that_the_picture_tags():
    maps = np.full((4, 4, 6), -2, np.float32)
    maps[0, :2, :2] = 3
    evidence = wsl_viz.Evidence.from_maps(GREY, maps, NAMES).with_settings(k_plus="100%", k_minus=0)
    [words] = in_node("explore/viewer.js", TELL, [(payload.scene(evidence), asdict(evidence.pooling) | {"label": 0})])
    assert words["evidence"].startswith("Regions at the upper left speak for “ant”, but the rest")


def test_an_offset_counts_in_the_answer_and_is_named():
    evidence = wsl_viz.Evidence.from_maps(GREY, np.arange(4, 0, -1, np.float32).repeat(24).reshape(4, 4, 6), NAMES)
    sent = payload.scene(evidence) | {
        "offsets": [0, 0, 9, 0],
        "offsetName": "x",
        "multiLabel": False,
        "outOfDistribution": False,
    }
    [words] = in_node("explore/viewer.js", TELL, [(sent, asdict(evidence.pooling) | {"label": 2})])
    assert words["title"].startswith("Cod") and words["evidence"].endswith("adds 9.00.") and not words["turn"]


def test_a_mask_of_the_whole_image_or_in_doubt_has_a_warning():
    cases = [[{}, {"values": [1] * 96 + [0] * 4}], [{}, {"values": [1] * 94 + [0] * 6}], [{"maskInDoubt": True}, {}]]
    whole, part, doubtful = in_node("widgets/masks.js", "([scene, mask]) => maskWarning(scene, mask)", cases)
    assert "nearly the whole image" in whole and part == "" and "which part is the object" in doubtful
