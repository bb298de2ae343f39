import pytest

import wsl_viz
from tests.browser.assertions import expect
from tests.browser.explore_actions import open_explore, shown_score, upload
from tests.data.test_intensity import FIVE, tiff


def test_a_multiband_upload_is_scored_and_its_other_bands_are_named(page, server):
    content = tiff(FIVE, planarconfig="contig")
    open_explore(page, server)
    upload(page, {"name": "scene.tif", "mimeType": "image/tiff", "buffer": content})
    expect(page.get_by_role("alert")).to_contain_text("Only bands 1, 2 and 3 of 5 are read.")
    with pytest.warns(UserWarning, match="Only bands"):
        evidence = wsl_viz.explain(content)
    expect(page.get_by_test_id("class-name")).to_have_text(evidence.model.classes[evidence.ranking[0]])
    assert shown_score(page) == pytest.approx(evidence.scores.max(), abs=0.05)
