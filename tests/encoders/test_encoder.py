import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

import wsl_viz
from tests.training.tiny import BACKBONE, Notes, photo, train
from wsl_viz.data.images import read_photo
from wsl_viz.encoders import cache
from wsl_viz.encoders.backbone import Backbone
from wsl_viz.encoders.encoding import Encoding, pool_windows
from wsl_viz.grid import Grid
from wsl_viz.models.head import Head

ENCODER = wsl_viz.Encoder(str(BACKBONE), 256)


class MadeOn(torch.overrides.TorchFunctionMode):
    devices = frozenset()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        self.devices |= {result.device.type} if isinstance(result, torch.Tensor) else set()
        return result


def test_an_image_keeps_its_shape_and_its_grid_covers_it():
    wide, tall = (ENCODER.encode(np.zeros((*shape, 3), np.uint8)) for shape in [(100, 400), (400, 100)])
    assert (wide.features.shape, tall.features.shape) == ((16, 64, 16), (64, 16, 16))
    assert wide.grid.boxes(np.array(wide.grid.regions - 1)).tolist() == [393.75, 93.75, 400, 100]


@given(st.integers(1, 20_000), st.integers(1, 20_000))
def test_no_shape_costs_much_more_than_the_square(width, height):
    across, down = ENCODER.input_size(width, height)
    assert 0.8 < across * down / 256**2 < 1.25 and across % 8 == down % 8 == 0
    if 1 / 8 < width / height < 8:
        assert across / down == pytest.approx(width / height, rel=0.05)


def test_windows_are_pooled_on_the_features_own_device():
    cells = Encoding(torch.empty(6, 8, 4, device="meta"), Grid(6, 8, 80, 60))
    with MadeOn() as made:
        assert pool_windows(cells, 0.5).features.shape == (6, 6, 4)
    assert made.devices == {"meta"}


def test_training_evaluation_and_explaining_share_one_pass(single, monkeypatch):
    model = train(single, patches=False)
    wsl_viz.evaluate(single, model)
    cache.forget_recent()
    with monkeypatch.context() as patch:
        patch.delattr(Backbone, "features")
        wsl_viz.evaluate(single, model, split="train")
        cached = wsl_viz.explain(photo(single), wsl_viz.load_model(model.name))
    cache.clear_cache()
    fresh = wsl_viz.explain(photo(single), wsl_viz.load_model(model.name))
    np.testing.assert_array_equal(cached.class_maps, fresh.class_maps)


def test_another_head_on_the_same_encoder_does_not_run_the_backbone(single, monkeypatch):
    encodings = [ENCODER.encode(photo(single, index)) for index in range(6)]
    monkeypatch.delattr(Backbone, "features")
    for labels in ([0, 1, 2, 0, 1, 2], [2, 0, 1, 2, 0, 1]):
        model = wsl_viz.Model.of(ENCODER, wsl_viz.fit(encodings, labels), ["a", "b", "c"])
        assert wsl_viz.explain(photo(single), model).ranking[0] == labels[0]


def test_a_digest_covers_the_preprocessing_in_effect_and_an_older_one_still_holds(tmp_path):
    folder = shutil.copytree(BACKBONE, tmp_path / "backbone")
    encoder, head = wsl_viz.Encoder(str(folder), 64), Head(torch.ones(1, 1, 16), torch.zeros(1, 1))
    new, old = wsl_viz.Model.of(encoder, head, ["a"]).config.backbone_sha256, encoder.load().weights_digest
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": encoder.load().network.mean}))
    assert all(replace(encoder, weights_digest=digest).load().digest == new for digest in (new, old))
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5, 0.5, 0.5]}))
    with pytest.raises(wsl_viz.WslVizError, match="preprocessing have changed"):
        replace(encoder, weights_digest=new).load()


def test_tiles_that_the_disk_cannot_hold_are_refused_before_any_is_read(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2**20))
    notes, photo = Notes(), read_photo(np.zeros((1000, 1000, 3), np.uint8))
    with pytest.raises(
        wsl_viz.WslVizError, match=r"tiles of 64 px need 0\.008 GB .* 0\.00105 GB is free: use larger tiles"
    ):
        replace(ENCODER, tile=64).encode_all([photo], notes)
    assert not notes.steps


def test_changed_weights_are_an_error_and_not_other_maps(single, tmp_path):
    folder = shutil.copytree(BACKBONE, tmp_path / "backbone")
    model = train(single, backbone=str(folder), patches=False)
    weights = {key: value + torch.rand_like(value) for key, value in load_file(folder / "model.safetensors").items()}
    save_file(weights, folder / "new")
    (folder / "new").replace(folder / "model.safetensors")
    with pytest.raises(wsl_viz.WslVizError, match="not the backbone that the model was trained on"):
        wsl_viz.explain(photo(single), model)
