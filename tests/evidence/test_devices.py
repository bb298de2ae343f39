import numpy as np
import pytest
import torch

import wsl_viz
from wsl_viz.encoders.backbone import load_backbone, to_input
from wsl_viz.encoders.devices import pick_device
from wsl_viz.examples import example_photo


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen", "expected"),
    [(True, True, "", "cuda"), (False, True, "", "mps"), (False, False, "", "cpu"), (True, True, "CPU", "cpu")],
)
def test_the_best_device_is_taken_unless_one_is_named(monkeypatch, cuda, mps, chosen, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setenv("WSL_VIZ_DEVICE", chosen)
    assert pick_device().type == expected


def test_running_out_of_memory_halves_the_batch_and_then_says_so(monkeypatch):
    backbone = load_backbone("resnet18", "cpu")
    inputs = [to_input(example_photo(name).pixels, (64, 64)) for name in ("cat", "coffee", "dogs")]
    expected, network, room = backbone.features(inputs), backbone.network, [1]

    def cramped(batch, layers):
        if len(batch) > room[0]:
            raise torch.OutOfMemoryError
        return network(batch)

    monkeypatch.setattr(backbone, "network", cramped)
    assert torch.allclose(backbone.features(inputs), expected, atol=1e-4)
    room[0] = 0
    with pytest.raises(wsl_viz.WslVizError, match="out of memory"):
        backbone.features(inputs)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
@pytest.mark.parametrize("name", ["voc", "voc-resnet50"])
@pytest.mark.parametrize("fast", [False, True])
def test_cuda_agrees_with_the_cpu(name, fast):
    photo = example_photo("cat").pixels
    cpu, cuda = (
        wsl_viz.explain(photo, wsl_viz.load_model(name, device=device, fast=fast and device == "cuda"))
        for device in ("cpu", "cuda")
    )
    assert np.allclose(cuda.scores, cpu.scores, atol=0.2)
    assert np.isin(cuda.regions("cat")[0], cpu.regions("cat")[0]).mean() > 0.8
