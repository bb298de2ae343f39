"""Each piece of JavaScript that mirrors Python gives Python's numbers."""

from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
from PIL import Image

import wsl_viz
from tests.evidence.synthetic import BLUE, GREEN, RED, colour_evidence, painted
from tests.video.synthetic import colour_model, film, story
from tests.viewer.node import in_node
from wsl_viz.colours import DIVERGING, class_colour, paint_heat
from wsl_viz.evidence.modalities import mean_correlation
from wsl_viz.grid import Grid
from wsl_viz.pooling.presets import PRESETS
from wsl_viz.pooling.settings import Pooling
from wsl_viz.viewer import payload
from wsl_viz.viewer.view import View

VIEWER = "explore/viewer.js"
PICTURE = painted(160, 160, (RED, (80, 0, 160, 80)), (GREEN, (0, 90, 60, 160)), (BLUE, (10, 10, 20, 20)))
POOLINGS = [
    *PRESETS.values(),
    *(Pooling(k, k, alpha) for k in (1, 7, "0.1%", "12.5%", "100%", 9999) for alpha in (0, 0.3, 2)),
    *(Pooling(3, k, 0.5, beta) for k in (0, 3) for beta in (0.01, 1, 1000)),
]
GRIDS = [
    Grid(21, 28, 1, 1),
    Grid(5, 3, 1, 1, (0.6, 0.3)),
    Grid(1, 4, 1, 1),
    Grid(7, 7, 1, 1, crop=(0.2, 0.1, 0.8, 0.9)),
]


@pytest.fixture(scope="module")
def evidence():
    return colour_evidence(PICTURE)


@pytest.mark.parametrize("multi_label", [True, False])
def test_scores_probabilities_regions_and_the_decision(multi_label):
    evidence = colour_evidence(PICTURE, multi_label=multi_label)
    evidence = replace(evidence, prediction=replace(evidence.prediction, offsets=torch.tensor([-0.5, 0.25, 1])))
    rank = """([sent, pooling]) => {
        const scene = new Scene(sent);
        return { ...scene.rank(pooling), regions: scene.maps.map((map) => map.regions(pooling)) };
    }"""
    results = in_node(VIEWER, rank, [(payload.scene(evidence), asdict(pooling)) for pooling in POOLINGS])
    for pooling, result in zip(POOLINGS, results, strict=True):
        expected = evidence.pooled_by(pooling)
        assert [one["label"] for one in result["ranked"]] == expected.ranking
        assert result["present"] == expected.present
        for label, (found, regions) in enumerate(zip(result["byLabel"], result["regions"], strict=True)):
            for field in ("score", "probability", "top", "low", "offset"):
                assert found[field] == pytest.approx(getattr(expected[label], field), abs=1e-4), (pooling, field)
            assert [regions["plus"], regions["minus"][::-1]] == [side.tolist() for side in expected.regions(label)]
    assert len({tuple(result["present"]) for result in results}) > 1


def test_the_printed_terms_add_up_to_the_score():
    cases = np.random.default_rng(0).normal(0, 3, (200, 4))
    tell = "([a, b, c, offset]) => sum(new ClassMap(Float32Array.of(a, b, c), offset).pool(%s))"
    told = in_node(VIEWER, tell % "{ k_plus: 1, k_minus: 1, alpha: 0.5 }", cases)
    for (*values, offset), text in zip(cases, told, strict=True):
        score, *terms = map(float, text.replace("−", "-").replace("+ ", "").replace("- ", "-").replace("=", "").split())
        assert score == pytest.approx(max(values) + 0.5 * min(values) + offset, abs=0.0051)
        assert sum(terms) == pytest.approx(score)


@pytest.mark.parametrize("grid", GRIDS)
def test_the_grid(grid):
    random = np.random.default_rng(0)
    regions, points, values = np.arange(grid.regions), random.random((50, 2)), random.random(grid.shape)
    place = """([layout, regions, points, values]) => {
        const grid = new Grid(layout);
        return [regions.map((r) => grid.box(r)), points.map((p) => grid.regionAt(...p)), grid.upsample(values, 60, 40)];
    }"""
    [(boxes, nearest, fine)] = in_node(VIEWER, place, [(payload.layout(grid), regions, points, values.ravel())])
    assert np.array(boxes) == pytest.approx(grid.boxes(regions))
    assert nearest == grid.region_at(points).tolist()
    # OpenCV steps by 1/32, and the page hides what is outside a crop.
    assert grid.cropped(np.reshape(fine, (40, 60))) == pytest.approx(grid.upsample(values, 60, 40), abs=0.03)


@pytest.mark.parametrize(("count", "agreement"), [(1, 1), (2, 1), (8, 0.95)])
def test_the_highest_modality_is_that_of_the_maps_upsampled_one_by_one(count, agreement):
    shares = np.random.default_rng(count).dirichlet([0.2] * count, 35).T
    highest = "([layout, shares]) => new Grid(layout).highest(shares, 56, 40)"
    [found] = in_node(VIEWER, highest, [(payload.layout(Grid(5, 7, 1, 1)), shares)])
    fine = torch.nn.functional.interpolate(torch.tensor(shares).reshape(1, count, 5, 7), (40, 56), mode="bilinear")
    assert np.mean(found == fine[0].argmax(dim=0).ravel().numpy()) >= agreement


@pytest.mark.parametrize("threshold", [0.1, 0.38, 0.8])
def test_the_arg_max_mask_as_computed_and_as_sent(evidence, threshold):
    view = View.of(evidence, level="argmax", threshold=threshold)
    masks = """([sent, mask]) => {
        const scene = new Scene(sent);
        const both = [coarseMask(scene, scene.maps, mask.present, mask.threshold), receivedMask(mask)];
        return both.map(({ values, present }) => values.map((value) => value && present[value - 1] + 1));
    }"""
    [(computed, received)] = in_node(VIEWER, masks, [(payload.scene(evidence), payload.mask(evidence, view))])
    expected = evidence.segment("argmax", threshold).mask.ravel()
    assert len(set(expected)) >= 3
    assert received == expected.tolist()
    assert np.mean(computed == expected) > 0.998


@pytest.mark.parametrize("only", [None, 5])
def test_modalities_and_the_score_without_some(evidence, only):
    split = """([sent, parts]) => {
        const scene = new Scene(sent);
        const modalities = new Modalities(parts, scene.maps[0]);
        return [modalities.split(5).map((part) => part.values), modalities.without(5, [0, 3]).pool(scene.own).score];
    }"""
    [(maps, score)] = in_node(VIEWER, split, [(payload.scene(evidence), payload.modalities(evidence, 0, only=only))])
    expected = evidence.with_settings(maps=5)
    assert 5 * np.array(maps) == pytest.approx(expected.modality_maps(0).reshape(5, -1), abs=1e-3)
    assert score == pytest.approx(expected.without_modalities(0, [0, 3])[0].score, abs=1e-3)


def test_the_mean_correlation():
    cases = [np.random.default_rng(count).normal(size=(count, 50)).cumsum(axis=0) for count in (2, 3, 8)]
    assert in_node("lessons/modalities.js", "meanCorrelation", cases) == pytest.approx([*map(mean_correlation, cases)])


def test_the_colours_of_scores_and_classes(evidence):
    values = np.linspace(-3, 3, 101)
    paint = """([stops, values]) => {
        const pixels = new Uint32Array(values.length);
        colourise(pixels, values, 2.5, heatTable(stops));
        return new Uint8Array(pixels.buffer);
    }"""
    rgba = np.reshape(in_node(VIEWER, paint, [(DIVERGING, values)]), (-1, 4))
    on_black = paint_heat(Image.new("RGB", (len(values), 1)), values[None] / 2.5, opacity=1)
    assert rgba[:, :3] * rgba[:, 3:] / 255 == pytest.approx(np.asarray(on_black)[0], abs=2.5)
    scenes = [payload.scene(evidence), payload.scene(evidence, kept=[2])]
    assert in_node(VIEWER, "(sent) => classColour(new Scene(sent), 0)", scenes) == [class_colour(0), class_colour(2)]


def test_a_clip_is_pooled_in_time(tmp_path):
    model, settings = colour_model(), {"k_plus": "20%", "k_minus": 5, "alpha": 0.8}
    clip = wsl_viz.explain(film(tmp_path / "clip.mp4", story()), model, fps=4, **settings)
    maps = [clip.moment(index).class_maps.ravel() for index in range(len(clip.times))]
    pooled = """([sent, maps, pooling]) => {
        const frames = maps.map((values) => ({ scene: new Scene(sent, Float32Array.from(values)) }));
        return poolClip(frames, pooling).byLabel.map(({ score, line }) => [score, line.values]);
    }"""
    sent = payload.scene(wsl_viz.explain(story()[0], model))
    [classes] = in_node("video/player.js", pooled, [(sent, maps, settings)])
    for name, (score, timeline) in zip(model.classes, classes, strict=True):
        assert score == pytest.approx(clip[name].score, abs=1e-4)
        assert timeline == pytest.approx(clip.timeline(name), abs=1e-4)
