from types import SimpleNamespace

import numpy as np
import pytest
import torch

from wsl_viz.data.marks import BACKGROUND, Mark
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.grid import Grid
from wsl_viz.masks.foreground import label_margin, otsu_margin
from wsl_viz.masks.guided_filter import guided_filter
from wsl_viz.masks.outlines import coarse_outline, colour_outline
from wsl_viz.models.head import Head
from wsl_viz.models.postprocessing import Foreground, Postprocessing
from wsl_viz.progress import SILENT
from wsl_viz.tasks import MultiClass
from wsl_viz.training.foreground import fit_foreground
from wsl_viz.training.mark_layer import ANCHOR_MARGIN, fit_mark_layer, marks_overrule
from wsl_viz.training.mark_terms import with_mark_term
from wsl_viz.training.objective import Problem

SIDE, WIDTH = 10, 16
THING = np.zeros((SIDE, SIDE), dtype=bool)
THING[2:7, 3:8] = True
TARGETS = np.eye(2, dtype=np.int8)[np.arange(12) % 2]
POINTS = (0.45, 0.35), (0.65, 0.55), (0.05, 0.05), (0.95, 0.85)


class Images(list):
    def __init__(self, things=True, marked=0):
        """Axis 0 is the ground, 1 is any thing, and 2 and 3 are the classes."""
        random, self.samples = torch.Generator().manual_seed(0), []
        for image, label in enumerate(TARGETS.argmax(axis=1).tolist()):
            features = 0.15 * torch.randn(SIDE, SIDE, WIDTH, generator=random) + torch.eye(WIDTH)[0]
            features[THING] += things * (torch.eye(WIDTH)[[1, 2 + label]].sum(dim=0) - torch.eye(WIDTH)[0])
            self.append(Encoding(features, Grid(SIDE, SIDE, 100, 100)))
            marks = [Mark(label if i < 2 else BACKGROUND, *point) for i, point in enumerate(POINTS)]
            self.samples.append(SimpleNamespace(marks=marks if image < marked else ()))


def one_sided_head():
    """It knows the second class only as the absence of the first."""
    weight = torch.zeros(2, 1, WIDTH)
    weight[0, 0, 2] = 1
    return Head(weight, torch.zeros(2, 1))


def margin(after, encoding):
    return label_margin(one_sided_head().maps(encoding).numpy(), [1], encoding, after, False)


def iou(mask, truth=THING):
    return (mask & truth).sum() / (mask | truth).sum()


def test_otsus_threshold_leaves_the_least_variance_within_its_two_sides():
    values = np.random.default_rng(0).gamma(2, size=(7, 9))
    within = [
        values[values < t].var() * (values < t).sum() + values[values >= t].var() * (values >= t).sum()
        for t in np.sort(values, axis=None)[1:]
    ]
    assert (otsu_margin(values) < 0).sum() == np.argmin(within) + 1
    assert not otsu_margin(np.ones((3, 3))).any()


def test_a_class_with_a_blank_map_is_outlined_by_the_foreground_that_it_shares():
    layer, is_clear = fit_foreground(one_sided_head(), images := Images(), TARGETS, SILENT)
    assert iou(margin(Postprocessing(foreground=layer), images[1]) > 0) > 0.8
    assert iou(margin(Postprocessing(), images[1]) > 0) < 0.5
    assert is_clear


def test_images_with_no_foreground_are_noticed():
    assert not fit_foreground(one_sided_head(), Images(things=False), TARGETS, SILENT).is_clear


def test_marks_turn_round_a_foreground_that_chose_the_surroundings():
    after, images = Postprocessing(foreground=Foreground(torch.eye(WIDTH)[0])), Images(marked=4)
    before, layer = margin(after, images[11]), fit_mark_layer(one_sided_head(), after, images, TARGETS)
    corrected = corrected_margin(after, layer, images[11])
    assert iou(before > 0) < 0.1 and iou(corrected > 0) > 0.8
    assert fit_mark_layer(one_sided_head(), after, Images(), TARGETS) is None


def test_a_fold_has_the_marks_of_its_own_images_alone():
    images = Images(marked=2)
    problem, weight = with_mark_term(Problem(images, TARGETS, MultiClass()), images), torch.zeros(2, WIDTH)
    assert problem.terms[0](weight, None) > 0
    assert problem.part([5, 1]).part([1]).terms[0].labels.tolist() == [1, 1]
    assert problem.part([2, 3]).terms[0](weight, None) == 0
    weight[:, 1] = 10
    assert problem.terms[0](weight, None) == pytest.approx(0)


def test_colour_pulls_a_wide_blob_onto_the_things_edge():
    rows, columns = np.indices((90, 90)) - 45
    truth, mine = (abs(rows) < 12) & (abs(columns) < 20), np.ones((90, 90), dtype=bool)
    height = np.exp(-(rows**2 + columns**2) / 800).astype(np.float32)
    pixels = np.where(truth[..., None], (60, 160, 60), (90, 90, 90)).astype(np.uint8)
    assert iou(colour_outline(height, mine, pixels, 10), truth) > 0.8 > 0.6 > iou(coarse_outline(height, mine), truth)


def test_the_guided_filter_moves_a_blurred_edge_onto_the_images_edge():
    right = np.indices((40, 60))[1] >= 30
    colours = np.where(right[..., None], (60, 160, 60), (90, 90, 90)).astype(np.float32)
    ramp = np.tile(np.linspace(0, 1, 60, dtype=np.float32), (40, 1))
    steps = np.diff(guided_filter(colours, ramp, 10)[20])
    assert steps.argmax() == 29 and steps[29] > 10 * np.diff(ramp[20]).max()
    np.testing.assert_allclose(guided_filter(colours, right.astype(np.float32), 10), right, atol=0.02)


def corrected_margin(after, layer, encoding):
    return (1 + float(layer.gain)) * margin(after, encoding) + layer(encoding).view(SIDE, SIDE).numpy()


def with_distractor(marks):
    """Each image has a corner that looks partly like a thing, and partly like nothing else. Four have the marks."""
    images = Images()
    for encoding in images:
        encoding.features[8:, :3] += torch.eye(WIDTH)[[1, 5]].sum(dim=0) * 1.2 - torch.eye(WIDTH)[0]
    for sample in images.samples[:4]:
        sample.marks = marks
    return images


@pytest.mark.parametrize("on_the_edge", [(), (Mark(0, 0.35, 0.25),)])
def test_clicks_on_errors_alone_mend_them_and_keep_the_rest(on_the_edge):
    after = Postprocessing(foreground=Foreground(torch.eye(WIDTH)[1] - torch.eye(WIDTH)[0]))
    images = with_distractor([Mark(BACKGROUND, 0.15, 0.95), *on_the_edge])
    layer = fit_mark_layer(one_sided_head(), after, images, TARGETS)
    before, corrected = margin(after, images[11]) > 0, corrected_margin(after, layer, images[11]) > 0
    assert before[9, 1] and not corrected[9, 1]
    assert corrected[THING].mean() > 0.75 and not corrected[8:].any()


def test_clicks_deep_in_large_errors_do_not_turn_a_good_mask_round():
    after = Postprocessing(foreground=Foreground(torch.eye(WIDTH)[1] - torch.eye(WIDTH)[0]))
    images = with_distractor([Mark(BACKGROUND, 0.15, 0.95), Mark(0, 0.95, 0.05)])
    assert not marks_overrule(one_sided_head(), after, images, TARGETS)
    layer = fit_mark_layer(one_sided_head(), after, images, TARGETS)
    assert (corrected_margin(after, layer, images[11]) > 0)[THING].mean() > 0.75


def test_clicks_on_errors_do_not_turn_the_shared_foreground_round():
    marked, plain = (
        fit_foreground(one_sided_head(), with_distractor(marks), TARGETS, SILENT).layer.direction
        for marks in ([Mark(BACKGROUND, 0.15, 0.95)], ())
    )
    torch.testing.assert_close(marked, plain)


def test_a_point_that_no_linear_layer_can_follow_is_obeyed():
    after, images = Postprocessing(foreground=Foreground(torch.eye(WIDTH)[1])), Images(marked=4)
    images.samples[0].marks.append(Mark(BACKGROUND, 0.55, 0.45))
    layer = fit_mark_layer(one_sided_head(), after, images, TARGETS)
    assert margin(after, images[0])[4, 5] > 0
    assert corrected_margin(after, layer, images[0])[4, 5] == pytest.approx(-ANCHOR_MARGIN, abs=1e-3)
