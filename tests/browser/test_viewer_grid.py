import numpy as np
import pytest
import torch

from wsl_viz.grid import Grid
from wsl_viz.viewer.assets import script
from wsl_viz.viewer.payload import layout


def on_grid(page, grid, expression, given=None):
    module = script("core/grid.js").replace("export ", "")
    function = f"([layout, given]) => {{ {module}; const grid = new Grid(layout); return {expression}; }}"
    return np.array(page.evaluate(function, [layout(grid), given]))


def test_the_browsers_grid_is_pythons(page):
    random = np.random.default_rng(0)
    for grid in (
        Grid(21, 28, 1, 1),
        Grid(5, 3, 1, 1, (0.6, 0.3)),
        Grid(1, 4, 1, 1),
        Grid(7, 7, 1, 1, crop=(0.2, 0.1, 0.8, 0.9)),
    ):
        regions, points, values = np.arange(grid.regions), random.random((50, 2)), random.random(grid.shape)
        assert on_grid(page, grid, "given.map((r) => grid.box(r))", regions.tolist()) == pytest.approx(
            grid.boxes(regions)
        )
        found = on_grid(page, grid, "given.map((point) => grid.regionAt(...point))", points.tolist())
        assert found.tolist() == grid.region_at(points).tolist()
        fine = on_grid(page, grid, "[...grid.upsample(given, 60, 40)]", values.ravel().tolist())
        # OpenCV steps by 1/32, and the page hides what is outside a crop.
        assert grid.cropped(fine.reshape(40, 60)) == pytest.approx(grid.upsample(values, 60, 40), abs=0.03)


def test_the_highest_modality_is_that_of_the_maps_upsampled_one_by_one(page):
    for count, agreement in [(1, 1), (2, 1), (8, 0.95)]:
        shares = np.random.default_rng(count).dirichlet([0.2] * count, 35).T
        found = on_grid(page, Grid(5, 7, 1, 1), "[...grid.highest(given, 56, 40)]", shares.tolist())
        fine = torch.nn.functional.interpolate(torch.tensor(shares).reshape(1, count, 5, 7), (40, 56), mode="bilinear")
        assert np.mean(found == fine[0].argmax(dim=0).ravel().numpy()) >= agreement
