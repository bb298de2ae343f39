"""Each kind of backbone against its own library's forward pass."""

import errno
import json
import shutil
import subprocess
import sys

import pytest
import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch.nn.functional import interpolate, layer_norm
from torch.testing import assert_close

from tests.encoders.networks import DEVIATION, HUB_MODELS, MEAN, VISION, hub_model, images, normalised, timm_model
from tests.training.tiny import BACKBONE
from wsl_viz.encoders import dinov2, fused
from wsl_viz.encoders.backbone import Backbone, load_backbone
from wsl_viz.encoders.networks import load_network
from wsl_viz.errors import WslVizError


def backbone_in(folder, **options):
    return load_backbone(str(folder), "cpu", **options)


def assert_survives_tuning(folder, batch):
    network = load_network(folder).eval()
    before = network(batch)
    before.square().mean().backward()
    torch.optim.SGD(network.parameters(), 0.1).step()
    network.save(folder / "tuned")
    after = network(batch)
    assert not torch.equal(after, before)
    assert_close(backbone_in(folder / "tuned").features(batch), after, atol=1e-4, rtol=1e-4)


def edit_config(folder, **values):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | values))


@pytest.fixture
def copied(tmp_path):
    return shutil.copytree(BACKBONE, tmp_path / "backbone")


@pytest.mark.parametrize(("kind", "prefix"), list(zip(HUB_MODELS, [1, 5, 1, 0], strict=True)))
def test_the_hubs_transformers_give_their_own_patch_tokens(kind, prefix, tmp_path):
    model, batch = hub_model(kind, tmp_path), images(64, 96)
    tower = getattr(model, "vision_model", model.base_model)
    resizing = {"interpolate_pos_encoding": True} if kind in ("vit", "siglip") else {}
    output = tower(normalised(batch), output_hidden_states=True, **resizing)
    norm = tower.post_layernorm if kind == "siglip" else tower.layernorm
    first, last = (one[:, prefix:].view(2, 8, 12, 16) for one in (norm(output.hidden_states[1]), output[0]))
    backbone = backbone_in(tmp_path)
    assert_close(backbone.features(batch), last, atol=1e-4, rtol=1e-4)
    assert_close(backbone.features(batch, (1, 3)), torch.cat([first, last], -1), atol=1e-4, rtol=1e-4)
    assert (backbone.network.width(), backbone.network.width((1, 3)), backbone.network.usable_size(99)) == (16, 32, 96)
    assert_survives_tuning(tmp_path, batch)


@pytest.mark.parametrize("options", [{"qkv_bias": False}, {"use_swiglu_ffn": True}, {"hidden_act": "relu"}])
def test_dinov2_equals_transformers_in_each_variant_and_transformers_reads_what_is_saved(options, tmp_path):
    torch.manual_seed(0)
    config = transformers.Dinov2Config(**VISION, **options)
    model = transformers.Dinov2ForImageClassification(config).eval().requires_grad_(False)
    for parameter in model.parameters():  # fresh biases, scales and attention would hide a slip
        parameter.add_(0.3 * torch.randn_like(parameter))
    model.save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text(json.dumps({"image_mean": MEAN, "image_std": DEVIATION}))
    load_network(tmp_path).save(tmp_path / "saved")
    for batch in (images(32, 32), images(48, 96)):
        found = backbone_in(tmp_path).features(batch).flatten(1, 2)
        for theirs in (model.dinov2, transformers.AutoModel.from_pretrained(tmp_path / "saved")):
            assert_close(found, theirs(normalised(batch))[0][:, 1:], atol=1e-4, rtol=1e-4)
    reduced = Backbone(tmp_path, torch.device("cpu"), torch.bfloat16).features(batch).flatten(1, 2)
    assert 0 < (reduced - found).norm() / found.norm() < 0.05


def test_the_default_backbone_runs_without_importing_transformers_or_timm():
    script = (
        "import sys, wsl_viz, numpy\n"
        "wsl_viz.Encoder(sys.argv[1], 64).encode(numpy.zeros((64, 64, 3), 'uint8'))\n"
        "assert not {'transformers', 'timm', 'torchvision'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, BACKBONE], check=True)


def test_blocks_past_the_last_wanted_are_not_run_and_a_missing_one_is_named(tmp_path):
    hub_model("dinov2", tmp_path)
    network = load_network(tmp_path)
    network.body.encoder.layer[2].register_forward_hook(lambda *_: pytest.fail("block 3 ran"))
    assert network(images(64, 64), (2,)).shape == (2, 8, 8, 16)
    for layer in (0, 4):
        with pytest.raises(WslVizError, match=f"no layer {layer}: its layers are 1 to 3"):
            network.width((layer,))


@pytest.mark.parametrize("architecture", ["test_convnext", "test_resnet", "resnet18"])
def test_timms_cnns_take_any_shape_and_join_stages_on_the_finest_grid(architecture, tmp_path):
    model = timm_model(architecture, tmp_path)
    backbone = backbone_in(tmp_path)
    for batch in (images(64, 96), images(128, 64), images(64, 96)):
        final, stages = model.forward_intermediates(normalised(batch))
        assert_close(backbone.features(batch), final.permute(0, 2, 3, 1), atol=1e-4, rtol=1e-3)
    fine, coarse = (layer_norm(one.permute(0, 2, 3, 1), one.shape[1:2]) for one in stages[-3:-1])
    coarse = interpolate(coarse.permute(0, 3, 1, 2), (8, 12), mode="bilinear").permute(0, 2, 3, 1)
    assert_close(backbone.features(batch, (2, 3)), torch.cat([fine, coarse], -1), atol=1e-3, rtol=1e-3)
    assert_survives_tuning(tmp_path, batch)


def test_a_timm_vit_drops_its_registers_and_takes_any_shape(tmp_path):
    model, batch = timm_model("test_vit", tmp_path, reg_tokens=2, img_size=64), images(64, 64)
    backbone = backbone_in(tmp_path)
    expected = model.forward_features(normalised(batch))[:, 3:].unflatten(1, (4, 4))
    assert_close(backbone.features(batch), expected, atol=1e-4, rtol=1e-4)
    assert backbone.features(images(80, 128), (2, 6)).shape == (2, 5, 8, backbone.network.width((2, 6)))
    assert_survives_tuning(tmp_path, batch)


def test_a_network_of_one_size_asks_for_it_and_stretches_any_other(tmp_path):
    model, batch = timm_model("levit_128s", tmp_path), images(224, 224, 1)
    backbone = backbone_in(tmp_path)
    assert {backbone.network.usable_size(side) for side in (64, 336, 1000)} == {224}
    expected = model.forward_features(normalised(batch)).unflatten(1, (4, 4))
    assert_close(backbone.features(batch), expected, atol=1e-4, rtol=1e-3)
    assert backbone.features(images(96, 300, 1)).shape == expected.shape


@pytest.mark.parametrize("by_head", [False, True])
def test_dinov2s_fused_blocks_equal_the_plain_ones(by_head, tmp_path, monkeypatch):
    monkeypatch.setattr(dinov2, "_MKL_IS_SLOW", by_head)
    monkeypatch.setattr(dinov2, "MAX_SCORES", 2000)
    hub_model("registers", tmp_path)
    backbone, batch = backbone_in(tmp_path), images(64, 96)
    assert isinstance(backbone.network.body.encoder.layer[0], dinov2._FusedBlock) == fused.can_fuse(backbone.device)
    assert_close(backbone.features(batch), backbone.unfrozen()(batch), atol=1e-4, rtol=1e-4)


def test_a_resnet_does_without_torchs_private_operations(tmp_path, monkeypatch):
    model, batch = timm_model("resnet18", tmp_path), images(64, 64)
    monkeypatch.setattr(torch.ops.mkldnn, "_convolution_pointwise", None, raising=False)
    monkeypatch.setattr(fused, "_agrees_with_plain_layers", fused._agrees_with_plain_layers.__wrapped__)
    expected = model.forward_features(normalised(batch)).permute(0, 2, 3, 1)
    assert_close(backbone_in(tmp_path).features(batch), expected, atol=1e-4, rtol=1e-3)


def test_the_fingerprint_follows_the_config_and_the_colours_and_needs_no_network(copied):
    first, batch = backbone_in(copied), images(64, 64)
    assert first.fingerprint == backbone_in(BACKBONE).fingerprint and "network" not in vars(first)
    (copied / "preprocessor_config.json").write_text(json.dumps({"image_mean": MEAN, "image_std": DEVIATION}))
    recoloured, as_before = backbone_in(copied), backbone_in(copied, imagenet_colours=True)
    assert torch.equal(as_before.features(batch), backbone_in(BACKBONE).features(batch))
    assert not torch.allclose(recoloured.features(batch), as_before.features(batch))
    prints = {first.fingerprint, recoloured.fingerprint, as_before.fingerprint}
    edit_config(copied, num_attention_heads=4)
    assert len(prints | {backbone_in(copied).fingerprint}) == 4


@pytest.mark.parametrize("kept", [4096, 0.5])
@pytest.mark.parametrize("architecture", [None, "test_resnet"])
def test_weights_whose_end_is_zeros_are_refused(copied, architecture, kept):
    if architecture:
        timm_model(architecture, copied)
    content = (copied / "model.safetensors").read_bytes()
    start = kept if kept > 1 else int(len(content) * kept)
    (copied / "model.safetensors").write_bytes(content[:start].ljust(len(content), b"\0"))
    with pytest.raises(WslVizError, match="the backbone cannot be loaded"):
        load_network(copied)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda tensor: tensor.to(torch.uint8), "not floats"),
        (lambda tensor: tensor / 0, "not numbers"),
        (lambda tensor: tensor[:1], "fewer weights|does not have the shape"),
    ],
)
@pytest.mark.parametrize("architecture", [None, "test_resnet"])
def test_weights_of_the_wrong_kind_are_refused(copied, architecture, change, cause):
    if architecture:
        timm_model(architecture, copied)
    weights = load_file(copied / "model.safetensors")
    changed = {key: change(value).clone() if value.ndim == 4 else value.clone() for key, value in weights.items()}
    del weights  # Windows cannot replace a mapped file
    save_file(changed, copied / "model.safetensors")
    with pytest.raises(WslVizError, match=cause):
        load_network(copied)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"architecture": "local-dir:."}, "is not timm's"),
        ({"architecture": "test_vit", "model_args": {"checkpoint_path": "x.pt"}}, "model_args.checkpoint_path"),
        ({"architecture": "test_vit", "pretrained_cfg": {"std": [0, 1, 1]}}, "pretrained_cfg.std"),
        ({"model_type": "bert"}, "'bert' is not"),
        ({"model_type": "vit", "num_hidden_layers": 10**9}, "more than 64 blocks"),
        ([1], "config is damaged"),
    ],
)
def test_an_unusable_config_is_refused_by_its_cause(copied, config, cause):
    (copied / "config.json").write_text(json.dumps(config))
    with pytest.raises(WslVizError, match=cause):
        load_network(copied)


@pytest.mark.parametrize(
    "fault",
    [
        OSError(errno.ENOSPC, "No space left on device"),
        SafetensorError("Error while serializing: I/O error: No space left on device (os error 28)"),
    ],
)
def test_a_full_disk_while_saving_names_the_folder(fault, tmp_path, monkeypatch):
    def full(_folder):
        raise fault

    network = load_network(BACKBONE)
    monkeypatch.setattr(network, "write", full)
    with pytest.raises(WslVizError, match=rf"{tmp_path.name}: the backbone could not be saved there \(No space left"):
        network.save(tmp_path / "backbone")
