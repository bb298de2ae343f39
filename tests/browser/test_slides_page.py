import json
import shutil

import pytest

import wsl_viz
from tests.browser.assertions import expect
from tests.browser.explore_actions import download, open_explore, press, set_sliders, shown_score, upload
from tests.slides.synthetic import feature_set, patches, write_geotiff, write_h5, write_slide
from tests.slides.test_geotiff import scene


def test_a_feature_file_opens_over_its_slide_and_zooms_into_the_pyramid(page, owner, tmp_path):
    model = wsl_viz.train(feature_set(tmp_path), "biopsies", k_plus=4, k_minus=4, epochs=2)
    features, coords = patches(True, 99)
    files = write_h5(tmp_path / "new.h5", features, (coords - (1000, 2000)) // 4), write_slide(tmp_path / "new.svs")
    served = shutil.copytree(model.folder, owner.home / "models" / model.name)
    try:
        open_explore(page, owner)
        upload(page, *files)
        expect(page.get_by_test_id("size-note")).to_have_text("new.h5 · 1,024 × 768 px · 60 regions of 16 µm")
        expect(page.get_by_test_id("answer")).to_contain_text("Tumour")
        page.reload()
        expect(page.get_by_test_id("answer")).to_contain_text("Tumour")
        set_sliders(page, k_plus=7, alpha=0.3)
        expected = wsl_viz.explain(files[0], model, k_plus=7, alpha=0.3)
        assert shown_score(page) == pytest.approx(expected.scores.max(), abs=2e-3)
        press(page, "Next h+")
        expect(page.locator(".close-up[style*=jpeg]")).to_be_visible()
        written = json.loads(download(page, "For QuPath (GeoJSON)", tmp_path).read_text())["features"]
        assert sum(one["properties"]["classification"]["name"] == "tumour: h+" for one in written) == 7
        page.keyboard.press("Escape")
        upload(page, write_geotiff(tmp_path / "plot.tif", scene()))
        expect(page.get_by_test_id("viewer")).to_contain_text("plot.tif")
        written = json.loads(download(page, "For a GIS (GeoJSON)", tmp_path).read_text())["features"]
        assert written[-1]["geometry"]["coordinates"][0][0] == pytest.approx([-117, 36.144], abs=0.002)
    finally:
        shutil.rmtree(served)
