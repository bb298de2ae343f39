"""No test here needs an accelerator, except the last: the others fake one."""

import threading
from functools import cache

import numpy as np
import pytest
import torch

import wsl_viz
from tests.encoders.networks import images
from tests.training.tiny import BACKBONE
from wsl_viz.encoders import devices
from wsl_viz.encoders.backbone import Backbone
from wsl_viz.encoders.devices import describe_device, pick_device, reduced_dtype, using
from wsl_viz.examples import example_photo
from wsl_viz.training.distributed import member_device

CPU = torch.device("cpu")


@pytest.fixture
def machine(monkeypatch):
    def fake(cards=0, mps=False, kernels=True):
        def ones(size, device):
            if device.startswith("cuda") and not kernels:
                raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nand so on")
            return torch.zeros(size)

        monkeypatch.setattr(torch.cuda, "is_available", lambda: cards > 0)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: cards)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
        monkeypatch.setattr(torch, "ones", ones)

    for name in ("_fault", "_works", "_has_bfloat16"):
        monkeypatch.setattr(devices, name, cache(getattr(devices, name).__wrapped__))
    monkeypatch.delenv("WSL_VIZ_DEVICE", raising=False)
    return fake


@pytest.mark.parametrize(
    ("cards", "mps", "chosen", "expected"),
    [(1, True, "", "cuda"), (0, True, "", "mps"), (0, False, "", "cpu"), (1, True, "CPU", "cpu")],
)
def test_the_best_device_is_taken_unless_one_is_named(machine, monkeypatch, cards, mps, chosen, expected):
    machine(cards, mps)
    monkeypatch.setenv("WSL_VIZ_DEVICE", chosen)
    assert pick_device().type == expected


def test_a_card_without_kernels_is_passed_over_with_one_note_and_refused_by_name(machine, caplog):
    machine(cards=1, kernels=False)
    assert pick_device() == pick_device() == CPU and "cannot use the graphics card" in describe_device(CPU)
    assert caplog.text.count("no kernel image") == 1
    with pytest.raises(wsl_viz.WslVizError, match=r"'cuda' does not work \(CUDA error: no kernel image.*use the CPU"):
        pick_device("cuda")


def test_torchrun_gives_each_process_a_card_or_the_cpu(machine, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    machine(cards=2)
    assert member_device(None) == torch.device("cuda:1")
    machine(cards=1)
    with pytest.raises(wsl_viz.WslVizError, match="--nproc-per-node 1, or --device cpu"):
        member_device(None)
    machine(mps=True)
    assert member_device(None) == CPU
    with pytest.raises(wsl_viz.WslVizError, match="on MPS"):
        member_device("mps")


def test_torchs_private_checks_may_be_gone(machine, monkeypatch):
    for name in ("_is_avx512_bf16_supported", "_is_amx_tile_supported"):
        monkeypatch.delattr(torch.cpu, name, raising=False)
    assert reduced_dtype(CPU) == torch.float32


def test_loading_and_running_on_an_accelerator_keep_every_other_thread_off_it(monkeypatch):
    mps, held, moved = torch.device("mps"), [], torch.Tensor.to

    def to(tensor, *place, **options):
        if not (place and isinstance(place[0], torch.device) and place[0] == mps):
            return moved(tensor, *place, **options)
        other = threading.Thread(target=lambda: held.append(not using(mps).acquire(blocking=False)))
        other.start()
        other.join()
        return tensor

    monkeypatch.setattr(devices, "_accelerator", threading.RLock())
    monkeypatch.setattr(torch.Tensor, "to", to)
    backbone = Backbone(BACKBONE, mps, torch.float32)
    backbone.features(images(64, 64))
    assert held == [True] * (len(backbone.unfrozen().state_dict()) + 1)


@pytest.mark.parametrize(
    "fault", [torch.OutOfMemoryError("CUDA out of memory."), RuntimeError("MPS backend out of memory (MPS allocated")]
)
def test_running_out_of_memory_halves_the_batch_and_then_says_so(fault):
    backbone, inputs = Backbone(BACKBONE, CPU, torch.float32), images(64, 64, 3)
    expected, network, room = backbone.features(inputs), backbone.network, 1

    def cramped(batch, layers):
        if len(batch) > room:
            raise fault
        return network(batch, layers)

    backbone.network = cramped
    assert torch.allclose(backbone.features(inputs), expected, atol=1e-4)
    room = 0
    with pytest.raises(wsl_viz.WslVizError, match="out of memory"):
        backbone.features(inputs)
    fault = RuntimeError("something else")
    with pytest.raises(RuntimeError, match="something else"):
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
