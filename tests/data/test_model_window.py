"""A model keeps one intensity window, and every path reads images through it."""

import json

import numpy as np
import onnxruntime
import pytest
import tifffile

import wsl_viz
from tests.data.synthetic import write
from tests.data.test_intensity import tiff
from tests.training.tiny import BACKBONE, Notes
from wsl_viz.cli.main import main
from wsl_viz.data.images import read_photo
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.training import fine_tuning
from wsl_viz.ui.common.pictures import bare_photo

pytestmark = pytest.mark.filterwarnings("ignore:.*Only bands")
OPTIONS = {"backbone": str(BACKBONE), "sizes": (64,)}


def scene(seed, level):
    """Five bands of one texture. The last is `level` higher, which an image's own window would hide."""
    values = np.random.default_rng(seed).uniform(1000, 1200, (64, 64, 5))
    values[..., 4] += level
    return tiff(np.uint16(values), planarconfig="contig")


@pytest.fixture
def data(tmp_path):
    files = {
        f"{split}/{name}/{chr(97 + index)}{split}{name}.tif": scene([index, count, level], level)
        for split, count in (("train", 16), ("test", 4))
        for name, level in (("cold", 0), ("hot", 600))
        for index in range(count)
    }
    return write(tmp_path / "scenes", files=files)


def test_classes_that_differ_only_in_the_level_of_a_fifth_band(data, tmp_path, capsys):
    notes = Notes()
    wsl_viz.train(data, "heat", progress=notes, **OPTIONS)
    model, path = wsl_viz.load_model("heat"), next((data / "test/hot").iterdir())
    window = model.encoders[0].intensity
    assert window.bands == (0, 1, 4) and (window.low[2], window.high[2]) == pytest.approx((1000, 1800), abs=5)
    assert "bands 1, 2 and 5 of 5" in " ".join(model.config.choices) and "3 of the 5 bands" in " ".join(notes.warnings)
    report = wsl_viz.evaluate(data, model)
    assert report.figures["accuracy"] == 100 and "Only bands 1, 2 and 5 of 5" in " ".join(report.warnings)

    evidence, shared = wsl_viz.explain(path, model), read_photo(path)
    other = model.encoding_with(intensity=None)
    alone, again = (explain_photos(one, [shared])[0] for one in (other, model))
    assert evidence.answer == "hot" and np.array_equal(again.scores, evidence.scores)
    assert not np.allclose(alone.scores, evidence.scores, atol=0.1)
    assert (
        np.array_equal(again.photo.pixels, evidence.photo.pixels) and np.array(again.photo.pixels)[..., 2].min() > 180
    )

    tile = bare_photo("heat", path)
    assert np.array_equal(tile, evidence.photo.pixels)

    audit = wsl_viz.audit(data, model)
    audited = audit.evidence(audit.images.index(path.relative_to(data).as_posix()))
    assert audited.scores == pytest.approx(evidence.scores, abs=1e-4)

    (tmp_path / "two.tif").write_bytes(tiff(np.zeros((64, 64, 2), np.uint16), planarconfig="contig"))
    assert main(["explain", str(path), str(tmp_path / "two.tif"), "--model", "heat", "--out", str(tmp_path / "out")])
    said = capsys.readouterr().err
    assert "two.tif: the model was trained on 5-band images" in said and "Only bands 1, 2 and 5 of 5" in said


def test_onnx_s_metadata_has_the_window(data, tmp_path):

    model, path = wsl_viz.train(data, "heat", **OPTIONS), next((data / "test/hot").iterdir())
    wsl_viz.export_onnx(model, tmp_path / "heat.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "heat.onnx")
    window = json.loads(session.get_modelmeta().custom_metadata_map["intensity"])
    values = (tifffile.imread(path)[..., window["bands"]] - window["low"]) / np.subtract(window["high"], window["low"])
    scores = session.run(None, {"image": np.uint8(np.round(255 * values.clip(0, 1)))})[0]
    assert scores == pytest.approx(wsl_viz.explain(path, model).scores, abs=0.1)


def test_fine_tuning_and_a_warm_start_keep_the_window(data, monkeypatch):
    first, seen = wsl_viz.train(data, "first", **OPTIONS), []
    dimmer = write(
        data.with_name("dimmer"),
        files={
            f"{name}/{chr(97 + n)}{name}.tif": scene([n, level], level)
            for name, level in (("cold", 0), ("hot", 300))
            for n in range(6)
        },
    )
    assert wsl_viz.train(dimmer, "second", start="first").encoders[0].intensity == first.encoders[0].intensity

    augment = fine_tuning.augment
    monkeypatch.setattr(fine_tuning, "augment", lambda image, *rest: seen.append(image) or augment(image, *rest))
    tuned = wsl_viz.train(data, "tuned", fine_tune=True, epochs=1, **OPTIONS)
    assert tuned.encoders[0].intensity == first.encoders[0].intensity
    assert {round(np.array(image)[..., 2].mean() / 32) for image in seen} == {1, 7}
