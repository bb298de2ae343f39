"""An image, a video, a slide and a table's bag are one type, which the same head fits and scores."""

import numpy as np
import pytest
import torch

import wsl_viz
from wsl_viz.bag import BLOCK, Bag
from wsl_viz.grid import Grid
from wsl_viz.layouts import Coordinates, Stack

LAYOUTS = {
    "grid": lambda rows: Bag(rows.view(4, 6, -1), Grid(4, 6, 60, 40)),
    "frames": lambda rows: Bag.stack([Bag(part.view(2, 4, -1), Grid(2, 4, 40, 20)) for part in rows.split(8)]),
    "coordinates": lambda rows: Bag(rows, Coordinates(np.arange(48).reshape(24, 2), 10)),
    "table": Bag.of,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_head_finds_the_one_telling_instance_in_any_layout(layout):
    random, labels = torch.Generator().manual_seed(0), np.arange(40) % 2
    rows = torch.randn(40, 24, 8, generator=random)
    for bag, label in enumerate(labels):
        rows[bag, bag % 24, label] += 8
    bags = [LAYOUTS[layout](one) for one in rows]
    head = wsl_viz.fit(bags[:30], labels[:30], pooling="max")
    for bag in range(30, 40):
        assert head.scores(bags[bag]).argmax() == labels[bag]
        assert head.maps(bags[bag])[labels[bag]].argmax() == bag % 24


def test_a_stack_places_each_region_in_its_own_image():
    stack, regions = Stack((Grid(1, 2, 20, 10), Grid(2, 2, 8, 8))), np.array([1, 2, 5])
    assert stack.part_of(regions).tolist() == [0, 1, 1]
    assert stack.boxes(regions).tolist() == [[10, 0, 20, 10], [0, 0, 4, 4], [4, 4, 8, 8]]
    assert stack.neighbours(regions).tolist() == [[1, 1], [4, 3], [5, 5]]


def test_a_large_bag_is_read_in_blocks_with_the_same_result():
    features, sizes = torch.randn(2 * BLOCK + 5, 3).half(), []
    found = Bag.of(features).each(lambda block: sizes.append(len(block)) or block.sum(dim=1))
    assert sizes == [BLOCK, BLOCK, 5] and torch.equal(found, features.float().sum(dim=1))
