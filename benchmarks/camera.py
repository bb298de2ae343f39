"""The live camera in Chromium, and the way from recording to a live model: python -m benchmarks.camera VIDEO"""

import argparse
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from benchmarks.browser import open_view, settle
from benchmarks.common import print_table
from tests.browser.camera import frames_seen, go_live, record, wait_for_frames, with_camera
from tests.browser.forms import button, run_job
from tests.harness import Server, new_page, serving
from wsl_viz.data.videos import Video

LEAST_RATE, MOST_SECONDS = 4, 60
SETTLING_FRAMES, TIMED_SECONDS = 20, 15
FILMED_FRAMES = 600


def live_row(page: Page) -> tuple[float, float, str]:
    """Frames a second, the 95th percentile of a frame's age in ms when its evidence arrives, and the input's size."""
    wait_for_frames(page, SETTLING_FRAMES)
    note, first, start, ages = page.get_by_test_id("frame-rate"), frames_seen(page), time.perf_counter(), []
    while time.perf_counter() - start < TIMED_SECONDS:
        page.wait_for_timeout(500)
        ages.append(float(note.get_attribute("data-age") or "nan"))
    rate = (frames_seen(page) - first) / (time.perf_counter() - start)
    return rate, float(np.percentile(ages, 95)), note.inner_text().partition("reads at ")[2].partition(" and")[0]


def record_and_train(page: Page, server: Server) -> float:
    """Seconds from the first press of Record to the new model's first live frame."""
    page.goto(f"{server.url}/train")
    page.get_by_text("Camera", exact=True).click()
    page.get_by_text("Record each class").wait_for()
    start = time.perf_counter()
    for index, name in enumerate(("first", "second")):
        record(page, index, name)
    run_job(page, "Train")
    button(page, "Watch it live").click()
    frames_seen(page)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="what the camera shows")
    parser.add_argument("--models", nargs="+", default=["voc", "imagenet"])
    args = parser.parse_args()
    frames = (image for _, image in islice(Video(args.video).frames((640, 480)), FILMED_FRAMES))
    with tempfile.TemporaryDirectory() as home, serving(home) as server, with_camera(frames, Path(home)) as browser:
        page, rows = new_page(browser), {}
        for model in args.models:
            open_view(page, server, f"?model={model}")
            settle(page)
            go_live(page)
            rows[model] = live_row(page)
        seconds = record_and_train(page, server)
        rows["recorded"] = live_row(page)
    titles = ["Model", "Frames a second", "Age, 95th percentile, ms", "Input"]
    print_table(titles, ([model, *row] for model, row in rows.items()))
    print(f"From the first recording to the new model, live: {seconds:.0f} s")
    if min(row[0] for row in rows.values()) < LEAST_RATE or seconds > MOST_SECONDS:
        raise SystemExit(f"Under {LEAST_RATE} frames a second, or over {MOST_SECONDS} s.")


if __name__ == "__main__":
    main()
