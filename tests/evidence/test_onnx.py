"""The exported file and the module against `explain`."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import timm
import torch
import transformers
from PIL import Image

import wsl_viz
from tests.encoders.networks import VISION, hub_model, stirred
from tests.training.tiny import BACKBONE, FORMATS
from tests.words.tiny import SAVED
from wsl_viz.cli.main import main
from wsl_viz.encoders.resize import Resizing
from wsl_viz.errors import WslVizError
from wsl_viz.examples import example_photo
from wsl_viz.exports import onnx_file
from wsl_viz.exports.onnx_resize import resizing_graph
from wsl_viz.models.head import Head
from wsl_viz.models.prediction import Fusion
from wsl_viz.models.terms import MemoryBank, MutedConcepts
from wsl_viz.tasks import MultiLabel

pytestmark = pytest.mark.usefixtures("onnx_operators")
PHOTO = example_photo("coffee").pixels
# Not a thin upright one, which Pillow rounds in another order: these random networks would magnify that.
SHAPES = (64, 64), (500, 333), (280, 400), (20, 20)
DOCS = Path(__file__).parents[2] / "docs" / "export.md"


def assert_same(model, path):
    session, module = onnxruntime.InferenceSession(path), model.to_module()
    for image in (np.asarray(PHOTO.resize(shape)) for shape in SHAPES):
        evidence = wsl_viz.explain(image, model)
        for found in (session.run(None, {"image": image}), module(image)):
            expected = evidence.scores, evidence.probabilities, evidence.class_maps
            for one, own, slack in zip(found, expected, (0.05, 0.02, 0.2), strict=True):
                np.testing.assert_allclose(one, own, atol=slack)
    assert np.ptp(evidence.class_maps) > 1


def test_the_script_in_the_docs_reproduces_the_scores_without_pytorch(tmp_path):
    model, file = wsl_viz.load_model(FORMATS / "model-1"), tmp_path / "model.onnx"
    assert main(["export", str(model.folder), "--out", str(file)]) == 0
    script = re.search(r"```python\n(.*?)```", DOCS.read_text(encoding="utf-8"), re.DOTALL)[1]
    assert len(script.splitlines()) <= 12
    PHOTO.resize((model.encoders[0].size,) * 2).save(photo := tmp_path / "photo.png")
    command = [sys.executable, "-c", f"{script}assert 'torch' not in sys.modules", file, photo]
    rows = [line.split("\t") for line in subprocess.check_output(command, text=True).splitlines()[1:]]
    expected = {found.name: found.score for found in wsl_viz.explain(photo, model).best()}
    assert {name: float(score) for name, score, _ in rows} == pytest.approx(expected, abs=1e-3)
    assert_same(model, file)
    saved = onnx.load(file)
    onnx.checker.check_model(saved)
    metadata = {entry.key: json.loads(entry.value) for entry in saved.metadata_props}
    assert metadata.items() >= json.loads((FORMATS / "onnx-1.json").read_text()).items()
    assert str(Path(wsl_viz.__file__).parent).encode() not in file.read_bytes()


def test_every_kind_of_head_is_exported_with_the_images_own_shape(tmp_path):
    hub_model("registers", tmp_path / "backbone")
    encoder = wsl_viz.Encoder(str(tmp_path / "backbone"), 96)
    encoders = replace(encoder, zoom=0.5), encoder, replace(encoder, region_scale=0.5)
    head = Head(torch.randn(3, 2, 16), torch.randn(3, 2), wsl_viz.Pooling("10%", 70, 0.7), task=MultiLabel())
    muting = MutedConcepts(
        torch.randn(1, 2, 16) / 99, torch.tensor([[9.0, 0]]), torch.tensor([[False, True]]), torch.ones(16)
    )
    novelty = MemoryBank(torch.nn.functional.normalize(torch.randn(5, 16)), torch.tensor([0.2, 0.5]), torch.ones(3))
    heads = (
        head.with_terms(muting, novelty),
        replace(head, pooling=wsl_viz.PRESETS["smooth"]),
        replace(head, pool_first=True),
    )
    model = replace(wsl_viz.Model.of(encoders, heads, "abc"), fusion=Fusion(torch.randn(3, 9) / 3, torch.randn(3)))
    wsl_viz.export_onnx(model, tmp_path / "model.onnx")
    assert_same(model, tmp_path / "model.onnx")


def test_an_imported_classifier_is_exported_with_its_crop(tmp_path):
    timm.models.save_for_hf(stirred(lambda: timm.create_model("test_convnext", num_classes=3)), tmp_path / "theirs")
    model = wsl_viz.import_model(tmp_path / "theirs", "theirs")
    wsl_viz.export_onnx(model, tmp_path / "model.onnx")
    assert_same(model, tmp_path / "model.onnx")


def test_a_class_token_s_gradients_are_exported_as_plain_operations(tmp_path):
    network = stirred(
        lambda: transformers.ViTForImageClassification(transformers.ViTConfig(**VISION | {"image_size": 64}))
    )
    for part in (network, transformers.ViTImageProcessor(size={"height": 64, "width": 64})):
        part.save_pretrained(tmp_path / "theirs")
    model = wsl_viz.import_model(tmp_path / "theirs", "theirs")
    wsl_viz.export_onnx(model, tmp_path / "model.onnx")
    assert_same(model, tmp_path / "model.onnx")


def test_typed_words_are_exported_without_the_text_side(tmp_path, monkeypatch):
    monkeypatch.chdir(FORMATS)
    model = wsl_viz.load_model(SAVED)
    wsl_viz.export_onnx(model, tmp_path / "model.onnx")
    assert_same(model, tmp_path / "model.onnx")


@pytest.mark.parametrize("zoom", [None, 1.5])
def test_the_graph_resizes_as_the_encoder_and_pillow_do(zoom):
    encoder = wsl_viz.Encoder(str(BACKBONE), 150, zoom=zoom)
    graph = resizing_graph(Resizing(150, 150, (), (), stride=8, least=64, zoom=zoom))
    proto = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", onnx_file.OPSET)], ir_version=9)
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    for shape in [(1, 1), (900, 3), *np.random.default_rng(0).integers(8, 400, (30, 2)).tolist()]:
        image = PHOTO.resize(shape)
        expected = np.asarray(image.resize(encoder.input_size(*shape), Image.Resampling.BICUBIC))
        [found] = session.run(None, {"image": np.asarray(image)})
        assert found.shape == expected.shape and np.abs(found - expected).mean() < 0.3  # it rounds in another order


def test_the_module_owns_its_weights_and_passes_gradients():
    model, image = wsl_viz.load_model(FORMATS / "model-2"), torch.tensor(np.asarray(PHOTO.resize((80, 60))))
    module, floats = model.to_module(), image.float().requires_grad_()
    module(floats).scores[0].backward()
    before = module(image).scores
    for tensor in module.state_dict().values():
        tensor.zero_()
    assert floats.grad.any() and not module(image).scores.any() and torch.equal(model.to_module()(image).scores, before)


def test_what_cannot_be_exported_is_refused_and_nothing_is_written(tmp_path, monkeypatch):
    (out := tmp_path / "out").mkdir()
    model = wsl_viz.load_model(FORMATS / "model-2")
    with pytest.raises(WslVizError, match="each window separately"):
        wsl_viz.export_onnx(model.encoding_with(crops=True, region_scale=0.9), out / "model.onnx")
    monkeypatch.setattr(onnx_file, "find_spec", lambda _: None)
    with pytest.raises(WslVizError, match="pip install onnx"):
        wsl_viz.export_onnx(model, out / "model.onnx")
    assert not list(out.iterdir())
