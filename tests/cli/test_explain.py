import errno
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import load_file

import wsl_viz
from tests.evidence.synthetic import colour_evidence, painted
from wsl_viz.cli.main import main
from wsl_viz.encoders.backbone import to_input
from wsl_viz.encoders.hub import backbone_folder
from wsl_viz.examples import EXAMPLES, example_photo
from wsl_viz.exports import results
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


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not UTF-8")
@pytest.mark.parametrize(("command", "written"), [("explain", "evidence.json"), ("label", "*.png")])
def test_odd_names_and_an_image_that_exhausts_memory(command, written, tmp_path, capsys, monkeypatch):
    def coloured(_, photos, *__):
        return [colour_evidence(photo.pixels) for photo in photos]

    def segment(evidence, *settings):
        return bytearray(2**60) if evidence.photo.width > 100 else real(evidence, *settings)

    real = results.segment
    monkeypatch.setattr("wsl_viz.evidence.batch.explain_photos", coloured)
    monkeypatch.setattr(results, "segment", segment)
    (folder := tmp_path / "in" / "d\udce9").mkdir(parents=True)
    for name, width in [("big\udce9.png", 200), ("caf\udce9.png", 40)]:
        painted(width, 30).save(folder / name)
    out = tmp_path / "out\udce9"
    assert main([command, str(tmp_path / "in"), "--out", str(out), "--level=argmax"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "big" in line and "not enough memory" in line
    assert len(list(out.rglob(written))) == 1
    assert '"d\\xe9/caf\\xe9.png"' in (out / "results.csv").read_text(encoding="utf-8")


def test_a_full_disk_names_its_folder_once(tmp_path, capsys, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("wsl_viz.evidence.batch.explain_photos", lambda *_: [colour_evidence(painted(9, 9))])
    for name in "ab":
        painted(9, 9).save(tmp_path / f"{name}.png")
    monkeypatch.setattr(Path, "write_bytes", full)
    assert main(["explain", str(tmp_path), "--out", str(tmp_path / "out"), "--no-figure", "--no-mask"]) == 1
    assert capsys.readouterr().err == f"wsl-viz: {tmp_path / 'out'}: No space left on device.\n"


def test_a_redirected_output_is_utf8(monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    with pytest.raises(SystemExit):
        main(["猫"])
    assert "猫" in stream.buffer.getvalue().decode()
