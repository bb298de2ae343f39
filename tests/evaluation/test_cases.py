from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, precision_recall_fscore_support

from tests.training.tiny import FORMATS
from wsl_viz.evaluation.cases import Case, class_table, confusion, fixed_and_broken, worst_mistakes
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
    assert confusion(several).tolist() == [[3, 1, 1], [0, 0, 0], [0, 0, 0]]


def test_an_answer_is_judged_at_the_models_own_threshold():
    strict = replace(report([[1, 0], [1, 0]], [[3, 1], [1, -1]], np.zeros((2, 2)), multi_label=True), threshold=2.0)
    assert worst_mistakes(strict) == [Case(1, 0)]
    assert confusion(strict).tolist() == [[1, 0, 1], [0, 0, 0], [0, 0, 0]]


def test_a_normal_class_is_an_answer_like_any_other():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=60)  # 2 is normal
    targets = (truth[:, None] == np.arange(2)).astype(int)
    scores = 2 * targets + random.normal(size=(60, 2))
    scores[0] = 0.5  # on the threshold is not above it
    said = [int(np.argmax(row)) if max(row) > 0.5 else 2 for row in scores]
    found = replace(report(targets, scores, 0 * scores, multi_label=True), threshold=0.5, normal_class="good")
    found = replace(found, boxed=np.zeros(60, bool))

    np.testing.assert_array_equal(confusion(found), confusion_matrix(truth, said))
    precision, recall, _, images = precision_recall_fscore_support(truth, said)
    table = class_table(found)
    np.testing.assert_allclose([table["precision"], table["recall"]], [100 * precision, 100 * recall])
    assert table["images"].tolist() == images.tolist()
    assert found.figures["accuracy"] == pytest.approx(100 * np.mean(truth == said), abs=0.01)
    assert found.figures["balanced_accuracy"] == pytest.approx(100 * balanced_accuracy_score(truth, said), abs=0.01)
    wrong = {Case(i, int(truth[i]) if said[i] == 2 else said[i]) for i in range(60) if said[i] != truth[i]}
    assert set(worst_mistakes(found)) == wrong
