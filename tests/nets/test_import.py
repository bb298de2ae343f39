"""Imported checkpoints against their own code: torchvision, timm, and wildcat.pytorch's forward pass restated."""

import errno
import io
import json
import tracemalloc
import zipfile
from argparse import Namespace
from collections import OrderedDict, defaultdict
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers
from PIL import Image
from safetensors.torch import save, save_file
from torch import nn
from torchvision.transforms.functional import center_crop, normalize, resize, rgb_to_grayscale, to_tensor

import wsl_viz
from tests.encoders.networks import MEAN, VISION, stirred, timm_model
from tests.training.tiny import COLOURS, photo, train
from wsl_viz.cli.main import main
from wsl_viz.errors import WslVizError
from wsl_viz.models.archive import pack_model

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


def test_one_output_is_a_sigmoid_and_a_classifier_opens_on_its_own_settings():
    network = randomised(lambda: torchvision.models.resnet18(num_classes=1))
    photo = IMAGE.resize((300, 200))
    chance = network(network_input(photo.resize((224, 224), Image.Resampling.BILINEAR))).sigmoid().item()
    assert 0.01 < chance < 0.99
    for name, classes, expected in [("one", None, [chance]), ("two", ["cat", "dog"], [1 - chance, chance])]:
        model = wsl_viz.import_model(saved(network.state_dict()), name, classes=classes)
        np.testing.assert_allclose(wsl_viz.explain(photo, model).probabilities, expected, atol=1e-4)
    assert (model.config.opening, model.heads[0].pooling) == (None, wsl_viz.PRESETS["average"])
    assert "resized to a square of 224 px" in model.config.cautions[0]


def with_head(*layers):
    network = torchvision.models.resnet18()
    network.fc = nn.Sequential(*layers)
    return network


@pytest.mark.parametrize(
    ("build", "key", "options"),
    [
        (lambda: with_head(nn.Dropout(), nn.Linear(512, 2)), "model_state_dict", {}),
        (lambda: nn.Sequential(OrderedDict(model=with_head(), out=nn.Linear(512, 2))), "net", {}),
        (lambda: torchvision.models.mobilenet_v3_small(num_classes=2), "state_dict", {}),
        (lambda: torchvision.models.shufflenet_v2_x0_5(num_classes=2), "model", {"architecture": "shufflenet_v2_x0_5"}),
    ],
)
def test_a_checkpoint_as_tutorials_save_it_with_their_crop(build, key, options):
    network, photo = randomised(build), IMAGE.resize((300, 201))
    content = saved({"epoch": 3, "optimizer": {"state": {}}, key: network.state_dict(), "loss": torch.ones(())})
    model = wsl_viz.import_model(content, "tuned", size=96, resize=110, **options)
    expected = network(network_input(center_crop(resize(photo, 110), 96)))[0]
    np.testing.assert_allclose(wsl_viz.explain(photo, model).scores, expected, atol=1e-4, rtol=1e-4)


def test_a_head_with_layers_of_its_own_is_refused_with_a_way_forward():
    network = randomised(lambda: with_head(nn.Linear(512, 8), nn.ReLU(), nn.Linear(8, 2)))
    with pytest.raises(WslVizError, match=r"^the file: it is a resnet18 with layers of its own.*wsl_viz.explain"):
        wsl_viz.import_model(saved(network.state_dict()), "deep")


def test_a_folder_of_transformers_keeps_its_names_and_preprocessing_and_travels_as_a_zip(tmp_path, capsys):
    config = transformers.ViTConfig(**VISION | {"image_size": 64}, id2label={0: "no", 1: "yes", 2: "no"})
    network = stirred(lambda: transformers.ViTForImageClassification(config))
    processor = transformers.ViTImageProcessor(size={"height": 64, "width": 64}, image_mean=MEAN)
    for part in (network, processor):
        part.save_pretrained(tmp_path / "vit")
    expected = network(**processor(IMAGE, return_tensors="pt")).logits[0]
    assert main(["import", str(tmp_path / "vit"), "--name", "theirs"]) == 0
    assert "maps are approximate" in capsys.readouterr().err
    model = wsl_viz.load_model("theirs")
    assert model.classes == ("no", "yes", "no (2)")
    assert_scores(model, expected)
    assert_scores(wsl_viz.import_model(pack_model(model.folder), "copy"), expected)
    assert_scores(
        wsl_viz.import_model(saved(network.state_dict()), "bare", architecture=str(tmp_path / "vit")), expected
    )
    with pytest.raises(WslVizError, match="stores its own preprocessing"):
        wsl_viz.import_model(tmp_path / "vit", "larger", size=128)
    network.vit.save_pretrained(tmp_path / "headless")
    with pytest.raises(WslVizError, match="'ViTModel' is not an image classifier"):
        wsl_viz.import_model(tmp_path / "headless", "headless")


def test_a_state_dict_of_transformers_is_recognised():
    config = transformers.ResNetConfig(layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512])
    network = randomised(lambda: transformers.ResNetForImageClassification(config))
    assert_scores(
        wsl_viz.import_model(saved(network.state_dict()), "bare", size=SIZE), network(network_input()).logits[0]
    )


def test_a_folder_of_timms_crops_as_timm_does_and_is_evaluated(single, tmp_path):
    network = stirred(lambda: timm.create_model("test_convnext", num_classes=3))
    timm.models.save_for_hf(network, tmp_path / "next", model_config={"label_names": list(COLOURS)})
    model = wsl_viz.import_model(tmp_path / "next", "theirs")
    transform = timm.data.create_transform(**timm.data.resolve_data_config(model=network))
    evidence = wsl_viz.explain(photo(single), model)
    np.testing.assert_allclose(evidence.scores, network(transform(Image.open(photo(single)))[None])[0], atol=1e-3)
    assert evidence.grid.crop == pytest.approx((0.143, 0.024, 0.857, 0.976), abs=0.005)
    right = [wsl_viz.explain(photo(single, index), model).ranking[0] == index % 3 for index in range(6)]
    assert wsl_viz.evaluate(single, model).figures["accuracy"] == pytest.approx(100 * np.mean(right), abs=0.01)


def test_class_names_in_another_encoding_are_refused_until_it_is_named(small_wildcat, tmp_path, capsys):
    (tmp_path / "best.pth").write_bytes(small_wildcat[1])
    (tmp_path / "names.txt").write_text("кошка\nсобака", encoding="cp1251")
    command = ["import", str(tmp_path / "best.pth"), "--name", "theirs", "--classes", str(tmp_path / "names.txt")]
    assert main(command) == 1 and "names.txt: not UTF-8 text" in capsys.readouterr().err
    assert main([*command, "--encoding", "cp1251"]) == 0
    assert wsl_viz.load_model("theirs").classes == ("кошка", "собака")


@pytest.mark.parametrize("member", ["weights.safetensors", "archive/data/0"])
def test_a_small_zip_that_inflates_is_refused_before_it_is_unpacked(member, monkeypatch):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, bytes(80 << 20))
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(WslVizError, match="unpack to 80 MB, which is too much for real weights"):
        wsl_viz.import_model(content.getvalue(), "theirs")


def test_a_full_disk_while_the_backbone_is_saved_names_the_folder(home, monkeypatch, tmp_path, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    timm_model("test_resnet", tmp_path / "theirs")
    monkeypatch.setattr(Path, "write_bytes", full)
    assert main(["import", str(tmp_path / "theirs"), "--name", "theirs"]) == 1
    assert capsys.readouterr().err == f"wsl-viz: {home / 'models'}: No space left on device.\n"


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
    with pytest.raises(WslVizError, match="holds only weights"):
        wsl_viz.import_model(content, "theirs")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "content", [b"", b"not a model", saved([1, 2]), saved({"fc.weight": torch.zeros(2, 2)})], ids=len
)
def test_anything_else_is_refused_by_name(content, home):
    with pytest.raises(WslVizError, match=r"^thing\.pth: not a "):
        wsl_viz.import_model(content, "thing", source="thing.pth")
    assert not list((home / "models").iterdir())


@pytest.fixture(scope="module")
def tiny():
    return randomised(lambda: timm.create_model("test_resnet", num_classes=3))


@pytest.mark.parametrize("legacy", [False, True])
def test_what_a_training_script_saves_beside_the_weights_is_passed_over(tiny, legacy, tmp_path):
    beside = {
        "args": Namespace(lr=np.float32(0.1), data=tmp_path, seen=range(3), inner=SimpleNamespace(on=np.True_)),
        "history": defaultdict(list, loss=[np.float64(1)], confusion=np.eye(2), empty=np.zeros(0)),
        "about": [np.random.get_state(), datetime.now(), torch.__version__],
        "class_to_idx": {"bee": 1, "cat": 2, "ant": 0},
    }
    torch.save(beside | {"model": tiny.state_dict()}, tmp_path / "best.pt", _use_new_zipfile_serialization=not legacy)
    before = set(torch.serialization.get_safe_globals())
    model = wsl_viz.import_model(tmp_path / "best.pt", "theirs", architecture="test_resnet", size=SIZE)
    assert_scores(model, tiny(2 * to_tensor(IMAGE)[None] - 1)[0])
    assert model.classes == ("ant", "bee", "cat") and set(torch.serialization.get_safe_globals()) == before


@pytest.mark.parametrize("classes", [{"bee": 1, "cat": np.int64(2), "ant": 0}, {"2": "cat", "0": "ant", "1": "bee"}])
def test_a_dict_of_classes_goes_by_its_numbers(tiny, classes, tmp_path):
    content, expected = saved(tiny.state_dict()), ("ant", "bee", "cat")
    assert wsl_viz.explain(IMAGE, tiny, classes=classes).model.classes == expected
    assert wsl_viz.import_model(content, "a", classes=classes, architecture="test_resnet").classes == expected
    (tmp_path / "best.pt").write_bytes(content)
    (tmp_path / "names.json").write_text(json.dumps(classes, default=int))
    options = ["--name", "b", "--classes", str(tmp_path / "names.json"), "--architecture", "test_resnet"]
    assert main(["import", str(tmp_path / "best.pt"), *options]) == 0
    assert wsl_viz.load_model("b").classes == expected


@pytest.mark.parametrize("classes", [{"ant": 1, "bee": 2, "cat": 3}, {"ant": "a", "bee": "b", "cat": "c"}, set("abc")])
def test_classes_with_no_clear_order_are_refused(tiny, classes):
    with pytest.raises(WslVizError, match=r"from 0 to 2|no order"):
        wsl_viz.explain(IMAGE, tiny, classes=classes)


def assert_grey_scores(model, network, mean, std):
    with torch.no_grad():
        expected = network((rgb_to_grayscale(to_tensor(IMAGE))[None] - mean) / std)
    assert_scores(model, getattr(expected, "logits", expected)[0])


def test_a_network_with_one_input_channel_sees_the_grey_image():
    network = randomised(lambda: timm.create_model("resnet18", num_classes=3, in_chans=1))
    content = saved(network.state_dict())
    assert_grey_scores(model := wsl_viz.import_model(content, "xray", size=SIZE), network, 0.449, 0.226)
    assert "made grey" in model.config.cautions[0] and "(0.449)" in model.config.cautions[0]
    assert_grey_scores(wsl_viz.import_model(content, "own", size=SIZE, mean=0.5, std=[0.25]), network, 0.5, 0.25)
    found = [wsl_viz.explain(image, network).scores for image in (IMAGE, IMAGE.convert("L"))]
    np.testing.assert_array_equal(*found)


def test_folders_of_grey_networks_keep_their_normalisation(tmp_path):
    network = randomised(lambda: timm.create_model("test_efficientnet", num_classes=3, in_chans=1))
    own = {"input_size": (1, SIZE, SIZE), "mean": (0.3,), "std": (0.2,), "crop_pct": 1}
    network.pretrained_cfg = network.pretrained_cfg | own
    timm.models.save_for_hf(network, tmp_path / "timm", model_args={"in_chans": 1})
    assert_grey_scores(wsl_viz.import_model(tmp_path / "timm", "timm"), network, 0.3, 0.2)

    config = transformers.ViTConfig(**VISION | {"image_size": SIZE, "num_channels": 1})
    network = stirred(lambda: transformers.ViTForImageClassification(config))
    processor = transformers.ViTImageProcessor(size={"height": SIZE, "width": SIZE}, image_mean=[0.3], image_std=0.2)
    for part in (network, processor):
        part.save_pretrained(tmp_path / "vit")
    assert_grey_scores(wsl_viz.import_model(tmp_path / "vit", "vit"), network, 0.3, 0.2)


@pytest.mark.parametrize("start", [b"", b"PK\x03\x04", b"\x80\x02X\xff\xff\xff\x0f", bytes(8) + b"{"])
def test_a_large_file_that_is_no_checkpoint_is_refused_unread(start, tmp_path):
    with (tmp_path / "large.pt").open("wb") as file:
        file.write(start)
        file.truncate(2**28)
    tracemalloc.start()
    with pytest.raises(WslVizError, match=r"large\.pt: not a "):
        wsl_viz.import_model(tmp_path / "large.pt", "large")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**24


@pytest.mark.parametrize("size", [(5001, 3), (2, 4000)])
def test_a_thin_strip_is_cut_before_it_is_enlarged(tiny, size):
    strip, largest = IMAGE.resize(size), [0]

    def preprocess(image):
        largest[0] = max(largest[0], *(enlarged := resize(image, 40)).size)
        return to_tensor(center_crop(enlarged, 32))

    evidence = wsl_viz.explain(strip, tiny, preprocess=preprocess, layer="layer2")
    assert largest[0] < 1000
    np.testing.assert_allclose(evidence.scores, tiny(preprocess(strip)[None])[0], atol=0.02)
    side = 0.8 * min(size)
    expected = [(length + sign * side) / 2 for sign in (-1, 1) for length in size]
    np.testing.assert_allclose(np.multiply(evidence.grid.crop, size * 2), expected, atol=0.5)
    with pytest.raises(WslVizError, match="too thin"):
        wsl_viz.explain(strip, tiny, preprocess=lambda image: to_tensor(resize(image, 128)))
