import gc
import inspect
import os
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil
import pytest
from hypothesis import settings

# With PyTorch's millions of objects alive, the collector's default pace takes a quarter of the time.
gc.set_threshold(100_000, 20, 100)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# In the other folders the backbone's pass may be the very thing that is tested.
SHARE_FEATURES = ("audits", "browser", "cli", "evaluation", "formats", "lessons", "manual", "ui", "test_unfamiliar")


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # the workers inherit it
        folder = tempfile.TemporaryDirectory(prefix="wsl-viz-features-")
        config.add_cleanup(folder.cleanup)
        os.environ["SHARED_FEATURES"] = folder.name


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """For `--dist loadgroup`: a file stays on one worker, and so do all the files that use one of the shared servers.

    Each server then starts once. Those two groups are the longest, so they go first. The other browser tests come next,
    and then the servers and browsers close, which frees 5 GB.
    """
    servers = {item.path: name for name in ("owner", "server") for item in items if name in item.fixturenames}
    items.sort(key=lambda item: (servers.get(item.path, ""), item.path.parent.name == "browser"), reverse=True)
    for item in items:
        item.add_marker(pytest.mark.xdist_group(servers.get(item.path, item.path.stem)))


def pytest_collection_finish():
    gc.freeze()  # what the imports made is never garbage


@pytest.fixture(autouse=True, scope="module")
def shared_features(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.path.parent.name in SHARE_FEATURES or request.path.stem in SHARE_FEATURES:
            from tests.features import Backbone, shared

            patch.setattr(Backbone, "features", shared(Backbone.features))
        yield


@pytest.fixture(scope="session")
def onnx_operators():
    """PyTorch's exporter would parse the source of all its operators twice for each model."""
    from torch.onnx._internal.exporter._registration import ONNXRegistry

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ONNXRegistry, "from_torchlib", staticmethod(cache(ONNXRegistry.from_torchlib)))
        yield


@pytest.fixture(scope="module")
def onnx_backbones(onnx_operators):
    """Models on one backbone share its exported graph. Each still exports its own resizing, tiling and head."""
    from wsl_viz.exports import onnx_file

    graphs, encoder_graphs = defaultdict(dict), onnx_file._encoder_graphs

    def sharing(module, scale, _, resizable):
        return encoder_graphs(module, scale, graphs[module.encoders[0].load().fingerprint], resizable)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(onnx_file, "_encoder_graphs", sharing)
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, request):
    """An empty WSL_VIZ_HOME for each test."""
    monkeypatch.setenv("WSL_VIZ_HOME", str(tmp_path / "home"))
    if "monkeypatch" not in inspect.signature(request.function).parameters:
        monkeypatch.setenv("SHARED_MODELS", os.environ["SHARED_FEATURES"])
    if encodings := sys.modules.get("wsl_viz.encoders.cache"):
        encodings.forget_recent()
    return tmp_path / "home"


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Log the processor time of each test, with its servers, browsers and jobs, in .pytest_cache/d/cpu."""
    measure = _family_seconds if item.path.parent.name == "browser" else _own_seconds
    before = measure()
    result = yield
    if store := getattr(item.config, "cache", None):
        with (store.mkdir("cpu") / "seconds.tsv").open("a", encoding="utf-8") as log:
            print(f"{measure() - before:.2f}\t{item.nodeid}", file=log)
    return result


def _own_seconds():
    """With the child processes that have ended."""
    return sum(os.times()[:4])


def _family_seconds():
    """With those that are still running. Finding them takes longer than most tests do."""
    total = 0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total
