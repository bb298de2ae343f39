"""What a web site computes in JavaScript, against the Python that it mirrors."""

import numpy as np
import pytest
import torch
from scipy import ndimage

from tests.viewer.node import in_node
from wsl_viz.evidence import modalities
from wsl_viz.masks.peaks import find_peaks


@pytest.mark.parametrize(("stored", "only"), [(True, None), (False, None), (False, 3)])
def test_modalities(stored, only):
    random = np.random.default_rng(0)
    projected, values = random.normal(size=(150, 8)).astype("f4"), random.normal(1, 2, 150).astype("f4")
    centres = torch.nn.functional.normalize(torch.tensor(random.normal(size=(136, 8))).float()) if stored else None
    shares = modalities.assignments(projected, values, centres, only or 16)
    floats = "(one) => one && Float32Array.from(one.flat())"
    run = f"""([only, ...arrays]) => {{
        const [values, projected, stored] = arrays.map({floats});
        return assignModalities({{ values, projected, stored, only }});
    }}"""
    [found] = in_node("site/assignments.js", run, [[only, values, projected, centres]])
    expected = shares[-1] if only else np.concatenate(shares)
    assert np.divide(found["shares"], 65535) == pytest.approx(expected.ravel(), abs=1e-3)
    assert found["correlations"][2] == pytest.approx(modalities.mean_correlation(shares[2] * values), abs=1e-4)


def test_peaks_and_their_basins():
    random, sides = np.random.default_rng(0), [1, 1.87, 3, 8]
    maps = [ndimage.gaussian_filter(random.normal(size=(23, 31)), blur).astype("f4") for blur in (0.5, 1, 2)] * 4
    cases = [(values, sides[number % 4]) for number, values in enumerate(maps)]
    run = "([map, side]) => findPeaks(Float32Array.from(map.flat()), { rows: 23, columns: 31 }, side).peaks"
    for (values, side), found in zip(cases, in_node("site/peaks.js", run, cases), strict=True):
        expected = find_peaks(values, side)
        assert [peak["region"] for peak in found] == expected.regions.tolist()
        assert [peak["height"] for peak in found] == pytest.approx(expected.heights, abs=1e-5)
        assert found[0]["basin"] == np.flatnonzero(expected.owners == 0).tolist()


def test_an_outline_encloses_its_regions_and_leaves_out_a_hole():
    run = "(regions) => closedOutline(new Grid({ rows: 4, columns: 5, span: [0.2, 0.25] }), regions)"
    [path] = in_node("site/objects.js", run, [[0, 1, 2, 5, 7, 10, 11, 12, 18]])
    rings = [np.array(ring.strip("M").split(), float).reshape(-1, 2).T for ring in path.split("Z")[:-1]]
    assert sum(x @ np.roll(y, -1) - y @ np.roll(x, -1) for x, y in rings) / 2 == pytest.approx(9 / 20)
