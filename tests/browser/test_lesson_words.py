"""What the lessons say, held against NumPy: on every bundled photo, an empty one, made-up maps and edited bags."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from tests.evidence.synthetic import SIDE, colour_evidence, painted
from tests.harness import new_page
from tests.lessons.claims import seen_by
from wsl_viz.data.images import Photo
from wsl_viz.evidence.modalities import mean_correlation
from wsl_viz.examples import EXAMPLES, example_photo
from wsl_viz.lessons.course import SCREENS
from wsl_viz.lessons.material import material
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.pooling.settings import Pooling
from wsl_viz.viewer.assets import script
from wsl_viz.viewer.payload import CHOICES

KINDS = {screen.kind: screen for screen in SCREENS}
EMPTY = Photo("empty", Image.new("RGB", (320, 240), "white"), 320, 240)
MISSPOKEN = re.compile(r"NaN|undefined|null|Infinity|\b0 regions|(?<![\d,.])1 regions|−0\.00\b")
SAME = ["It stays the same"]


@pytest.fixture(scope="module")
def tell(browser):
    """The words of a kind of lesson at its start, at its solution, and after each of `changes`."""
    page = new_page(browser)
    source = (Path(__file__).parents[1] / "lessons" / "words.js").read_text(encoding="utf-8")
    page.add_script_tag(content=script("lessons/kinds.js").replace("export ", "") + source)

    def told(kind, seen=(), example=None, changes=()):
        given = json.dumps([kind, material(KINDS[kind], seen, example) | CHOICES, changes])
        states = page.evaluate("given => tell(...JSON.parse(given))", given)
        for words in states:
            assert words["right"]
            assert not MISSPOKEN.search(str(words)), words
        return states

    yield told
    page.close()


def two(value):
    return f"{value:.2f}".replace("-", "−")


def numbers(text):
    return [float(found.replace("−", "-")) for found in re.findall(r"−?\d+\.\d+", text)]


def best_map(evidence):
    return evidence.best(1)[0], evidence.class_maps[evidence.ranking[0]].ravel()


def check_bag(states, evidence):
    (best, values), told = best_map(evidence), states[1]
    above = int((values > 0).sum())
    assert told["right"] == SAME
    assert f"{best.name} scores {two(best.score)}" in told["answer"]
    assert ("finds none of its classes" in told["idea"]) == (not evidence.present)
    assert ("picked out" in told["answer"]) == (bool(evidence.present) and above < values.size)
    special = {0: "No region is above", 1: "the 1 region above", values.size: "Every region is above"}
    assert special.get(above, f"the {above:,} regions above") in told["answer"]


def check_pooling(states, evidence):
    (_, values), told = best_map(evidence), states[1]
    above, yes = int((values > 0).sum()), int((np.cumsum(np.sort(values)[::-1], dtype=float) > 0).sum())
    assert told["right"] == ["Yes" if values.mean() > 0 else "No"]
    if above in (0, values.size):
        assert ("every k says yes" if above else "no k says yes") in told["answer"]
    else:
        assert re.search(r"\b1 region \S+ is" if above == 1 else rf"\b{above:,} regions \S+ are", told["answer"])
        assert ("outweigh the rest" if yes == values.size else f"beyond k = {yes} ") in told["answer"]


def check_flip(told, evidence, k, example):
    top, both = (evidence.pooled_by(Pooling(k, k, alpha)).scores for alpha in (0.0, 1.0))
    first, last = int(top.argmax()), int(both.argmax())
    was, now = evidence.model.classes[first], evidence.model.classes[last]
    assert f"“{was}” {'is the least unlikely' if evidence.unfamiliar else 'wins'}" in told["question"]
    assert ("no class is its answer" in told["idea"]) == evidence.unfamiliar
    odd = first != evidence.ranking[0] and not evidence.unfamiliar
    assert (f"With k = {k}, only" in told["idea"]) == odd
    own = f"the model says “{evidence.best(1)[0].name}”"
    assert (own in told["idea"]) == (odd and f"“{evidence.best(1)[0].name}”" not in told["question"])
    assert (told["right"] == ["Never"]) == ("leads at every α" in told["answer"]) == (first == last)
    assert ("wrong answer right" in told["answer"]) == bool(example and was in example.lacks and now in example.shows)
    if first == last:
        return
    flip = (top[first] - top[last]) / ((top[first] - top[last]) + (both[last] - both[first]))
    assert f"“{now}” overtake" in told["question"]
    assert str(min((0.2, 0.5, 0.8), key=lambda guess: abs(guess - flip))) in told["right"]
    assert numbers(told["answer"])[-1] == pytest.approx(flip, abs=0.006)
    if "÷" in told["answer"]:
        (top_a, low_a, _), (top_b, low_b, _) = map(numbers, told["captions"])
        *_, lead, cost, quotient = numbers(told["answer"])
        assert (lead, cost) == pytest.approx((top_a - top_b, low_b - low_a))
        assert lead / cost == pytest.approx(quotient, abs=0.03 if "≈" in told["answer"] else 0.0051)


def check_training(states, *heads):
    told, finding = states[1], [head for head in heads if head.present]
    finds = [bool(finding) and finding[-1].ranking[0] in head.present for head in heads]
    assert [not caption.endswith("has no mask") for caption in told["captions"]] == finds
    assert ["Neither head", "only the head", "mask covers"][sum(finds)] in told["answer"]
    assert re.findall(r"\d+%", told["answer"]) == re.findall(r"\d+%", " ".join(told["captions"]))


def check_modalities(states, evidence):
    best, _ = best_map(evidence)
    for told, maps in zip(states, (1, 4), strict=True):
        likeness = mean_correlation(evidence.adjusted(Adjustment(maps=maps)).modality_maps(evidence.ranking[0]))
        assert told["right"] == SAME
        assert f"With M = {maps}, {best.name} scores {two(best.score)}" in told["answer"]
        assert ("maps differ" in told["answer"]) == (likeness is not None and likeness <= 0.95)


def check_collapse(states, evidence):
    layer = evidence.head.layer_maps(evidence.features.flatten(0, 1), evidence.ranking[0]).numpy()
    likeness, told = mean_correlation(layer), states[1]
    assert numbers(told["answer"]) == pytest.approx([likeness], abs=2e-4)
    assert (told["right"] == ["The same thing"]) == ("nothing pulls" in told["answer"]) == (likeness > 0.95)


def check_mask(states, evidence):
    for told in states:
        assert told["captions"][1].startswith("The mask" if evidence.present else "No mask")
    if not evidence.present:
        assert states[1]["right"] == ["No"]
        return
    left = int(re.search(r"\d+", states[1]["answer"])[0])
    assert states[1]["right"] == [["Under a third", "In between", "Over two thirds"][min(2, int(left * 0.03))]]


def check_gate(states, evidence, example):
    doubtful = max((evidence[c] for c in evidence.ranking if c not in evidence.present), key=lambda one: one.top)
    told, appears = states[1], doubtful.top > 0
    assert f"“{doubtful.name}” scores {two(doubtful.score)}" in told["question"]
    assert told["right"] == ["Yes" if appears else "No"]
    assert ("There is none" in told["answer"]) == bool(appears and example and doubtful.name in example.lacks)
    assert ("There really is one" in told["answer"]) == bool(appears and example and doubtful.name in example.shows)
    if appears:
        assert numbers(told["answer"]) == pytest.approx([doubtful.top / -doubtful.low], abs=0.006)


def check_family(states, evidence):
    mantra, weldon, wildcat = (
        evidence.adjusted(Adjustment(preset)).scores[evidence.ranking[0]] for preset in ("mantra", "weldon", "wildcat")
    )
    told, same = states[1], two(weldon) == two(wildcat)
    assert told["right"] == (SAME if same else ["It rises" if wildcat > weldon else "It falls"])
    assert (f"at {two(weldon)}" if same else f"from {two(weldon)} to {two(wildcat)}") in told["answer"]
    assert f"both give {two(mantra)}" in told["answer"]


@pytest.mark.parametrize("name", [*EXAMPLES, "empty"])
def test_every_lesson_tells_the_truth_of_a_photo(tell, name):
    example, photo = EXAMPLES.get(name), example_photo(name) if name in EXAMPLES else EMPTY

    def told(kind, **options):
        seen = [seen_by(model, photo) for model in KINDS[kind].models]
        return tell(kind, seen, example, **options), *seen

    check_bag(*told("bag"))
    check_pooling(*told("pooling"))
    check_training(*told("training"))
    check_modalities(*told("modalities"))
    check_collapse(*told("collapse"))
    check_mask(*told("mask"))
    check_gate(*told("gate"), example)
    check_family(*told("family"))
    counts = (1, 2, 5, 7, 30)
    states, evidence = told("flip", changes=[{"k": k, "alpha": 1} for k in counts])
    for words, k in zip(states[2:], counts, strict=True):
        check_flip(words, evidence, k, example)
        assert example or "wins" not in str(words)


def remapped(evidence, maps):
    return replace(evidence, prediction=replace(evidence.prediction, maps=torch.from_numpy(maps)))


def with_maps(ground, *peaks):
    """Three classes, each `ground` but for its first few regions."""
    maps = np.full((3, SIDE * SIDE), ground, dtype=np.float32)
    for label, values in enumerate(peaks):
        maps[label, : len(values)] = values
    return remapped(colour_evidence(painted(32, 32)), maps.reshape(3, SIDE, SIDE))


@pytest.mark.parametrize(
    ("ground", "peaks"), [(-1, [9]), (-1, [0.5]), (-1, [-0.5]), (-0.25, [9] * 40), (-2, [9, 8]), (0, [3, 2])]
)
def test_counts_of_none_one_and_all_are_told_rightly(tell, ground, peaks):
    evidence = with_maps(ground, peaks, [-5] * SIDE**2, [-6] * SIDE**2)
    for kind, check in {"bag": check_bag, "pooling": check_pooling, "mask": check_mask, "family": check_family}.items():
        check(tell(kind, [evidence]), evidence)
    everywhere = with_maps(1, [2])
    check_bag(tell("bag", [everywhere]), everywhere)
    check_pooling(tell("pooling", [everywhere]), everywhere)


def test_a_narrow_flip_and_a_class_that_one_head_misses_are_told_rightly(tell):
    for rival in ((5.999, -3.996), (5.97, -3.93), (5.65, -3), (5, -4)):
        evidence = with_maps(0, (6, -4), rival)
        check_flip(tell("flip", [evidence], changes=[{"k": 1}])[2], evidence, 1, None)
    seen = [seen_by(model, example_photo("cat")) for model in KINDS["training"].models]
    for blind in range(2):
        heads = [remapped(one, one.class_maps - 99 * (i == blind)) for i, one in enumerate(seen)]
        check_training(tell("training", heads), *heads)


def test_edited_bags_are_judged_by_their_numbers(tell):
    random = np.random.default_rng(0)
    made = [np.zeros((3, 16)), np.repeat([[0], [9], [1]], 16, axis=1), *random.integers(-2, 4, (150, 3, 16))]
    first, _, *states = tell("grids", changes=[{"bags": bags.tolist()} for bags in made])
    assert first["stories"] == ["A one glitch", "B a small object", "C a haze"]
    assert states[0]["answer"].startswith("Max ties A, B and C")
    assert states[1]["answer"].endswith("Average picks B. B wins at every k.")
    for bags, told in zip(made, states, strict=True):
        sums = np.cumsum(-np.sort(-bags), axis=1)
        leads = sums == sums.max(axis=0)
        won = leads[1] & (leads.sum(axis=0) == 1)
        right = {"Max": won[0], "Average": won[-1], "In between": won[1:-1].any(), "None": not won.any()}
        assert told["right"] == [choice for choice, holds in right.items() if holds]
        assert told["stories"] == [f"{name} your numbers" for name in "ABC"]
        by_max, by_average, span = told["answer"].split(". ")
        for sentence, first in ((by_max, leads[:, 0]), (by_average.split(":")[0], leads[:, -1])):
            assert re.findall(r"\b[ABC]\b", sentence) == [name for name, one in zip("ABC", first, strict=True) if one]
            assert ("ties" in sentence) == (first.sum() > 1)
        assert ("blurred" in by_average) == (won.any() and not won[-1])
        ks = [int(k) for k in re.findall(r"\d+", span)]
        ks = range(1, 17) if "every k" in span else range(ks[0], ks[1] + 1) if "from" in span else ks
        assert list(ks) == (np.flatnonzero(won) + 1).tolist()
