"""From a click to its map on every open photo, in Chromium: python -m benchmarks.click_speed FOLDER_OF_PHOTOS"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from benchmarks.browser import open_view, page_script, settle
from benchmarks.common import images_in, print_table
from tests.browser.click_actions import answered, start_class
from tests.harness import chromium, new_page, serving
from wsl_viz.examples import EXAMPLES
from wsl_viz.limits import MAX_SESSION_PHOTOS

BUDGET_MS = 200
PHOTOS, CLICKS_A_PHOTO = 3, 10


def click_times(page: Page) -> list[float]:
    """The median and the 95th percentile, in ms, of a new class's clicks in the first few photos."""
    random, times = np.random.default_rng(0), []
    for photo in page.get_by_role("group", name="Photos").get_by_role("button").all()[:PHOTOS]:
        photo.click()
        answered(page)
        for turn, (x, y) in enumerate(random.random((CLICKS_A_PHOTO, 2))):
            page.wait_for_timeout(300)
            times.append(page.get_by_test_id("board").evaluate(page_script("clicking.js"), [x, y, turn % 2 == 1]))
    page.get_by_role("button", name="Start over").click()
    return np.percentile(times, [50, 95]).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    uploads = images_in(parser.parse_args().folder, MAX_SESSION_PHOTOS)
    with tempfile.TemporaryDirectory() as home, serving(home) as server, chromium() as browser:
        page = new_page(browser)
        open_view(page, server)
        settle(page)
        start_class(page, "thing")
        times = {len(EXAMPLES): click_times(page)}
        page.get_by_test_id("stFileUploaderDropzoneInput").set_input_files(uploads)
        page.get_by_title(uploads[-1].name).wait_for()
        answered(page)
        times[len(EXAMPLES) + len(uploads)] = click_times(page)
    print_table(["Open photos", "Median, ms", "95th percentile, ms"], ([count, *ms] for count, ms in times.items()))
    if any(slow > BUDGET_MS for _, slow in times.values()):
        raise SystemExit(f"Over {BUDGET_MS} ms.")


if __name__ == "__main__":
    main()
