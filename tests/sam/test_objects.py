from dataclasses import replace

import numpy as np
import pytest

from tests.evidence.synthetic import BLUE, GREEN, RED, colour_evidence, overlap, painted
from tests.sam.standing_in import BlindSam, ColourSam
from wsl_viz.encoders.sam import INSIDE, OUTSIDE, TOP_LEFT
from wsl_viz.exports.annotations import coco_annotations
from wsl_viz.masks import segmentation
from wsl_viz.masks.sam.clicks import clicked
from wsl_viz.masks.sam.predictor import Window
from wsl_viz.models.config import AnomalyConfig

LEFT, RIGHT, APART = (30, 40, 110, 140), (110, 60, 180, 140), (220, 150, 300, 220)
DARKER_RED, PALE = (215, 35, 35), (130, 130, 130)
SCENE = painted(320, 240, (RED, LEFT), (DARKER_RED, RIGHT), (GREEN, APART), (PALE, (40, 140, 60, 200)))


@pytest.fixture
def using(monkeypatch):
    def use(sam):
        monkeypatch.setattr(segmentation, "load_sam", lambda *_: sam)
        return sam

    return use


def boxes(mask, name):
    return [one.box for one in mask.objects if one.name == name]


def is_made_of_its_objects(mask):
    claimed = sum(one.pixels * mask.labels.index(one.name) for one in mask.objects)
    return (claimed == mask.bounded).all() and all(mask.mask[*np.array(one.point, int)[::-1]] for one in mask.objects)


def test_touching_objects_are_parted_and_each_has_a_score(using):
    using(ColourSam())
    evidence = colour_evidence(SCENE)
    assert evidence.segment().counts == {"red": 1, "green": 1}
    mask = evidence.segment("sam")
    np.testing.assert_allclose(boxes(mask, "red") + boxes(mask, "green"), [LEFT, RIGHT, APART], atol=2)
    first, second = (one.score for one in mask.objects if one.name == "red")
    assert 1 > first > second > 0.3 and mask.level == "sam" and is_made_of_its_objects(mask)
    assert [one["score"] for one in coco_annotations(mask)] == [one.score for one in mask.objects]
    assert evidence.segment("sam", hidden=["red"]).counts == {"green": 1}


def test_h_plus_prompts_for_an_object_and_h_minus_against_it(using):
    sam, evidence = using(ColourSam()), colour_evidence(SCENE)
    evidence.segment("sam", hidden=["green"])
    box = next(one for one in sam.prompts if TOP_LEFT in one.kinds and one.points[0, 0] < 0.5)
    points, kinds = box.points * SCENE.size, np.array(box.kinds)
    np.testing.assert_allclose(points[:2].ravel(), (30, 40, 180, 140), atol=4)
    centres = np.reshape(evidence["red"].h_minus, (-1, 2, 2)).mean(axis=1).round().tolist()
    against = points[kinds == OUTSIDE].round().tolist()
    assert len(against) == 2 and against[0] != against[1] and all(point in centres for point in against)
    assert SCENE.getpixel(tuple(points[kinds == INSIDE][0])) == RED

    sam.prompts.clear()
    evidence.with_settings(k_minus=0).segment("sam")
    assert sam.prompts and not any(OUTSIDE in one.kinds for one in sam.prompts) and sam.embedded == 1


def test_the_refined_mask_stays_where_sam_disagrees_with_the_evidence(using):
    using(BlindSam())
    evidence = colour_evidence(SCENE)
    mask = evidence.segment("sam")
    assert (mask.mask == evidence.segment().mask).all() and all(0 < one.score < 0.5 for one in mask.objects)


def test_a_photo_of_nothing_needs_no_sam(using):
    using(None)
    mask = colour_evidence(painted(200, 100)).segment("sam")
    assert (mask.objects, mask.mask.shape, mask.mask.any(), mask.level) == ([], (100, 200), False, "sam")


@pytest.mark.parametrize(("image", "size"), [(SCENE, (3200, 2400)), (painted(3, 2, (RED, (0, 0, 2, 2))), None)])
def test_any_size_of_photo_under_a_single_label_model(using, image, size):
    using(ColourSam())
    mask = colour_evidence(image, multi_label=False, size=size).segment("sam")
    assert mask.mask.shape == (size or image.size)[::-1] and len(mask.found) == 1 and is_made_of_its_objects(mask)


def test_small_things_keep_their_count_and_scores_and_share_windows(using):
    corners = [(40, 40), (200, 300), (1300, 100), (1200, 600)]
    scene = painted(1400, 700, *((BLUE, (x, y, x + 36, y + 28)) for x, y in corners))
    evidence = colour_evidence(scene, shape=(35, 70))
    detector = replace(evidence.model, config=evidence.model.config.model_copy(update={"finding": AnomalyConfig()}))
    evidence, sam = replace(evidence, model=detector), using(ColourSam())
    rough, mask = evidence.segment(), evidence.segment("sam")
    assert [one.score for one in mask.objects] == [one.score for one in rough.objects] and sam.embedded == 3
    np.testing.assert_allclose(sorted(boxes(mask, "blue")), sorted((x, y, x + 36, y + 28) for x, y in corners), atol=3)
    assert len(sam.prompts) >= len(corners) and is_made_of_its_objects(mask)
    using(BlindSam())
    assert (evidence.segment("sam").mask == rough.mask).all()


def test_a_window_holds_its_box_and_lies_on_the_canvas():
    random = np.random.default_rng(0)
    for canvas in random.integers(1, 4096, (300, 2)):
        first = random.integers(canvas)
        extent = 1 + (random.integers(canvas - first) * random.random() ** 3).astype(int)
        window = Window.around(first, extent, tuple(canvas))
        assert window.holds(np.array([first, first + extent - 1])).all()
        assert min(window.corner) >= 0 and (np.add(window.corner, window.size) <= canvas).all()


def test_a_click_removes_a_piece_adds_a_part_or_adds_an_object(using):
    sam = using(ColourSam())
    mask = colour_evidence(SCENE).segment("sam")
    fewer = clicked(sam, mask, (150 / 320, 100 / 240, 0))
    np.testing.assert_allclose(boxes(fewer, "red"), [LEFT], atol=2)
    again = clicked(sam, fewer, (150 / 320, 100 / 240, 0))
    assert again.counts == mask.counts and overlap(again.mask == 1, mask.mask == 1) > 0.98
    with_leg = clicked(sam, mask, (50 / 320, 180 / 240, 0))
    np.testing.assert_allclose(boxes(with_leg, "red"), [(*LEFT[:3], 200), RIGHT], atol=2)
    assert boxes(clicked(sam, with_leg, (50 / 320, 180 / 240, 0)), "red")[0] == pytest.approx(LEFT, abs=2)
    absent = clicked(sam, mask, (50 / 320, 180 / 240, 2))
    assert absent.counts == mask.counts | {"blue": 1} and clicked(sam, mask, (1, 1, 2)).mask[-1, -1] == 3
    assert all(map(is_made_of_its_objects, (fewer, again, with_leg, absent)))
