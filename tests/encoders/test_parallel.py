import threading

import pytest
import torch

from wsl_viz.encoders.backbone import load_backbone, to_input
from wsl_viz.encoders.networks import load_network
from wsl_viz.encoders.parallel import WORKERS, parallel_map
from wsl_viz.examples import example_photo


@pytest.fixture
def four_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize(("count", "batch_size"), [(0, 1), (1, 1), (2, 1), (7, 1), (7, 3), (7, 16)])
def test_every_item_comes_back_once_and_in_order(four_threads, count, batch_size):
    batches = list(parallel_map(list, range(count), batch_size))
    assert [item for batch in batches for item in batch] == list(range(count))
    assert all(len(batch) == batch_size for batch in batches[:-1])


def test_two_batches_run_at_once_on_half_the_threads_and_a_lone_one_gets_them_all(four_threads):
    both = threading.Barrier(2, timeout=60)

    def meet(_):
        both.wait()
        return torch.get_num_threads()

    assert list(parallel_map(meet, range(4), 1)) == [2] * 4
    assert list(parallel_map(lambda _: torch.get_num_threads(), range(4), 4)) == [4]


def test_a_failure_stops_the_work_and_gives_the_threads_back(four_threads):
    started = []

    def fail_on_third(batch):
        started.extend(batch)
        return 1 / (batch[0] - 2)

    with pytest.raises(ZeroDivisionError):
        list(parallel_map(fail_on_third, range(100), 1))
    assert len(started) <= 3 + WORKERS
    assert torch.get_num_threads() == 4


def test_a_frozen_network_gives_its_plain_features_while_lanes_change_its_input_size(four_threads):
    backbone = load_backbone("resnet18", "cpu")
    plain = load_network(backbone.folder).eval().requires_grad_(False)
    inputs = [to_input(example_photo("cat").pixels, (size, 96)) for size in (64, 160, 96, 64)]
    for image, features in zip(inputs, list(parallel_map(backbone.features, inputs, 1)), strict=True):
        torch.testing.assert_close(features, plain(image[None]), atol=1e-3, rtol=1e-3)
