import os
import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

import wsl_viz
from tests.training.processes import run_two_ranks
from tests.training.tiny import FLAGS, Notes, train

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks, and names Linux's loopback interface")


@pytest.fixture(autouse=True)
def two_cpu_processes_on_loopback(monkeypatch):
    for name, value in {"GLOO_SOCKET_IFNAME": "lo", "WSL_VIZ_DEVICE": "cpu", "OMP_NUM_THREADS": "1"}.items():
        monkeypatch.setenv(name, value)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def test_fine_tuning_under_torchrun_matches_one_process(multi):
    """The ranking loss couples a batch's images, and batches of 5 and 4 do not divide evenly."""
    one = train(multi, "one", fine_tune=True, loss="ap", batch_size=5, epochs=4, learning_rate=0.05, patches=False)
    torchrun = ["torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", "--master-port", free_port()]
    options = [*FLAGS, "--fine-tune", "--loss", "ap", "--batch-size", "5", "--no-patches"]
    options += ["--epochs", "4", "--learning-rate", "0.05"]
    command = [sys.executable, "-m", *torchrun, "-m", "wsl_viz", "train", str(multi), "--name", "two", *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert (done.returncode, done.stdout.count("Saved two")) == (0, 1), done.stderr
    two = wsl_viz.load_model("two")
    backbones = [load_file(model.folder / "backbone" / "model.safetensors") for model in (one, two)]
    for weights in backbones:  # a ranking ignores this shift, so its gradient is rounding error, which Adam amplifies
        del weights["layernorm.bias"]
    torch.testing.assert_close(*backbones, atol=2e-4, rtol=0)
    torch.testing.assert_close(two.heads[0].weight, one.heads[0].weight, atol=1e-2, rtol=1e-2)


def test_two_processes_share_the_extraction_and_give_the_same_model(multi, tmp_path, monkeypatch):
    one, port = train(multi, "one", patches=False), free_port()
    monkeypatch.setattr("wsl_viz.encoders.cache.cache_folder", lambda: tmp_path / "cold")

    def member(rank):
        torch.set_num_threads(1)
        os.environ.update(RANK=str(rank), WORLD_SIZE="2", MASTER_ADDR="127.0.0.1", MASTER_PORT=port)
        train(multi, "two", progress=(notes := Notes()), patches=False)
        assert rank or max(done for stage, done in notes.steps if stage.startswith("Extracting")) == 9

    run_two_ranks(member)
    torch.testing.assert_close(wsl_viz.load_model("two").heads[0].weight, one.heads[0].weight)
