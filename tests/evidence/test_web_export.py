"""The runtime's fetching, the weights' rounding, and what is refused. tests/browser runs the sites themselves."""

import base64
import hashlib
import json
import shutil
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

import wsl_viz
from tests.browser.sites import file_server
from tests.training.tiny import FORMATS, Notes
from wsl_viz.cli.main import main
from wsl_viz.data.intensity import IntensityWindow
from wsl_viz.errors import WslVizError
from wsl_viz.exports.web import runtime, site
from wsl_viz.exports.web.folder import Assets, write_site
from wsl_viz.exports.web.graph import half_precision
from wsl_viz.exports.web.licences import licence_text
from wsl_viz.viewer import payload
from wsl_viz.viewer.standalone import offline_page

PACKAGE = b"stands for the package"


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """The user's registry, on a machine without npm."""
    monkeypatch.setattr(runtime, "INTEGRITY", base64.b64encode(hashlib.sha512(PACKAGE).digest()).decode())
    monkeypatch.setattr(runtime.shutil, "which", lambda _: None)
    monkeypatch.delenv("WSL_VIZ_WEB_RUNTIME", raising=False)
    with file_server(tmp_path) as server:
        server.file = tmp_path / "npm" / runtime.PACKAGE / "-" / runtime.TARBALL
        server.file.parent.mkdir(parents=True)
        server.file.write_bytes(PACKAGE)
        monkeypatch.setenv("NPM_CONFIG_REGISTRY", f"{server.url}/npm/")
        yield server


def test_the_runtime_is_fetched_once_and_again_if_its_cache_is_damaged(registry, home):
    assert runtime.runtime_tarball() == runtime.runtime_tarball() == PACKAGE and len(registry.requests) == 1
    (home / "runtime" / runtime.TARBALL).write_bytes(PACKAGE[:5])
    assert runtime.runtime_tarball() == PACKAGE and len(registry.requests) == 2


def test_a_runtime_with_another_checksum_is_never_used(registry, home):
    assert runtime.runtime_tarball(registry.file) == PACKAGE and not registry.requests
    registry.file.write_bytes(b"changed")
    for local, message in (
        (None, "wrong checksum"),
        (registry.file, "damaged"),
        (registry.file.parent, "not the file"),
    ):
        with pytest.raises(WslVizError, match=message):
            runtime.runtime_tarball(local)
    assert not list(home.rglob("*.tgz"))


def test_no_registry_is_assumed(registry, monkeypatch):
    for name in ("NPM_CONFIG_REGISTRY", "npm_config_registry"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(WslVizError, match=r"neither npm.*--runtime"):
        runtime.runtime_tarball()


@pytest.mark.skipif(not (NPM := shutil.which("npm")), reason="npm is not installed")
def test_npm_asks_the_configured_registry_and_its_failure_is_one_line(registry, monkeypatch, tmp_path):
    monkeypatch.setattr(runtime.shutil, "which", lambda _: NPM)
    monkeypatch.setenv("NPM_CONFIG_CACHE", str(tmp_path / "npm-cache"))
    monkeypatch.setenv("NPM_CONFIG_REGISTRY", f"{registry.url}/empty/")
    with pytest.raises(WslVizError, match=r"^npm could not fetch .*404.*--runtime.*$"):
        runtime.runtime_tarball()
    assert ("GET", f"/empty/{runtime.PACKAGE}") in registry.requests


def test_only_a_backbone_s_weights_are_rounded_and_none_overflows():
    random = np.random.default_rng(0)
    weights = {name: random.normal(size=(64, 64)).astype("f4") for name in ("scale0_a", "scale0_huge", "head")}
    weights["scale0_huge"] *= 1e5
    proto = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 18]>
        joined () => (float[192, 64] all) { all = Concat <axis = 0> (scale0_a, scale0_huge, head) }""")
    proto.graph.initializer.extend(onnx.numpy_helper.from_array(values, name) for name, values in weights.items())
    halved = half_precision(proto)
    [found] = onnxruntime.InferenceSession(halved.SerializeToString()).run(None, {})
    assert np.array_equal(found, np.concatenate([weights["scale0_a"].astype("f2"), *list(weights.values())[1:]]))
    assert halved.ByteSize() < 0.85 * proto.ByteSize()


def test_a_model_s_own_licence_and_its_backbone_s_go_into_the_site(tmp_path):
    model, log = wsl_viz.load_model(shutil.copytree(FORMATS / "model-2", tmp_path / "mine")), Notes()
    (model.folder / "LICENSE.txt").write_text("For teaching only.")
    assert "For teaching only." in licence_text(model, {}, log) and not log.warnings
    assert "Apache License" in licence_text(wsl_viz.load_model("voc"), {}, log).partition("onnxruntime-web")[0]


def test_the_published_card_names_no_training_file_or_group():
    model = wsl_viz.load_model(FORMATS / "model-2")
    private = {
        "groups": "Related images are held out together: 2 groups, by folder (patient1, patient2).",
        "cautions": ("These images are labelled normal but score as if they were not: good/patient3.jpg.",),
        "corrections": ("good/patient4.jpg is left out.",),
    }
    text = licence_text(replace(model, config=model.config.model_copy(update=private)), {}, Notes())
    assert "patient" not in text and "raised cautions" in text and "refitted after an audit" in text
    assert text.startswith("\ufeff"), "a browser would take it for Latin-1"


def test_a_site_says_that_a_model_of_bags_sees_only_one_image():
    model = wsl_viz.load_model(FORMATS / "model-2")
    for bag_by, words in {"folder": "bags of images", "slide": "whole slides"}.items():
        assert words in site._caution(replace(model, config=model.config.model_copy(update={"bag_by": bag_by})))
    assert not site._caution(model)


def test_an_export_without_lessons_removes_its_own_course_and_not_the_user_s_page(tmp_path):
    page = tmp_path / "learn.html"
    for text, kept in ((offline_page("Learn", "site/learn.js", (), {}), False), ("<p>My notes</p>", True)):
        page.write_text(text, encoding="utf-8")
        write_site(tmp_path, "mine", Assets(), {"index.html": ""})
        assert page.exists() == kept


def test_no_scene_of_a_site_names_a_folder(tmp_path):
    Image.new("RGB", (64, 64)).save(file := tmp_path / "beetle.png")
    scene, assets = payload.scene(wsl_viz.explain(file, wsl_viz.load_model(FORMATS / "model-2"))), Assets()
    lesson = json.loads(assets.files[assets.add_payload("lesson", {"pictures": [{"scene": scene}]})])
    assert lesson["pictures"][0]["scene"]["name"] == "beetle.png" and tmp_path.name not in str(lesson)


def test_what_cannot_be_a_site_is_refused_by_name_and_nothing_is_written(registry, tmp_path, capsys):
    model, out = wsl_viz.load_model(FORMATS / "model-2"), tmp_path / "site"
    window = IntensityWindow(bands=(0, 0, 0), low=(0, 0, 0), high=(9, 9, 9), band_count=1)
    refused = {
        "model-2 learned from 16-bit": (model.encoding_with(intensity=window), out, ()),
        "model-2 runs its backbone on each window": (model.encoding_with(crops=True, region_scale=0.9), out, ()),
        "not a wsl-viz site": (model, registry.file.parent, ()),
        "it is a file": (model, registry.file, ()),
        "it cannot be written": (model, registry.file / "site", ()),
        "not a JPEG": (model, out, [registry.file]),
    }
    for message, (one, folder, examples) in refused.items():
        with pytest.raises(WslVizError, match=message):
            wsl_viz.export_web(one, folder, examples=examples)
    assert main(["export", "voc", "--lessons", "--out", str(out)]) == 1
    assert "--lessons is for --format web" in capsys.readouterr().err and not out.exists()
