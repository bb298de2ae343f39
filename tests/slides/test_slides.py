import csv
import json

import numpy as np
import pytest
import shapely

from tests.slides.synthetic import GLASS, LESION, PINK, RED, TISSUE, run, write_slide
from tests.training.tiny import BACKBONE
from wsl_viz.data.slides import Slide, is_slide
from wsl_viz.encoders import slide_features
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.slide_features import Extraction
from wsl_viz.progress import Progress


@pytest.fixture
def slide(tmp_path):
    return write_slide(tmp_path / "slides" / "one.svs")


def extraction(path, mpp=0.5):
    return Extraction(Slide(path), Encoder(str(BACKBONE), 64), 64, mpp)


def test_a_region_is_read_from_the_level_that_has_its_detail(slide, monkeypatch):
    opened, levels = Slide(slide), []
    read = opened._file.read_region
    monkeypatch.setattr(opened._file, "read_region", lambda *given: levels.append(given[1]) or read(*given))
    monkeypatch.setattr("wsl_viz.data.slides.READ_SIDE", 100)
    for side, level in [(256, 0), (128, 1)]:
        levels.clear()
        pixels = np.asarray(opened.read((384, 0, 896, 512), (side, side)))
        seen = pixels[[side // 8, 3 * side // 8, -1], side // 2]
        assert np.allclose(seen, [GLASS, PINK, RED], atol=4)
        assert set(levels) == {level}


@pytest.mark.parametrize(("own", "wanted", "side"), [(0.25, 0.5, 128), (0.5, 0.5, 64), (None, 0.5, 64)])
def test_patches_cover_the_tissue_at_the_chosen_resolution(tmp_path, own, wanted, side):
    found = extraction(write_slide(tmp_path / "one.svs", mpp=own), wanted)
    layout = found.bag().layout
    covered = shapely.union_all(shapely.box(*layout.boxes(np.arange(layout.regions)).T))
    assert layout.side == side
    assert covered.equals(shapely.box(*TISSUE))
    assert bool(found.warnings) == (own is None)


def test_an_interrupted_extraction_goes_on_and_processes_share_it(slide, monkeypatch, home):
    class Stopping(Progress):
        def step(self, stage, done, total):
            if done == 2:
                raise KeyboardInterrupt

    monkeypatch.setattr(slide_features, "PART", 4)
    computed, compute = [], Extraction._compute
    monkeypatch.setattr(Extraction, "_compute", lambda self, part: computed.append(part) or compute(self, part))
    with pytest.raises(KeyboardInterrupt):
        extraction(slide).bag(Stopping())
    for rank in (1, 0):
        extraction(slide).fill(rank=rank, processes=2)
    whole = extraction(slide).bag()
    assert computed == [0, 1, 3, 5, 2, 4]
    extraction(slide).entries[3].write_bytes(b"damaged")
    assert extraction(slide).bag().features.equal(whole.features)


@pytest.mark.parametrize("most", [250_000, 100])
def test_a_model_of_images_finds_the_lesion_and_nothing_on_glass(slide, colour_model, tmp_path, monkeypatch, most):
    monkeypatch.setattr(slide_features, "MOST_REGIONS", most)
    assert run("explain", slide.parent, "--model", colour_model, "--out", tmp_path / "out") == 0
    out = tmp_path / "out" / "one.svs"
    features = json.loads((out / "evidence.geojson").read_text())["features"]
    shapes = [(one["properties"], shapely.geometry.shape(one["geometry"])) for one in features]
    assert all(shape.intersection(shapely.box(*TISSUE)).area >= 0.2 * shape.area for _, shape in shapes)
    best = next(shape for one, shape in shapes if (one["kind"], one["class"]) == ("object", "red"))
    assert best.intersection(lesion := shapely.box(*LESION)).area > 0.5 * best.union(lesion).area
    document = json.loads((out / "evidence.json").read_text())
    assert (document["image"], "averaged" in document.get("warning", "")) == (
        {"width": 1024, "height": 768},
        most < 999,
    )
    assert (out / "figure.png").exists()


def test_faulty_slides_are_named_and_the_others_are_labelled(slide, colour_model, tmp_path, capsys):
    slide.with_name("short.svs").write_bytes(slide.read_bytes()[:5000])
    write_slide(slide.with_name("glass.svs"), None, tissue=GLASS)
    assert run("label", slide.parent, "--model", colour_model, "--out", tmp_path / "out") == 1
    said = capsys.readouterr().err
    assert (
        "short.svs: not a slide that OpenSlide reads, or damaged" in said or "short.svs: the slide is damaged" in said
    )
    assert "glass.svs: no tissue was found" in said
    rows = {row["file"]: row for row in csv.DictReader((tmp_path / "out/results.csv").open(encoding="utf-8-sig"))}
    assert (rows["one.svs"]["verdict"], bool(rows["glass.svs"]["error"])) == ("red", True)
    assert (tmp_path / "out/evidence/one.svs/evidence.geojson").exists()


def test_a_tiff_is_a_slide_only_if_it_is_a_pyramid(tmp_path):
    import tifffile

    pixels = np.zeros((256, 256, 3), np.uint8)
    for name, levels in {"flat.tif": [pixels], "pyramid.tif": [pixels, pixels[::2, ::2]]}.items():
        with tifffile.TiffWriter(tmp_path / name) as tiff:
            for level in levels:
                tiff.write(level, tile=(64, 64), metadata=None, subfiletype=int(level is not pixels))
    assert [is_slide(tmp_path / name) for name in ("flat.tif", "pyramid.tif", "absent.tif")] == [False, True, False]


def test_the_tissue_of_a_real_slide(shared_data):
    slide = Slide(shared_data / "large" / "cmu-1-small-region.svs")
    grey = np.asarray(slide.overview.convert("L"))
    assert slide.mpp == 0.499
    assert slide.tissue[grey < 180].mean() > 0.95
    assert slide.tissue[grey > 238].mean() < 0.05
