from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wsl_viz.data.dataset import Dataset, Sample
from wsl_viz.data.splits import evaluation_split, hold_out, split_warnings, training_split
from wsl_viz.errors import WslVizError


def samples(labels, prefix=""):
    return tuple(Sample(Path(f"{prefix}{index}.jpg"), tuple(one)) for index, one in enumerate(labels))


def dataset(**splits):
    return Dataset("pets", ("cat", "dog"), False, splits)


TRAIN, VAL, TEST = (samples([[0], [1]] * 5, prefix) for prefix in "abc")


def test_each_class_gives_its_share_and_the_seed_decides_which():
    every = samples([[0]] * 40 + [[1]] * 10 + [[2]] * 2 + [[3]])
    _, held = hold_out(every, 0.2, seed=1)
    assert Counter(sample.labels[0] for sample in held) == {0: 8, 1: 2, 2: 1}
    assert held == hold_out(every, 0.2, seed=1)[1] != hold_out(every, 0.2, seed=2)[1]


def test_a_rare_class_and_a_common_one_that_share_images_both_give_a_fifth():
    _, held = hold_out(samples([[0, 1]] * 5 + [[0]] * 45 + [[]] * 10), 0.2)
    assert Counter(sample.labels for sample in held) == {(0, 1): 1, (0,): 9, (): 2}


@given(st.lists(st.sets(st.integers(0, 5)), max_size=30), st.floats(0.01, 0.99), st.integers())
def test_no_image_is_lost_and_every_class_keeps_one(labels, share, seed):
    every = samples(labels)
    kept, held = hold_out(every, share, seed)
    assert Counter(kept + held) == Counter(every)
    assert {label for sample in kept for label in sample.labels} == set().union(*labels)


def test_validation_is_the_datas_own_unless_it_overlaps_and_is_never_test():
    data = dataset(train=TRAIN, val=VAL, trainval=TRAIN + VAL, test=TEST)
    assert training_split(data) == (TRAIN, VAL)
    assert training_split(data, "TrainVal", 3) == hold_out(TRAIN + VAL, 0.2, 3)
    assert training_split(dataset(train=TRAIN, test=TEST)) == hold_out(TRAIN, 0.2)
    assert training_split(dataset(val=VAL)) == hold_out(VAL, 0.2)
    with pytest.raises(WslVizError, match="no split 'train'; it has test"):
        training_split(dataset(test=TEST))


def test_evaluation_prefers_val_then_test():
    assert evaluation_split(dataset(train=TRAIN, val=VAL, test=TEST)) == ("val", VAL)
    assert evaluation_split(dataset(train=TRAIN, test=TEST)) == ("test", TEST)
    assert evaluation_split(dataset(all=TRAIN)) == ("all", TRAIN)
    assert evaluation_split(dataset(val=VAL), "Validation") == ("val", VAL)
    with pytest.raises(WslVizError, match="pets has no split 'tset'; it has train, test"):
        evaluation_split(dataset(train=TRAIN, test=TEST), "tset")


def test_classes_that_cannot_be_learned_or_scored_are_named():
    assert split_warnings(["a", "b", "c"], samples([[0, 1]]), samples([[0], [2]])) == [
        "No training image shows these classes, so they cannot be learned: c.",
        "No validation image shows these classes, so they cannot be scored: b.",
    ]
