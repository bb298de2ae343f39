import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.evidence.synthetic import RED, SIDE, colour_evidence, painted
from wsl_viz import Pooling, WslVizError
from wsl_viz.evidence.edits import BLANK, Erase, Paint, Patch, apply_edits, at_random
from wsl_viz.evidence.modalities import grow_prototypes, mean_correlation
from wsl_viz.grid import Grid


@pytest.fixture(scope="module")
def evidence():
    return colour_evidence(painted(320, 160, (RED, (200, 20, 300, 80))))


@pytest.mark.parametrize(("width", "height"), [(160, 640), (3200, 160), (16, 16)])
def test_places_land_on_the_object_whatever_the_shape(width, height):
    box = width * 3 // 4, height // 4, width, height // 2
    found = colour_evidence(painted(width, height, (RED, box)))["red"]
    assert box[0] < found.point[0] < box[2] and box[1] < found.point[1] < box[3]
    assert all(box[0] <= x0 and box[1] <= y0 and x1 <= box[2] and y1 <= box[3] for x0, y0, x1, y1 in found.h_plus)
    assert not any(box[0] <= x0 and box[1] <= y0 and y1 <= box[3] for x0, y0, _, y1 in found.h_minus)


def test_settings_make_new_evidence_and_leave_the_old(evidence):
    before, changed = evidence["red"], evidence.with_settings(k_plus="50%", k_minus=0)["red"]
    assert evidence["red"] == before and before.score == pytest.approx(before.top + 0.5 * before.low)
    assert (len(changed.h_plus), changed.h_minus, changed.low) == (SIDE**2 // 2, [], 0)
    assert changed.score == pytest.approx(np.sort(evidence.class_maps[0].ravel())[SIDE**2 // 2 :].mean(), abs=1e-5)


def test_an_unknown_class_is_named(evidence):
    with pytest.raises(WslVizError, match="no class 'pink'"):
        evidence["pink"]


@pytest.mark.parametrize("maps", [1, 2, 5, 16])
def test_modalities_average_to_the_class_map(evidence, maps):
    parts = evidence.with_settings(maps=maps).modality_maps("red")
    assert parts.shape == (maps, SIDE, SIDE)
    assert np.allclose(parts.mean(axis=0), evidence.class_maps[0], atol=1e-4)


def test_modalities_differ_and_are_the_same_each_time(evidence):
    again = colour_evidence(evidence.photo.pixels)
    assert np.array_equal(evidence.modality_maps("red"), again.modality_maps("red"))
    assert mean_correlation(evidence.modality_maps("red")) < 0.5


def test_switching_modalities_off_takes_their_part_away(evidence):
    parts, reduced = evidence.modality_maps("red"), evidence.without_modalities("red", [0, 2])
    assert np.allclose(reduced.class_maps[0], (parts[1] + parts[3]) / 4, atol=1e-5)
    assert reduced["red"].score != evidence["red"].score and reduced["blue"].score == evidence["blue"].score


def test_prototypes_find_planted_clusters():
    points = np.repeat(np.eye(3, dtype=np.float32), 5, axis=0)
    assert np.array_equal(np.sort(grow_prototypes(points, 3)[3:].argmax(axis=1)), [0, 1, 2])


def test_a_flat_image_gives_finite_results():
    flat = colour_evidence(painted(40, 40), multi_label=False)
    flat.class_maps[:] = 0
    flat.features[:] = 0
    assert np.isfinite(flat.probabilities).all() and np.isfinite(flat.modality_maps(0)).all()
    assert not flat.segment().mask.any()


def test_edits_change_only_their_place(evidence):
    photo, donor = evidence.photo, colour_evidence(painted(50, 50, ((1, 2, 3), (0, 0, 50, 50)))).photo
    edits = [
        Erase(regions=(0,)),
        Paint(points=((0.5, 0.9),), radius=0.05),
        Patch(photo="other", source=(0, 0), target=(0.2, 0.5), size=0.1),
    ]
    edited = apply_edits(photo, edits, evidence.grid, lambda _: donor).pixels
    places = [(5, 5), (160, 144), (64, 80), (250, 50)]
    assert [edited.getpixel(place) for place in places] == [BLANK, BLANK, (1, 2, 3), RED]
    assert photo.pixels.getpixel((5, 5)) != BLANK


@given(st.sets(st.integers(0, SIDE**2 - 1), min_size=1, max_size=40), st.integers(0, 99))
def test_a_random_erasure_has_the_same_area(regions, seed):
    moved = at_random(Erase(regions=tuple(regions)), Grid(SIDE, SIDE, 1, 1), seed).regions
    assert len(set(moved)) == len(regions) and moved != tuple(regions)


def test_a_pooling_must_select_a_region(evidence):
    with pytest.raises(WslVizError, match="must select at least one region"):
        evidence.pooled_by(Pooling(k_plus=0))


def test_predict_refuses_a_list_of_images_or_a_wrong_number_of_bags(evidence):
    for source in ([evidence.photo.pixels], [evidence.encoding] * 2, []):
        with pytest.raises(WslVizError, match="one image, or a bag for each of its scales"):
            evidence.model.predict(source)
