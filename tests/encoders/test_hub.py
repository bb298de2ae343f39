"""The real hub client against a mock of the hub on the loopback address."""

import errno
import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from huggingface_hub import constants, file_download

import wsl_viz
from tests.encoders.hub import NAME, WEIGHTS, mock_hub
from tests.encoders.networks import MEAN, hub_model, timm_model
from tests.training.tiny import BACKBONE, Notes
from wsl_viz.encoders import download, hub
from wsl_viz.encoders.backbone import load_backbone
from wsl_viz.encoders.hub import Pin, backbone_folder, canonical_name, is_on_disk
from wsl_viz.errors import WslVizError

OLD, NEW = "a" * 40, "b" * 40
CONFIG = "config.json"
FILES = {path.name: path.read_bytes() for path in BACKBONE.iterdir()}
LARGE = FILES | {WEIGHTS: bytes(3 << 20)}


@pytest.fixture
def server(tmp_path, monkeypatch):
    with mock_hub({OLD: FILES}) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.delenv("WSL_VIZ_BACKBONES", raising=False)
        yield server


def pin(monkeypatch, revision):
    monkeypatch.setitem(hub.PINS, NAME, Pin(revision, hashlib.sha256(FILES[WEIGHTS]).hexdigest()))


def test_a_backbone_comes_with_its_normalisation_and_is_fetched_once(server, tmp_path):
    hub_model("vit", tmp_path / "vit")
    server.commits[OLD] = {path.name: path.read_bytes() for path in (tmp_path / "vit").iterdir()}
    assert load_backbone(NAME, "cpu").network.mean == tuple(MEAN)
    server.asked.clear()
    assert load_backbone(NAME, "cpu") is load_backbone(f"hf-hub:{NAME}", "cpu") and not server.asked


@pytest.mark.parametrize(
    ("name", "files", "advice"),
    [
        (NAME, FILES | {CONFIG: b'{"model_type": "bert"}'}, f"^{NAME}: .*'bert' is not"),
        (NAME, {CONFIG: FILES[CONFIG]}, "it has no model.safetensors"),
        ("someone/tiyn", FILES, "check the spelling"),
        ("resnet5O", FILES, "did you mean resnet5"),
        ("no/such/folder", FILES, "neither a folder nor a hub name"),
    ],
)
def test_an_unusable_name_is_refused_before_any_weights(server, name, files, advice):
    server.commits[OLD] = files
    with pytest.raises(WslVizError, match=advice):
        backbone_folder(name)
    assert ("GET", WEIGHTS) not in server.asked


@pytest.mark.parametrize(
    "fault", [OSError(errno.ENOSPC, "full"), RuntimeError("No space left on device (os error 28)")]
)
def test_a_full_disk_names_the_cache_and_a_later_try_works(server, monkeypatch, fault):
    def full(*_, **__):
        raise fault

    with monkeypatch.context() as patch, pytest.raises(WslVizError, match=r"cache: the disk has no room.*HF_HOME"):
        patch.setattr(file_download, "http_get", full)
        backbone_folder(NAME)
    assert (backbone_folder(NAME) / WEIGHTS).read_bytes() == FILES[WEIGHTS]


def test_without_a_network_the_advice_works(server, monkeypatch, tmp_path):
    pin(monkeypatch, OLD)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(WslVizError, match=r"cannot be reached.*model\.safetensors.*named tiny.*WSL_VIZ_BACKBONES"):
        backbone_folder(NAME)
    (tmp_path / "tiny").mkdir()
    for file, content in FILES.items():
        (tmp_path / "tiny" / file).write_bytes(content)
    monkeypatch.setenv("WSL_VIZ_BACKBONES", str(tmp_path))
    assert backbone_folder(NAME) == tmp_path / "tiny"


def test_a_pin_outlasts_new_weights_on_the_hub_and_catches_damage(server, monkeypatch):
    server.commits[NEW], server.main = LARGE, NEW
    assert backbone_folder(NAME).name == NEW
    pin(monkeypatch, OLD)
    folder = backbone_folder(NAME)
    assert folder.name == OLD
    (folder / WEIGHTS).write_bytes(FILES[WEIGHTS][:-1] + b"\1")
    with pytest.raises(WslVizError, match=r"damaged or were changed\. Delete .*models--someone--tiny,"):
        load_backbone(NAME, "cpu")


def test_a_cached_copy_from_before_the_pin_needs_no_network(server, monkeypatch):
    assert not is_on_disk(NAME) and not server.asked
    folder = backbone_folder(NAME)
    pin(monkeypatch, NEW)
    server.asked.clear()
    assert is_on_disk(NAME) and backbone_folder(NAME) == folder and not server.asked


def test_progress_counted_on_other_threads_reaches_the_caller_on_its_own(server, monkeypatch):
    def as_xet_does(_url, file, *, expected_size, tqdm_class, **_):
        bars = [tqdm_class(total=expected_size, desc=name) for name in ("received", "written")]
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda bar: bar.update(expected_size), bars))
        file.write(next(content for content in LARGE.values() if len(content) == expected_size))

    class Threads(Notes):
        def step(self, stage, done, total):
            self.steps.append((threading.current_thread(), done, total))

    server.commits[OLD] = LARGE
    monkeypatch.setattr(file_download, "http_get", as_xet_does)
    backbone_folder(NAME, notes := Threads())
    assert {step[0] for step in notes.steps} == {threading.current_thread()} and notes.steps[-1][1:] == (3, 3)


def test_a_download_is_shared_outlives_a_caller_and_holds_up_no_other_backbone(server, monkeypatch):
    class Leaving(Notes):
        def step(self, stage, done, total):
            raise KeyboardInterrupt

    server.commits[OLD] = LARGE
    server.flowing.clear()
    monkeypatch.setattr(download, "POLL_SECONDS", 0.01)
    with pytest.raises(KeyboardInterrupt):
        backbone_folder(NAME, Leaving())
    with ThreadPoolExecutor() as pool:
        tabs = [pool.submit(load_backbone, NAME, "cpu") for _ in range(2)]
        assert load_backbone(str(BACKBONE), "cpu").network.width() == 16 and not any(tab.done() for tab in tabs)
        server.flowing.set()
    assert tabs[0].result() is tabs[1].result() and server.asked.count(("GET", WEIGHTS)) == 1


def test_a_classifier_is_imported_by_its_hub_name_and_a_bare_backbone_is_refused_early(server, tmp_path):
    with pytest.raises(WslVizError, match="'Dinov2Model' is not an image classifier"):
        wsl_viz.import_model(NAME, "theirs")
    with pytest.raises(WslVizError, match="no such file"):
        wsl_viz.import_model("runs/best.pth", "theirs")
    assert ("GET", WEIGHTS) not in server.asked
    timm_model("test_resnet", tmp_path / "theirs")
    server.commits[NEW], server.main = {path.name: path.read_bytes() for path in (tmp_path / "theirs").iterdir()}, NEW
    assert len(wsl_viz.import_model(NAME, "theirs").classes) == 3


def test_timms_own_names_are_hub_names():
    assert canonical_name("convnext_tiny.fb_in22k") == "timm/convnext_tiny.fb_in22k"
    assert canonical_name("resnet34").startswith("timm/resnet34.")
