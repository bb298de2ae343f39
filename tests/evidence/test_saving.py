"""No `save` method loses a file that a person wrote or edited."""

import pytest

import wsl_viz
from tests.numbers.synthetic import dot_set
from tests.slides.synthetic import feature_set
from tests.training.tiny import BACKBONE, photo, squares, train
from tests.video.synthetic import RED, film, still


def on_squares(make):
    return lambda folder: make(data := squares(folder), train(data, epochs=1, patches=False, k_plus=3))


def slide(folder):
    model = wsl_viz.train(feature_set(folder, 8), "slides", features=folder / "h5_files", k_plus=3)
    return wsl_viz.explain(folder / "h5_files" / "slide_0.h5", model)


def residuals(folder):
    model = wsl_viz.train(dot_set(folder), "dots", target="count", backbone=str(BACKBONE), sizes=(84,))
    return wsl_viz.audit(folder, model)


def clip(data, model):
    return wsl_viz.explain(film(data / "a.mp4", [still(RED)] * 2), model)


RESULTS = {
    "evidence": ("evidence.json", on_squares(lambda data, model: wsl_viz.explain(photo(data), model))),
    "clip": ("timeline.csv", on_squares(clip)),
    "audit": ("images.csv", on_squares(wsl_viz.audit)),
    "report": ("report.json", on_squares(wsl_viz.evaluate)),
    "slide": ("evidence.geojson", slide),
    "residuals": ("images.csv", residuals),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_own_and_edited_files_are_moved_aside(kind, tmp_path):
    name, make = RESULTS[kind]
    result, out = make(tmp_path / "data"), tmp_path / "out"
    out.mkdir()
    for number, text in enumerate(["mine", "edited"], 1):
        (out / name).write_text(text)
        with pytest.warns(UserWarning, match=f"moved to .*earlier-{number}"):
            result.save(out)
        assert {file.name: file.read_text() for file in (out / f"earlier-{number}").iterdir()} == {name: text}
        assert (out / name).read_bytes() != text.encode()
    result.save(out)
    assert not (out / "earlier-3").exists()


def test_an_edited_mask_outlives_a_save_without_one(tmp_path):
    evidence, out = RESULTS["evidence"][1](tmp_path / "data"), tmp_path / "out"
    evidence.save(out, figure=False)
    (out / "mask.png").write_text("edited")
    with pytest.warns(UserWarning, match="mask.png"):
        evidence.with_settings(k_plus=1).save(out, figure=False, mask=False)
    assert {file.name for file in out.iterdir()} == {"evidence.json", "maps.npz", "earlier-1"}
    assert [file.name for file in (out / "earlier-1").iterdir()] == ["mask.png"]
