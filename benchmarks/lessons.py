"""Whether each lesson's controls reach the screen within two frames, in Chromium: python -m benchmarks.lessons"""

import argparse
import tempfile

import numpy as np
from playwright.sync_api import Page

from benchmarks.browser import steps
from benchmarks.common import print_table
from tests.harness import chromium, new_page, serving
from wsl_viz.lessons.course import SCREENS

WORK_MS, SHOWN_MS = 16, 34


def control_steps(page: Page) -> list[float]:
    """For the screen's slowest control, the 95th percentile, in ms, of a step's work and of its time to the screen."""
    controls = page.locator(".inputs input, .inputs .chooser, .cells input[tabindex='0']").all()
    return np.max([steps(control) for control in controls], axis=0).tolist()


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as home, serving(home) as server, chromium() as browser:
        page = new_page(browser)
        page.goto(f"{server.url}/learn")
        # Fetch every screen first, so that no model is running while the controls are timed.
        for _ in SCREENS:
            page.get_by_test_id("lesson").wait_for()
            page.get_by_role("button", name="Next").dispatch_event("click")
        page.get_by_role("button", name="Lesson 1").click()
        times = {}
        for screen in SCREENS:
            page.wait_for_timeout(1000)
            times[f"{screen.lesson}.{screen.part} {screen.kind}"] = control_steps(page)
            page.get_by_role("button", name="Next").dispatch_event("click")
    print_table(["A step of a control, p95", "Work, ms", "To the screen, ms"], ([n, *ms] for n, ms in times.items()))
    if slow := [name for name, (work, shown) in times.items() if work >= WORK_MS or shown > SHOWN_MS]:
        raise SystemExit(f"Over {WORK_MS} ms of work or {SHOWN_MS} ms to the screen: {', '.join(slow)}")


if __name__ == "__main__":
    main()
