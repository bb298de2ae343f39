import numpy as np
import pytest
import torch
from scipy.special import softmax

from tests.evidence.synthetic import BLUE, RED, colour_evidence, overlap, painted
from wsl_viz import WslVizError
from wsl_viz.masks.crf import Kernels, mean_field
from wsl_viz.masks.levels import LEVELS

PATCHES = (RED, (28, 27, 113, 92)), (RED, (207, 105, 291, 173)), (BLUE, (188, 18, 270, 71))


@pytest.fixture(scope="module")
def evidence():
    return colour_evidence(painted(320, 200, *PATCHES))


def truth(evidence, colour):
    return (np.asarray(evidence.photo.pixels) == colour).all(axis=-1)


@pytest.mark.parametrize("level", LEVELS)
def test_each_level_finds_the_present_classes_and_no_other(evidence, level):
    found = evidence.segment(level)
    assert found.labels == ("background", "red", "green", "blue") and found.found == {1: "red", 3: "blue"}
    assert overlap(found.mask == 1, truth(evidence, RED)) > 0.65
    assert overlap(found.mask == 3, truth(evidence, BLUE)) > 0.65


@pytest.mark.parametrize("level", ["crf", "refined"])
def test_refining_pulls_edges_onto_the_photos(evidence, level):
    plain, refined = (overlap(evidence.segment(one).mask == 1, truth(evidence, RED)) for one in ("argmax", level))
    assert refined > max(plain, 0.93)


def test_each_object_gets_a_box_and_a_point(evidence):
    objects = sorted(evidence.segment().objects, key=lambda one: (one.name == "blue", one.box))
    assert [one.name for one in objects] == ["red", "red", "blue"]
    for one, (_, box) in zip(objects, PATCHES, strict=True):
        assert np.allclose(one.box, box, atol=5)
        assert box[0] < one.point[0] < box[2] and box[1] < one.point[1] < box[3]


def test_the_settings_decide_which_classes_are_present(evidence):
    assert evidence.with_settings(alpha=5).segment().found == {}
    assert evidence.segment(hidden=["red"]).found == {3: "blue"}


@pytest.mark.parametrize("level", LEVELS)
def test_a_higher_threshold_leaves_more_background(evidence, level):
    low, high = (evidence.segment(level, threshold).mask.astype(bool).sum() for threshold in (0.1, 1))
    assert low > high


def test_an_image_without_a_class_is_background_unless_the_model_must_name_one():
    assert not colour_evidence(painted(64, 64)).segment().mask.any()
    named = colour_evidence(painted(64, 64, ((114, 110, 110), (0, 0, 32, 32))), multi_label=False).segment()
    assert named.unsure and list(named.found.values()) == ["red"]


def test_a_huge_photo_is_refined_small_and_gets_a_mask_of_its_own_size(evidence):
    found = colour_evidence(evidence.photo.pixels, size=(8800, 5500)).segment()
    assert max(found.bounded.shape) == 1024 and found.mask.shape == (5500, 8800)
    assert (found.mask[1600, 2000], found.mask[5000, 500]) == (1, 0)


@pytest.mark.parametrize("size", [(1, 1), (3, 2), (2000, 1)])
@pytest.mark.parametrize("level", LEVELS)
def test_tiny_and_thin_images(size, level):
    assert colour_evidence(painted(*size, (RED, (0, 0, *size)))).segment(level).mask.shape == size[::-1]


def test_a_cut_out_is_opaque_on_its_class_alone(evidence):
    opaque = np.asarray(evidence.segment().cut_out("blue"))[..., 3] > 127
    assert overlap(opaque, truth(evidence, BLUE)) > 0.9


@pytest.mark.parametrize(("level", "threshold"), [("sharp", None), ("crf", 1.5)])
def test_bad_settings_are_refused(evidence, level, threshold):
    with pytest.raises(WslVizError):
        evidence.segment(level, threshold)


def exact_mean_field(logits, image, kernels, iterations):
    """Every pair of pixels, written out."""
    places = np.indices(image.shape[:2]).reshape(2, -1).T / max(image.shape[:2])
    apart, unlike = (((one[:, None] - one) ** 2).sum(axis=-1) for one in (places, image.reshape(-1, 3).astype(float)))
    appearance = np.exp(-apart / (2 * kernels.reach**2) - unlike / (2 * kernels.colour**2))
    smoothness = np.exp(-apart / (2 * kernels.near**2))
    weights = sum(
        weight * kernel / kernel.sum(axis=1, keepdims=True)
        for weight, kernel in [(kernels.appearance_weight, appearance), (kernels.smoothness_weight, smoothness)]
    )
    unary = logits.reshape(len(logits), -1)
    beliefs = softmax(unary, axis=0)
    for _ in range(iterations):
        beliefs = softmax(unary - (1 - beliefs) @ weights.T, axis=0)  # Potts: pay for each neighbour that disagrees
    return beliefs.reshape(logits.shape)


@pytest.mark.parametrize(("stride", "tolerance"), [(1, 1e-4), (4, 0.03)])
def test_the_crf_agrees_with_the_exact_mean_field_update(stride, tolerance):
    random, kernels = np.random.default_rng(0), Kernels(near=0.03)
    clean = np.asarray(painted(44, 32, (RED, (6, 5, 25, 22))))
    image = (clean + random.normal(0, 4, clean.shape)).clip(0, 255).astype(np.uint8)
    inside = (clean == RED).all(axis=-1)
    logits = (np.stack([~inside, inside, 0 * inside]) + random.normal(0, 1, (3, 32, 44))).astype(np.float32)
    found = mean_field(torch.from_numpy(logits), image, kernels, 5, stride).softmax(dim=0).numpy()
    exact = exact_mean_field(logits, image, kernels, 5)
    assert np.abs(found - exact).mean() < tolerance < np.abs(softmax(logits, axis=0) - exact).mean() / 5
