"""What the app has of a web site: its download, and its layout on a phone."""

import shutil
import zipfile

from tests.browser.explore_actions import assert_photo_and_sliders_are_in_sight, open_explore, png, press
from tests.browser.forms import card_action, file_from
from tests.browser.sites import cached_runtime, on_request
from tests.evidence.synthetic import painted
from tests.training.tiny import FORMATS


@on_request
def test_a_model_s_card_gives_its_site_as_a_zip(page, owner, pytestconfig):
    stored = shutil.copytree(FORMATS / "model-2", owner.home / "models" / "for-the-web")
    (owner.home / "runtime").mkdir()
    shutil.copy(cached_runtime(pytestconfig), owner.home / "runtime")
    try:
        page.goto(f"{owner.url}/models")
        card_action(page, "for-the-web", "Export as a web site")
        dialog = page.get_by_role("dialog")
        dialog.get_by_test_id("stFileUploaderDropzoneInput").set_input_files(png("-mine.png", painted(90, 90)))
        dialog.get_by_role("button", name="Remove -mine.png").wait_for()
        press(page, "Make the site")
        received = file_from(page.get_by_role("button", name="Download the site"))
        assert b'"name": "-mine.png"' in zipfile.ZipFile(received.path()).read("index.html")

        page.set_viewport_size({"width": 375, "height": 667})
        open_explore(page, owner, "?model=for-the-web")
        assert_photo_and_sliders_are_in_sight(page)
    finally:
        shutil.rmtree(stored)
