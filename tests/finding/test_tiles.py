import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import wsl_viz
from tests.finding.synthetic import dotted, shown
from tests.training.tiny import FORMATS, Notes
from wsl_viz import WslVizError
from wsl_viz.data.images import read_photo
from wsl_viz.encoders.tiles import Tiling, blend_weights, encode_tiles
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.progress import SILENT


@given(st.integers(1, 300), st.integers(2, 40))
def test_the_tiles_shares_of_each_region_sum_to_one(regions, tile):
    total = torch.zeros(regions)
    for start, shares in blend_weights(regions, tile).items():
        total[start : start + len(shares)] += shares
    assert torch.allclose(total, torch.ones(regions))


def test_tiles_of_a_network_that_sees_only_its_region_equal_the_whole(tiny):
    class Colours:
        network, batch_size = wsl_viz.Encoder(**tiny).load().network, 2

        def features(self, inputs, layers):
            means = torch.nn.functional.avg_pool2d(torch.stack(inputs).permute(0, 3, 1, 2) / 255, 14)
            return means[:, torch.arange(self.network.width(layers)) % 3].permute(0, 2, 3, 1)

    pixels = np.random.default_rng(0).integers(0, 256, (50, 61, 3), dtype=np.uint8).repeat(14, 0).repeat(14, 1)
    encoding = encode_tiles(read_photo(pixels), Colours(), (), Tiling.of(Colours(), (), 140, 140), SILENT)
    assert np.allclose(encoding.features[..., :3], pixels[::14, ::14] / 255, atol=2e-3)
    assert torch.equal(torch.cat(list(encoding.blocks())), encoding.regions)


def test_objects_are_found_once_each_wherever_the_seams_fall(faults, detector):
    ground = np.asarray(Image.open(shown(faults, "good")[0].path))
    pixels = np.pad(ground, ((0, 392), (0, 672), (0, 0)), mode="symmetric")
    dots = [(63 + 70 * step, 63 + 56 * (step % 13)) for step in range(15)]
    for x, y in dots:
        pixels[y - 5 : y + 5, x - 5 : x + 5] = 176, 70, 18
    evidence = wsl_viz.explain(pixels, detector, tile="auto")
    assert evidence.tiled and evidence.grid.shape == (105, 140) and not evidence.size_warning
    objects = sorted(evidence.segment().objects, key=lambda one: one.point)
    assert np.allclose([one.point for one in objects], dots, atol=5)
    assert np.median([one.area for one in objects]) == pytest.approx(100, rel=0.3)


def test_a_far_larger_scene_is_tiled_by_default_and_says_so_if_it_is_shrunk(detector):
    assert detector.encoders[0].needs_tiles(1000, 900) and not detector.encoders[0].needs_tiles(500, 500)
    assert "tiling" in wsl_viz.explain(dotted(1000, 900), detector, tile="off").size_warning
    assert not wsl_viz.explain(dotted(500, 500), detector, tile="off").size_warning


def test_an_image_of_the_usual_size_is_read_whole(faults, detector):
    whole, auto = (wsl_viz.explain(shown(faults, "pit")[0].path, detector, tile=tile) for tile in (None, "auto"))
    assert not auto.tiled and np.array_equal(whole.class_maps, auto.class_maps)


def test_any_model_reads_tiles_and_its_shares_count_one_tiles_regions():
    model, notes = wsl_viz.load_model(FORMATS / "model-2").tiled(100), Notes()
    [evidence] = explain_photos(model, [model.read(dotted(1500, 100, [(1400, 20)], side=30))], progress=notes)
    assert evidence.counts == wsl_viz.explain(dotted(100, 100), model).counts and notes.count("Reading tiles") > 15
    assert evidence["red"].point[0] == pytest.approx(1400, abs=25)


@pytest.mark.parametrize("tile", ["big", 3, -448, 1.5])
def test_a_bad_tile_is_refused(detector, tile):
    with pytest.raises(WslVizError, match="A tile is auto"):
        wsl_viz.explain(dotted(64, 64), detector, tile=tile)
