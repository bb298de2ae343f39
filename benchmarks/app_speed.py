"""Explore in Chromium: start-up, uploads, slider steps and memory: python -m benchmarks.app_speed FOLDER_OF_PHOTOS"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
from PIL import Image
from playwright.sync_api import Browser, Page, expect
from transformers import Dinov2Model

from benchmarks.browser import open_view, settle, steps, upload
from benchmarks.common import forward, images_in, print_table, seconds, stock_input
from tests.harness import Server, chromium, new_page, serving
from wsl_viz.encoders.hub import backbone_folder

BARE_START = "import torch, streamlit, transformers; transformers.Dinov2Model.from_pretrained(r'{}')"
SLIDERS = ", ".join(f"[data-testid={name}]" for name in ("k-plus", "k-minus", "alpha", "maps"))
SCENE_SIDE = 2560
VIEWS = {
    "`voc`, as it opens": "",
    "`imagenet`, 1,000 classes": "?example=coffee&model=imagenet",
    "`voc`, 32 x 32, M = 8, mask showing": "?example=astronaut&model=voc&maps=8&tab=mask",
    "`voc`, 32 x 32, modalities showing": "?example=astronaut&model=voc&maps=8&tab=modalities",
    "`voc`, two classes compared": "?example=astronaut&model=voc&tab=compare",
    "`voc`, What if?": "?example=astronaut&model=voc&tab=whatif",
}


def start_up(browser: Browser, home: str, rounds: int) -> list[float]:
    bare = [sys.executable, "-c", BARE_START.format(backbone_folder("dinov2-small"))]
    times = []
    for _ in range(rounds):
        page, start = new_page(browser), time.perf_counter()
        with serving(home) as server:
            open_view(page, server)
            ours = time.perf_counter() - start
            page.close()
        times.append((ours, seconds(partial(subprocess.run, bare, check=True, capture_output=True))))
    return np.median(times, axis=0).tolist()


def uploads(page: Page, paths: list[Path]) -> list[float]:
    network = Dinov2Model.from_pretrained(backbone_folder("dinov2-small"))
    ours, bare = [], []
    for path in paths:
        settle(page)
        bare.append(seconds(partial(forward, network, stock_input(path))))
        ours.append(seconds(partial(upload, page, path)))
    return [statistics.median(ours), statistics.median(bare)]


def large_scene(page: Page, server: Server, folder: Path, photos: list[Path]) -> list[list[object]]:
    """Steps on a mosaic of the photos that is read in tiles, in more than 30,000 regions."""
    mosaic, side = Image.new("RGB", (SCENE_SIDE, SCENE_SIDE)), SCENE_SIDE // 8
    for place, path in zip(range(64), cycle(photos)):
        mosaic.paste(Image.open(path).resize((side, side)), (place % 8 * side, place // 8 * side))
    mosaic.save(folder / "mosaic.jpg")
    open_view(page, server)
    upload(page, folder / "mosaic.jpg")
    page.get_by_label("Read in tiles").check()
    expect(page.get_by_test_id("object-threshold")).to_be_visible()
    expect(page.get_by_test_id("count")).to_contain_text("found")
    title = f"`voc`, {page.get_by_test_id('size-note').inner_text()}"
    # M comes last, since it puts the modalities in place of the threshold.
    controls = {"threshold": "[data-testid=object-threshold]", "zoom": ".zoom-buttons", "pooling": SLIDERS}
    return [[f"{title}: {name}", *steps(page.locator(found)).tolist()] for name, found in controls.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, chromium() as browser:
        waits = {
            "start to first evidence; importing torch and Streamlit and loading DINOv2": start_up(
                browser, home, args.rounds
            )
        }
        with serving(home) as server:
            page = new_page(browser)
            open_view(page, server)
            waits["upload to evidence; a stock forward pass"] = uploads(page, images_in(args.folder, 4 * args.rounds))
            print_table(
                ["Ours; against", "Ours, s", "Against, s", "Ratio"], ([n, a, b, a / b] for n, (a, b) in waits.items())
            )
            rows = []
            for title, query in VIEWS.items():
                open_view(page, server, query)
                settle(page)
                rows.append([title, *steps(page.locator(SLIDERS)).tolist()])
            rows += large_scene(page, server, Path(home), images_in(args.folder, 64))
            print_table(["A slider step, p95", "Work, ms", "To the screen, ms"], rows)
            print(f"The app holds {psutil.Process(server.pid).memory_info().rss >> 20} MB, with both models loaded.")


if __name__ == "__main__":
    main()
