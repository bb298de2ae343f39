import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wsl_viz.grid import Grid

WINDOWS = st.none() | st.tuples(st.floats(0.12, 0.9), st.floats(0.12, 0.9))
GRIDS = st.builds(Grid, st.integers(2, 9), st.integers(2, 9), st.just(900), st.just(600), WINDOWS)


@given(GRIDS)
def test_upsampling_puts_each_value_at_its_regions_centre(grid):
    x, y = grid.centres(np.arange(grid.regions)).T
    for axis, places in enumerate((x, y)):
        upsampled = grid.upsample(places.reshape(grid.shape), 900, 600)
        assert np.allclose(upsampled[y.astype(int), x.astype(int)], places, atol=900 * grid.step[axis] / 30 + 1)


@given(GRIDS, st.floats(0, 900), st.floats(0, 600))
def test_a_point_belongs_to_the_region_with_the_nearest_centre(grid, x, y):
    distances = np.linalg.norm(grid.centres(np.arange(grid.regions)) - (x, y), axis=1)
    assert distances[grid.region_at(np.array([x, y]))] <= distances.min() + 1e-6


def test_regions_are_numbered_row_by_row_and_tile_the_image():
    grid = Grid(2, 3, 90, 40)
    assert np.allclose(grid.boxes(np.array([1, 5])), [[30, 0, 60, 20], [60, 20, 90, 40]])
    assert grid.downsample(np.kron(np.arange(6).reshape(2, 3), np.ones((20, 30)))).tolist() == [[0, 1, 2], [3, 4, 5]]
