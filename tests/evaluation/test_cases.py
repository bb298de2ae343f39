from dataclasses import replace

import numpy as np
from sklearn.metrics import confusion_matrix

from tests.training.tiny import FORMATS
from wsl_viz.evaluation.cases import Case, confusion, fixed_and_broken, worst_mistakes
from wsl_viz.evaluation.report import load_report


def report(targets, top, low, multi_label):
    top, low = np.array(top, float), np.array(low, float)
    return replace(
        load_report(FORMATS / "report-1"),
        targets=np.array(targets),
        scores=top + low,
        tails=np.stack([top, low], axis=1)[:, :, None],
        alpha=1.0,
        multi_label=multi_label,
        thresholded=multi_label,
    )


def test_with_one_label_negative_evidence_changes_which_class_wins():
    top = [[1, 2], [2, 1], [2, 1], [1, 9], [1, 4]]
    low = [[0, -2], [-2, 0], [0, 0], [0, 0], [0, -9]]
    single = report([[1, 0]] * 5, top, low, multi_label=False)
    assert fixed_and_broken(single) == ([Case(4, 1), Case(0, 1)], [Case(1, 1)])
    assert worst_mistakes(single) == [Case(3, 1), Case(1, 1)]
    np.testing.assert_array_equal(confusion(single), confusion_matrix([0] * 5, single.scores.argmax(axis=1)))


def test_with_several_labels_it_changes_a_yes_or_a_no_and_difficult_ones_do_not_count():
    targets = [[1, 0], [1, 0], [1, -1], [1, 0]]
    several = report(targets, [[3, 1], [1, -1], [3, 1], [3, 5]], [[0, -2], [-2, 0], [0, -2], [0, 0]], multi_label=True)
    assert fixed_and_broken(several) == ([Case(0, 1)], [Case(1, 0)])
    assert worst_mistakes(several) == [Case(3, 1), Case(1, 0)]
    assert confusion(several).tolist() == [[3, 1], [0, 0]]


def test_an_answer_is_judged_at_the_models_own_threshold():
    strict = replace(report([[1, 0], [1, 0]], [[3, 1], [1, -1]], np.zeros((2, 2)), multi_label=True), threshold=2.0)
    assert worst_mistakes(strict) == [Case(1, 0)]
    assert confusion(strict).tolist() == [[1, 0], [0, 0]]
