"""A class on one server, in real browser tabs: python -m benchmarks.classroom FOLDER_OF_PHOTOS"""

import argparse
import base64
import os
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import psutil
from playwright.sync_api import Browser, expect

from benchmarks.browsing import open_view, page_script, upload
from benchmarks.measuring import images_in, print_table
from tests.driving import PATIENCE_MS, Server, chromium, new_page, serving
from wsl_viz import jobs

NOTICE_SECONDS = 20  # enough to hand every tab its photo
SHARED_NAME = "photo.jpg"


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--visitors", type=int, default=30)
    parser.add_argument("--uploads", type=int, default=500)
    parser.add_argument("--model", default="voc", help="for the uploads")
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


if __name__ == "__main__":
    main()
