"""Groups, folds, and a score that holds on new data."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import binomtest

import wsl_viz
from tests.training.tiny import BACKBONE, FLAGS, train
from wsl_viz.bag import Bag
from wsl_viz.cli.main import main
from wsl_viz.data.dataset import Sample
from wsl_viz.data.groups import Groups, group_by_name
from wsl_viz.tasks import MultiClass
from wsl_viz.training.folds import FOLDS, assign_folds, confidence_interval
from wsl_viz.training.model_fit import fit_model
from wsl_viz.training.objective import Problem
from wsl_viz.training.settings import TrainSettings


def named(pattern):
    """Two classes of six subjects with three shots each."""
    return [
        Sample(Path(pattern.format(label="ab"[label], subject=6 * label + n, shot=shot, image=3 * n + shot)), (label,))
        for label in range(2)
        for n in range(6)
        for shot in range(3)
    ]


@pytest.mark.parametrize(
    "pattern",
    [
        "{label}/tile{subject:03}_{shot}.jpg",
        "{label}/scene{subject}_{image}_{shot}.jpg",
        "{label}/TCGA_{subject}_1996_{shot}.tif",
        "{label}/{label}-part{subject} ({shot}).png",
        "{label}/IMG_{subject}_jpg.rf.{image}x.jpg",
        "{label}/patient{subject}/slice_{shot}.png",
    ],
)
def test_shots_of_one_subject_are_a_group(pattern):
    ids = group_by_name(named(pattern)).ids.reshape(12, 3)
    assert (ids == ids[:, :1]).all() and len(set(ids[:, 0])) == 12


@pytest.mark.parametrize("pattern", ["{label}/{label}_{image}.jpg", "{label}/IMG_{image}.jpg", "{label}/{image}.jpg"])
def test_a_class_or_a_camera_in_the_name_is_no_group(pattern):
    assert str(group_by_name(named(pattern))).startswith("No related images")


def test_added_images_make_no_group_of_their_pool_or_of_a_class():
    own = [Sample(Path(f"class{image % 3}/{image}.jpg"), (image % 3,)) for image in range(18)]
    picks = [Sample(Path(f"pool/{image}.jpg"), (image % 3,), added=True) for image in range(9)]
    assert str(group_by_name(own + picks)).startswith("No related images")
    patients = named("{label}/patient{subject}/slice_{shot}.png")
    pick = Sample(Path("pool", patients[0].path.parent.name, "new.png"), patients[0].labels, added=True)
    ids = group_by_name([*patients, pick]).ids
    assert ids[-1] == ids[0] and len(set(ids)) == 12


@pytest.mark.parametrize("pattern", [r"s(\d+)\.", r"s\d+"])
def test_a_pattern_groups_by_what_it_matches(pattern):
    assert "12 groups, by the pattern" in str(group_by_name(named("{label}/{shot}s{subject}.jpg"), pattern))


@pytest.mark.parametrize(("pattern", "cause"), [("patient", "matches no file"), ("(", "neither a column nor")])
def test_a_grouping_that_cannot_work_is_refused(pattern, cause):
    with pytest.raises(wsl_viz.WslVizError, match=cause):
        group_by_name(named("{label}/{image}.jpg"), pattern)


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(-1, 2)), min_size=1, max_size=40))
def test_no_group_is_split_and_normal_images_reach_two_folds(images):
    groups, labels = np.array(images).T
    folds = assign_folds(labels[:, None] == np.arange(3), groups)
    assert all(len(set(folds[groups == group])) == 1 for group in groups) and set(folds) <= set(range(FOLDS))
    assert len(set(folds[labels < 0])) >= min(2, len(set(groups[labels < 0])))


def test_each_class_is_spread_evenly_and_neighbours_in_a_listing_stay_together():
    targets = np.repeat([[0, 0], [1, 0], [0, 1]], 6 * FOLDS, axis=0)
    folds = assign_folds(targets, np.arange(len(targets))).reshape(3, FOLDS, 6)
    assert (folds == folds[..., :1]).all() and all(len(set(kind[:, 0])) == FOLDS for kind in folds)


@pytest.mark.parametrize("right", [40, 30])
def test_for_unrelated_images_the_interval_is_clopper_and_pearsons(right):
    correct = np.arange(40) < right
    found = confidence_interval(lambda images: 100 * correct[images].mean(), np.arange(40))
    assert found == pytest.approx(100 * np.array(binomtest(right, 40).proportion_ci()), abs=1.5)


def test_the_interval_covers_the_truth_when_groups_succeed_or_fail_together():
    random, groups, covered = np.random.default_rng(0), np.repeat(np.arange(15), 8), []
    for _ in range(60):
        correct = random.random(120) < random.beta(1.6, 0.4, 15)[groups]
        low, high = confidence_interval(lambda images, correct=correct: 100 * correct[images].mean(), groups)
        covered.append(low <= 80 <= high and high - low < 60)
    assert np.mean(covered) >= 0.9


def subjects(root, name, count, shots=3):
    """Each subject has its own colours, and several shots that differ by noise."""
    random = np.random.default_rng(0)
    for subject in range(count):
        colours = random.integers(20, 236, (2, 2, 3)).repeat(32, 0).repeat(32, 1)
        for shot in range(shots):
            path = root / "ab"[subject % 2] / name.format(subject=subject, shot=shot, any=random.integers(10**9))
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray((colours + random.integers(-4, 5, colours.shape)).astype(np.uint8)).save(path)
    return root


@pytest.mark.parametrize(("name", "rule"), [("part{subject}_{any}.bmp", "stem"), ("{any}.bmp", "near-duplicate")])
def test_related_images_are_found_and_set_aside_together(tmp_path, name, rule):
    data = subjects(tmp_path / "set", name, count=10)
    model = train(data, k_plus=1, patches=False)
    assert rule in model.config.groups and model.config.scored_on == "24 images in 8 groups, cross-validated"
    corners = [np.asarray(Image.open(path))[0, 0] for path in wsl_viz.evaluate(data, model, split="held-out").paths]
    assert len(corners) == 6 and np.ptp(np.reshape(corners, (2, 3, 3)), axis=1).max() <= 8


def test_memorising_related_images_earns_no_score():
    """Each subject has its own features and an arbitrary label, so nothing that is learned holds for a new one."""
    subject, random = np.arange(120) % 30, torch.Generator().manual_seed(0)
    features = torch.randn(30, 64, generator=random)[subject] + 0.1 * torch.randn(120, 64, generator=random)
    problem = Problem([Bag.of(one[None]) for one in features], np.eye(2, dtype=np.int8)[subject % 2], MultiClass())
    leaky, grouped = (
        fit_model([problem], [wsl_viz.Encoder(str(BACKBONE))], "ab", Groups((), ids), TrainSettings()).config
        for ids in (np.arange(120), subject)
    )
    assert leaky.scores == {"accuracy": 100} and grouped.interval[0] < 50 < grouped.interval[1]


def test_the_command_groups_by_a_column_and_prints_one_object(tmp_path, capsys):
    data = subjects(tmp_path / "set", "{shot}x{subject}.bmp", count=12, shots=2)
    rows = [f"{path.relative_to(data)},{int(path.stem[2:]) // 2},{path.parent.name}" for path in data.glob("*/*")]
    (data / "labels.csv").write_text("\n".join(["file,Patient,label", *rows]))
    assert main(["train", str(data / "labels.csv"), "--name", "m", *FLAGS, "--group-by", "patient", "--json"]) == 0
    said = json.loads(capsys.readouterr().out)
    assert "5 groups, by the column 'Patient'" in said["groups"]
    assert said["interval"][0] <= said["score"] <= said["interval"][1]
    assert said["metric"] == "accuracy" and said["metric"] in wsl_viz.evaluate(data / "labels.csv", "m").figures
