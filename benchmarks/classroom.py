"""A class on one server, in real browser tabs: python -m benchmarks.classroom FOLDER_OF_PHOTOS"""

import argparse
import base64
import os
import tempfile
import threading
import time
from itertools import cycle, islice
from pathlib import Path

import psutil
from PIL import Image
from playwright.sync_api import Browser, expect

from benchmarks.browser import open_view, page_script, upload
from benchmarks.common import images_in, print_table
from tests.browser.explore_actions import png
from tests.harness import PATIENCE_MS, Server, chromium, new_page, serving
from wsl_viz import jobs

NOTICE_SECONDS = 20  # enough to hand every tab its photo
SHARED_NAME = "photo.jpg"
HUGE = [("1", (16_000, 12_500)), ("1", (9_200, 7_000)), ("0", (16_000, 12_500))]  # classroom mode, and a size


def lecture(browser: Browser, server: Server, paths: list[Path]) -> None:
    """Everyone uploads a photo of their own, under the same name, at once."""
    errors: list[object] = []
    pages = [new_page(browser) for _ in paths]
    for page in pages:
        page.on("pageerror", lambda error: errors.append(error))
        open_view(page, server)
    job = jobs.submit("train", "shapes", {"data": "shapes", "name": "shapes", "options": {"sizes": [448]}})
    start, viewers = time.time() + NOTICE_SECONDS, [page.get_by_test_id("viewer") for page in pages]
    for viewer, path in zip(viewers, paths, strict=True):
        photo_file = {"base64": base64.b64encode(path.read_bytes()).decode(), "name": SHARED_NAME}
        viewer.evaluate(page_script("visitor.js"), photo_file | {"moment": 1000 * start})
    seen = []
    for page in pages:
        photo = page.get_by_test_id("stage").locator(f"img[alt^='{SHARED_NAME}']")
        expect(photo).to_be_visible(timeout=5 * PATIENCE_MS)
        seen.append(photo.get_attribute("src"))
    taken, state = time.time() - start, jobs.load_job(job.id).status
    jobs.cancel(job.id)
    visits = [viewer.evaluate("viewer => viewer.visit") for viewer in viewers]
    errors += [one for page in pages for one in page.locator("[data-testid=stException], [role=alert]").all()]
    rows: list[list[object]] = [
        ["visitors", len(pages)],
        ["different photos on their screens", len(set(seen))],
        ["with exactly one upload listed", sum(page.get_by_title(SHARED_NAME).count() == 1 for page in pages)],
        ["errors", len(errors)],
        ["told to wait", sum(visit["told"] for visit in visits)],
        ["whose slider moved the score meanwhile", sum(visit["live"] for visit in visits)],
        ["seconds until the last had evidence", taken],
        ["the training job was then", state],
        ["resident MB", psutil.Process(server.pid).memory_info().rss >> 20],
    ]
    print_table(["A lecture", ""], rows)
    for page in pages:
        page.close()


def long_day(browser: Browser, server: Server, paths: list[Path], count: int, model: str) -> None:
    page, resident = new_page(browser), {}
    open_view(page, server, f"?model={model}")
    for done, path in enumerate(islice(cycle(paths), count), 1):
        expect(page.get_by_test_id("stFileUploaderDropzoneInput")).to_have_count(1)  # it is renewed after each
        upload(page, path)
        if done in (count // 10, count):
            resident[done] = psutil.Process(server.pid).memory_info().rss >> 20
    print_table(["Uploads", "Resident MB"], resident.items())


def huge_uploads(browser: Browser, server: Server, size: tuple[int, int]) -> int:
    """The server's peak memory in MB, while three tabs each upload a small PNG of a great many pixels and zoom in."""
    pages, process, peak = [new_page(browser) for _ in range(3)], psutil.Process(server.pid), 0
    files = [png("huge.png", Image.new("RGBA", size, (80 * shade, 90, 90, 255))) for shade in range(3)]
    finished = threading.Event()

    def watch() -> None:
        nonlocal peak
        while not finished.wait(0.01):
            peak = max(peak, process.memory_info().rss >> 20)

    for page in pages:
        open_view(page, server)
    threading.Thread(target=watch, daemon=True).start()
    for page, file in zip(pages, files, strict=True):
        page.get_by_test_id("stFileUploaderDropzoneInput").set_input_files(file)
    for page in pages:
        expect(page.locator("img[alt^='huge.png,'], [role=alert]")).to_be_visible()
        if not page.get_by_role("alert").count():
            page.get_by_role("button", name="Zoom in").click()
            expect(page.locator(".close-up")).to_be_visible()
        page.close()
    finished.set()
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--visitors", type=int, default=30)
    parser.add_argument("--uploads", type=int, default=500)
    parser.add_argument("--model", default="voc", help="for the uploads")
    parser.add_argument("--huge", action="store_true", help="also three huge uploads at once")
    args = parser.parse_args()
    paths = images_in(args.folder, max(args.visitors, args.uploads))
    with tempfile.TemporaryDirectory() as home, chromium() as browser:
        os.environ["WSL_VIZ_HOME"] = home
        if args.visitors:
            with serving(home, WSL_VIZ_CLASSROOM="1") as server:
                lecture(browser, server, paths[: args.visitors])
        if args.uploads:
            with serving(home, WSL_VIZ_CLASSROOM="1") as server:
                long_day(browser, server, paths, args.uploads, args.model)
        if args.huge:
            rows = []
            for mode, size in HUGE:
                with serving(home, WSL_VIZ_CLASSROOM=mode) as server:
                    rows.append([mode, size[0] * size[1] // 10**6, huge_uploads(browser, server, size)])
            print_table(["Classroom mode", "Megapixels", "Peak MB"], rows)


if __name__ == "__main__":
    main()
