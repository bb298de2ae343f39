"""Imported checkpoints against their own code: torchvision, timm, and wildcat.pytorch's forward pass restated."""

import io
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torchvision
from PIL import Image
from safetensors.torch import save, save_file
from torch import nn
from torchvision.transforms.functional import normalize, to_tensor

import wsl_viz
from tests.training.tiny import photo, train
from wsl_viz.cli.main import main
from wsl_viz.errors import WslVizError

SIZE = 128
IMAGE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (8, 8, 3), dtype=np.uint8)).resize((SIZE, SIZE))


def network_input(image=IMAGE):
    return normalize(to_tensor(image), [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])[None]


def randomised(build):
    """Quicker than the libraries' own initialisation, and it leaves no batch norm as the identity."""
    with torch.device("meta"):
        network = build()
    noise = torch.rand(2**16 + 1, generator=torch.Generator().manual_seed(0)) - 0.5
    for key, value in network.to_empty(device="cpu").state_dict().items():
        values = noise.roll(len(key)).repeat(value.numel() // len(noise) + 1)[: value.numel()].reshape(value.shape)
        if value.ndim > 1:
            value.copy_(values.mul_(3.5 / value[0].numel() ** 0.5))
        else:
            value.copy_(0.2 * values + key.endswith(("weight", "running_var")))
    return network.eval().requires_grad_(False)


def saved(value, **options):
    torch.save(value, content := io.BytesIO(), **options)
    return content.getvalue()


def wildcat(resnet, outputs):
    features = nn.Sequential(*list(resnet.children())[:8])
    classifier = nn.Sequential(nn.Conv2d(resnet.fc.in_features, outputs, 1))
    return nn.Sequential(OrderedDict(features=features, classifier=classifier))


def wildcat_scores(network, maps, k_max, k_min, alpha):
    ordered = network(network_input())[0].unflatten(0, (-1, maps)).mean(dim=1).flatten(1).sort(descending=True).values
    scores = ordered[:, :k_max].mean(dim=1)
    return (scores + alpha * ordered[:, -k_min:].mean(dim=1)) / 2 if k_min > 0 and alpha != 0 else scores


def assert_scores(model, expected):
    assert expected.std() > 0.01
    np.testing.assert_allclose(wsl_viz.explain(IMAGE, model).scores, expected, rtol=1e-3, atol=1e-3)


@pytest.fixture(scope="module")
def small_wildcat():
    network = randomised(lambda: wildcat(torchvision.models.resnet18(), 6))
    return network, saved({"state_dict": network.state_dict()})


def test_the_authors_resnet_101_checkpoint_scores_the_same_and_its_backbone_trains(single, tmp_path):
    network = randomised(lambda: wildcat(torchvision.models.resnet101(), 12))
    # As their code saved it: from DataParallel, in the old container, before batch norm had a counter.
    state = {f"module.{key}": value for key, value in network.state_dict().items() if "num_batches" not in key}
    checkpoint = {"epoch": 20, "arch": "ResNetWSL", "state_dict": state, "best_score": 93.4}
    torch.save(checkpoint, tmp_path / "best.pth.tar", _use_new_zipfile_serialization=False)
    (tmp_path / "names.txt").write_text("cat\ndog\nfox\n\n")
    options = ["--name", "theirs", "--classes", str(tmp_path / "names.txt"), "--size", str(SIZE)]
    assert main(["import", str(tmp_path / "best.pth.tar"), *options]) == 0
    model = wsl_viz.load_model("theirs")
    assert (model.classes, model.config.layer_maps, model.config.multi_label) == (("cat", "dog", "fox"), 4, True)
    assert_scores(model, wildcat_scores(network, 4, 3, 3, 0.7))

    trained = train(two_classes(single, tmp_path), backbone=str(model.folder / "backbone"), patches=False)
    assert wsl_viz.explain(photo(single, 1), trained).class_maps.shape == (2, 2, 2)


def two_classes(data, folder):
    for index, name in [(0, "blue"), (1, "green")]:
        (folder / "set" / name).mkdir(parents=True)
        (folder / "set" / name / "1.jpg").write_bytes(photo(data, index).read_bytes())
    return folder / "set"


def test_vgg16_slides_fc6_over_the_image_and_trains(single, tmp_path):
    network = randomised(lambda: timm.create_model("vgg16", num_classes=0))
    (folder := tmp_path / "vgg16").mkdir()
    (folder / "config.json").write_text('{"architecture": "vgg16"}')
    save_file(
        {key: value for key, value in network.state_dict().items() if "fc2" not in key}, folder / "model.safetensors"
    )
    model = train(two_classes(single, tmp_path), backbone=str(folder), sizes=(256,), patches=False)
    evidence = wsl_viz.explain(image := IMAGE.resize((256, 256)), model)
    np.testing.assert_allclose(evidence.grid.boxes(np.array([1])), [[32, 0, 256, 224]])
    maps, fc6 = network.features(network_input(image)), network.pre_logits.fc1
    expected = (fc6.weight.flatten(1) @ maps[0, :, :7, 1:].flatten() + fc6.bias).relu()
    torch.testing.assert_close(evidence.features[0, 1], expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(("settings", "reference"), [({"k_plus": 2}, (2, 2, 0.7)), ({"alpha": 0}, (3, 3, 0))])
def test_the_half_is_folded_in_only_where_wildcat_pytorch_takes_it(small_wildcat, settings, reference):
    network, content = small_wildcat
    model = wsl_viz.import_model(content, "theirs", maps=2, size=SIZE, **settings)
    assert_scores(model, wildcat_scores(network, 2, *reference))


def test_a_torchvision_classifier_scores_the_same():
    network = randomised(torchvision.models.resnet18)
    model = wsl_viz.import_model(saved(nn.DataParallel(network).state_dict()), "plain", size=SIZE)
    assert_scores(model, network(network_input())[0])
    assert (model.classes[1], model.config.multi_label) == ("goldfish", False)


def test_a_timm_classifier_in_safetensors_scores_the_same():
    network = randomised(lambda: timm.create_model("resnet18", num_classes=5))
    assert_scores(wsl_viz.import_model(save(network.state_dict()), "plain", size=SIZE), network(network_input())[0])


def test_what_a_checkpoint_does_not_store_is_asked_for(small_wildcat, home):
    with pytest.raises(WslVizError, match="does not store M"):
        wsl_viz.import_model(small_wildcat[1], "theirs")
    with pytest.raises(WslVizError, match="6 outputs are not 4 classes"):
        wsl_viz.import_model(small_wildcat[1], "theirs", classes=list("abcd"))
    assert not list((home / "models").iterdir())


@pytest.mark.parametrize("legacy", [False, True])
def test_a_checkpoint_runs_no_code(tmp_path, legacy):
    class Touching:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    content = saved({"state_dict": Touching()}, _use_new_zipfile_serialization=not legacy)
    with pytest.raises(WslVizError, match="nothing to run"):
        wsl_viz.import_model(content, "theirs")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "content", [b"", b"not a model", saved([1, 2]), saved({"fc.weight": torch.zeros(2, 2)})], ids=len
)
def test_anything_else_is_refused_by_name(content, home):
    with pytest.raises(WslVizError, match=r"^thing\.pth: not a "):
        wsl_viz.import_model(content, "thing", source="thing.pth")
    assert not list((home / "models").iterdir())
