import re

import numpy as np
import pytest
import torch
from sklearn import metrics

from wsl_viz.storage import PACKAGE
from wsl_viz.tasks import Anomaly, MultiClass, MultiLabel

RANDOM = np.random.default_rng(0)
SCORES, LABELS = RANDOM.normal(size=(60, 4)), RANDOM.integers(4, size=60)
SEVERAL = (RANDOM.random((60, 4)) < 0.2).astype(np.int8)


def loss(task, targets):
    return float(task.loss(torch.from_numpy(SCORES), torch.from_numpy(targets), task.sample_weights(targets)))


def test_the_multi_class_loss_is_a_balanced_log_loss():
    task, weights = MultiClass(), 1 / np.bincount(LABELS)[LABELS]
    expected = metrics.log_loss(LABELS, task.probabilities(torch.from_numpy(SCORES)).numpy(), sample_weight=weights)
    assert loss(task, np.eye(4, dtype=np.int8)[LABELS]) == pytest.approx(expected, rel=1e-5)


def test_the_multi_label_loss_sums_the_classes_and_skips_unknown_labels():
    each = [metrics.log_loss(truth, 1 / (1 + np.exp(-one))) for one, truth in zip(SCORES.T, SEVERAL.T, strict=True)]
    assert loss(MultiLabel(), SEVERAL) == pytest.approx(sum(each))
    assert loss(MultiLabel(), np.where(np.arange(4) == 0, -1, SEVERAL)) == pytest.approx(sum(each[1:]))


def test_each_task_has_its_own_decision_rule():
    scores = np.array([[-2.0, -1.0], [0.5, 2.0], [3.0, 1.5]])
    assert MultiClass().answers(scores).tolist() == [1, 1, 0]
    assert MultiLabel(1.0).answers(scores).tolist() == [-1, 1, 0]
    assert MultiLabel(1.0).decide(scores).sum(axis=1).tolist() == [0, 1, 2]


def test_anomalies_are_scored_by_auroc():
    expected = 100 * metrics.roc_auc_score(SEVERAL.any(axis=1), SCORES.max(axis=1))
    assert Anomaly().headline(SCORES, SEVERAL) == ("auroc", pytest.approx(expected))


def test_a_scene_of_many_tiles_keeps_the_false_alarm_rate_of_one():
    tiles = np.random.default_rng(0).gumbel(-3, 0.8, (4000, 36))
    task, scenes = Anomaly(float(np.quantile(tiles, 0.95)), tail_scale=0.8), tiles.max(axis=1)
    assert task.decide(scenes).mean() > 0.8
    assert task.decide(scenes + float(task.scene_offset(torch.tensor(36.0)))).mean() == pytest.approx(0.05, abs=0.012)


ASKS_FOR_THE_TASK = re.compile(
    r"\.(numeric|exclusive|small_things|additive|one_class)\b"
    r"|isinstance\(.*\b(MultiClass|MultiLabel|Anomaly|OneClass|Regression|Counting|Grading|NumberPrediction)\)"
    r"|config\.(finding|regression|multi_label)\b"
    r"|config\.(target|kind) [!=]= (\"|CLASS)"
    r"|\b(if|and|or|not) [\w.]+\.estimates\b(?![.\[(])"
)


def test_few_files_ask_which_task_a_model_has():
    """Behaviour that depends on the task belongs on the Task, or behind one dispatch in its package."""
    files = [path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py")]
    asking = {path.as_posix() for path in files if ASKS_FOR_THE_TASK.search((PACKAGE / path).read_text("utf-8"))}
    assert "models/model.py" in asking, "it builds the task from the config, so the pattern must find it"
    assert len(asking) <= 12, sorted(asking)
