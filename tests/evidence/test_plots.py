"""Anyone's maps as evidence, and evidence in a caller's own figure."""

import io

import numpy as np
import pytest
import torch
from matplotlib.figure import Figure
from PIL import Image

import wsl_viz
from tests.training.tiny import FORMATS
from wsl_viz.errors import WslVizError

GREY = Image.new("RGB", (120, 80), "grey")
MAPS = np.zeros((2, 4, 6), np.float32)
MAPS[0, 1, 4], MAPS[0, 3, 0] = 5, -2


def test_given_maps_are_pooled_saved_and_viewed_as_they_are(tmp_path):
    evidence = wsl_viz.Evidence.from_maps(GREY, MAPS, ["cat", "$dog$"]).with_settings(k_plus=1, k_minus=1, alpha=0.5)
    assert np.array_equal(evidence.class_maps, MAPS)
    cat = evidence["cat"]
    assert (cat.score, cat.h_plus, cat.h_minus) == (4, [[80, 20, 100, 40]], [[0, 60, 20, 80]])
    evidence.save(tmp_path)
    assert np.asarray(Image.open(tmp_path / "mask.png"))[30, 90] == 1 and "$dog$" in evidence.to_html()
    with pytest.raises(WslVizError, match="no network to run"):
        wsl_viz.explain(GREY, evidence.model)


def test_one_map_of_pixels_is_averaged_down():
    fine = torch.zeros(320, 640, requires_grad=True) + (torch.arange(640) // 10 == 7)
    evidence = wsl_viz.Evidence.from_maps(torch.rand(3, 32, 64), fine)
    assert evidence.class_maps.shape == (1, 32, 64) and evidence[0].point[0] == 7.5


@pytest.mark.parametrize(
    ("maps", "cause"),
    [
        (MAPS[:1], "1 maps .* and 2 class"),
        (MAPS * np.nan, "finite"),
        ([MAPS[0], MAPS[0].T], "one shape"),
        (3, "numbers"),
    ],
)
def test_unusable_maps_are_refused(maps, cause):
    with pytest.raises(WslVizError, match=cause):
        wsl_viz.Evidence.from_maps(GREY, maps, ["cat", "dog"])


def test_the_overlay_and_the_plot_lie_on_the_originals_pixels():
    evidence = wsl_viz.Evidence.from_maps(GREY.resize((2400, 1600)), MAPS, ["$^$cat", "dog"])
    red, _, blue = np.asarray(evidence.overlay(), int).transpose(2, 0, 1)
    assert red.shape == (1600, 2400) and red[600, 1800] > blue[600, 1800] + 50 and blue[1400, 200] > red[1400, 200]
    axes = Figure().add_subplot()
    assert evidence.plot(ax=axes) is axes and axes.get_title().startswith("$^$cat")
    assert axes.lines[0].get_xydata().tolist() == [[1800, 600]] and axes.get_ylim() == (1600, 0)
    axes.figure.savefig(io.BytesIO())


def test_a_grid_has_a_row_for_each_photo_and_a_column_for_each_model():
    models, photos = [FORMATS / "model-1", FORMATS / "model-2"], [GREY, Image.new("RGB", (50, 90), "red"), GREY]
    figure = wsl_viz.plot_grid(photos, models, "red")
    chances = [wsl_viz.explain(photo, model)["red"].probability for photo in photos for model in models]
    assert [axes.get_title() for axes in figure.axes] == [f"red {chance:.0%}" for chance in chances]
    assert [axes.texts[0].get_text() for axes in figure.axes[:2]] == ["model-1", "model-2"]
    with pytest.raises(WslVizError, match="normalised for a network"):
        wsl_viz.explain(torch.randn(3, 64, 64), models[0])
