"""A retrain reuses its slow searches, and gives the model that it would give without them."""

import shutil

import numpy as np
import pytest
import torch

import wsl_viz
from tests.finding.synthetic import folders
from tests.training.tiny import OPTIONS
from wsl_viz.progress import Progress
from wsl_viz.training.memo import memoised


class Stages(Progress):
    def __init__(self):
        self.seen = set()

    def step(self, stage, done, total):
        self.seen.add(stage)


def trained(data, **options):
    progress = Stages()
    model = wsl_viz.train(data, "again", overwrite=True, progress=progress, **OPTIONS | options)
    return model.heads[0], progress.seen


@pytest.mark.parametrize(("other", "search"), [("blue", "Choosing k"), ("good", "Comparing with normal images")])
def test_a_search_is_repeated_only_when_the_labels_change(tmp_path, other, search):
    data = folders(tmp_path / "set", {"red": 8, other: 8}, size=64)
    first, stages = trained(data)
    assert search in stages
    second, stages = trained(data, description="Another sentence.")
    assert search not in stages and torch.equal(first.weight, second.weight) and first.pooling == second.pooling
    for moved in sorted((data / other).iterdir())[:2]:
        shutil.move(moved, data / "red" / f"moved{moved.name}")
    assert search in trained(data)[1]


def test_a_damaged_result_is_computed_again(home):
    inputs = "k", np.arange(3)
    assert memoised(lambda: b"first", inputs) == memoised(lambda: b"unused", inputs) == b"first"
    [entry] = (home / "cache" / "features-derived").iterdir()
    entry.write_bytes(entry.read_bytes()[:-1] + b"!")
    assert memoised(lambda: b"second", inputs) == b"second"
    assert memoised(lambda: b"third", ("k", np.arange(4))) == b"third"
