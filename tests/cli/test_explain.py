import json
import subprocess
import sys

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import load_file

import wsl_viz
from wsl_viz.cli.main import main
from wsl_viz.encoders.backbone import to_input
from wsl_viz.encoders.hub import backbone_folder
from wsl_viz.examples import EXAMPLES, example_photo
from wsl_viz.models.catalog import SHIPPED


def test_a_folder_is_explained_past_its_broken_file(tmp_path, capsys):
    (tmp_path / "in/deep").mkdir(parents=True)
    upright, turned = example_photo("cat").pixels, Image.Exif()
    turned[0x0112] = 6
    upright.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "in/deep/phone.dat", "PNG", exif=turned)
    (tmp_path / "in/broken.jpg").write_bytes(b"no image")
    options = ["--k-plus", "20%", "--k-minus", "3", "--alpha", "0.25", "--maps", "2", "--top", "4"]
    assert main(["explain", str(tmp_path / "in"), "--out", str(tmp_path / "out"), *options]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "broken.jpg" in line

    folder = tmp_path / "out/deep/phone.dat"
    document = json.loads((folder / "evidence.json").read_text())
    assert (document["model"], document["classes"][0]["name"], len(document["classes"])) == ("voc", "cat", 4)
    assert document["image"] == {"width": upright.width, "height": upright.height}
    assert document["pooling"] == {"k_plus": 205, "k_minus": 3, "alpha": 0.25, "maps": 2}
    assert np.load(folder / "maps.npz")["modality_maps"].shape == (4, 2, 32, 32)
    with Image.open(folder / "mask.png") as mask, Image.open(folder / "figure.png") as figure:
        assert mask.size == upright.size and figure.width > 1000
        assert document["mask_labels"][mask.getpixel((upright.width // 2, upright.height // 2))] == "cat"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--k-plus", "many"], "k+ must be a count"),
        (["--maps", "17"], "from 1 to 16"),
        (["--alpha", "-1"], "alpha must be"),
        (["--model", "nobody"], "no model has this name"),
        (["--device", "abacus"], "is not available"),
        ([], "missing.jpg"),
    ],
)
def test_a_failure_is_one_line(tmp_path, capsys, options, cause):
    assert main(["explain", str(tmp_path / "missing.jpg"), "--out", str(tmp_path / "out"), *options]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line


def test_imagenet_scores_equal_timms_own_classifier():
    network, photo = timm.create_model("resnet50").eval(), example_photo("coffee")
    network.load_state_dict(load_file(backbone_folder("resnet50") / "model.safetensors"))
    with torch.no_grad():
        mean, deviation = (torch.tensor(network.pretrained_cfg[key]) for key in ("mean", "std"))
        pixels = (to_input(photo.pixels, (448, 448))[None] / 255 - mean) / deviation
        expected = network(pixels.permute(0, 3, 1, 2))[0].numpy()
    assert np.allclose(wsl_viz.explain(photo.pixels, "imagenet").scores, expected, atol=1e-3)


def test_the_shipped_models_are_listed_small_and_know_the_examples(capsys):
    assert main(["models"]) == 0
    listed = {line.split()[0] for line in capsys.readouterr().out.splitlines()}
    assert listed >= {"imagenet", "voc", "voc-resnet50", "scenes", *(example.model for example in EXAMPLES.values())}
    for name in listed:
        assert sum(path.stat().st_size for path in (SHIPPED / name).iterdir()) < 10_000_000
        assert wsl_viz.load_model(name).classes


def test_help_loads_no_heavy_library():
    script = "import sys\nfrom wsl_viz.cli.main import main\ntry: main(['--help'])\nfinally: print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "explain" in loaded and not {"torch", "numpy", "streamlit", "pydantic"} & set(loaded)


def test_without_a_network_the_message_says_what_to_fetch(monkeypatch, tmp_path):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("wsl_viz.encoders.hub.hf_hub_download", offline)
    with pytest.raises(wsl_viz.WslVizError, match=r"model\.safetensors.*named dinov2-base.*WSL_VIZ_BACKBONES"):
        backbone_folder("nobody/dinov2-base")
    (tmp_path / "dinov2-base").mkdir()
    for name in ("config.json", "model.safetensors"):
        (tmp_path / "dinov2-base" / name).touch()
    monkeypatch.setenv("WSL_VIZ_BACKBONES", str(tmp_path))
    assert backbone_folder("nobody/dinov2-base") == tmp_path / "dinov2-base"
