"""What the benchmarks do in a browser's tab."""

from pathlib import Path

import numpy as np
from playwright.sync_api import Locator, Page, expect

from tests.harness import Server


def page_script(name: str) -> str:
    """A file that holds one function, as the expression that Playwright takes."""
    return Path(__file__).with_name(name).read_text(encoding="utf-8").strip().removesuffix(";")


def open_view(page: Page, server: Server, query: str = "") -> None:
    page.goto(f"{server.url}/{query}")
    page.get_by_test_id("class-score").wait_for()


def settle(page: Page) -> None:
    expect(page.get_by_test_id("mask-level")).to_have_text("Mask · refined")


def upload(page: Page, path: Path) -> None:
    """Returns once the file's evidence is on screen."""
    page.get_by_test_id("stFileUploaderDropzoneInput").set_input_files(path)
    shown = page.get_by_test_id("stage").locator("img").element_handle()
    page.wait_for_function("([image, name]) => image.alt.startsWith(name)", arg=[shown, path.name])


def steps(controls: Locator) -> np.ndarray:
    """The 95th percentile, in ms, of a step's work and of its time to the screen."""
    return np.percentile(controls.evaluate_all(page_script("stepping.js")), 95, axis=0)
