"""An exported site in Chromium against `explain`: its size, its scores and its speed.

    python -m benchmarks.web SITE PHOTOS [MODEL]

SITE is what `wsl-viz export MODEL --format web` wrote. A first visit is measured.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil
import torch
from playwright.sync_api import Page

import wsl_viz
from benchmarks.browser import page_script
from benchmarks.common import images_in, print_table
from tests.browser.sites import file_server, give, phone_photo, shown_scores, wait_for_model
from tests.harness import chromium, new_page
from wsl_viz.data.images import read_photo


def browser_seconds() -> float:
    """Processor time, so that other programs on the machine do not count."""
    return sum(sum(one.cpu_times()[:2]) for one in psutil.Process().children(recursive=True) if one.name() != "node")


def measure(page: Page, model: wsl_viz.Model, path: Path) -> list[object]:
    start, start_cpu = time.perf_counter(), time.process_time()
    evidence = wsl_viz.explain(path, model)
    own, own_cpu, start_cpu = time.perf_counter() - start, time.process_time() - start_cpu, browser_seconds()
    watch = page.evaluate_handle(page_script("site_timing.js"), path.name)
    give(page, path)
    cpu, times, scores = browser_seconds() - start_cpu, watch.json_value(), shown_scores(page)
    error = max(abs(score - evidence[name].score) for name, score in scores.items())
    present = {name for name, score in scores.items() if score > model.task.threshold}
    same = max(scores, key=scores.__getitem__) == evidence.best(1)[0].name
    same &= model.task.exclusive or present == {model.classes[label] for label in evidence.present}
    return [path.name, f"{error:.3f}", same, own, times["first"], times["own"], own_cpu, cpu, round(times["stall"])]


def main(site: Path, photos: Path, name: str = "voc") -> None:
    torch.set_num_threads(1)
    model, paths = wsl_viz.load_model(name, device="cpu"), images_in(photos, 100)
    wsl_viz.explain(read_photo(paths[0]).pixels.rotate(180), model)  # a warm-up
    with file_server(site.parent) as server, chromium() as browser, tempfile.TemporaryDirectory() as folder:
        (phone := Path(folder, "phone.jpg")).write_bytes(phone_photo(read_photo(paths[0]).pixels))
        page = new_page(browser)
        page.goto(f"{server.url}/{site.name}/?backend=wasm")
        wait_for_model(page)
        rows = [measure(page, model, path) for path in (*paths, phone)]
        fetched = {site.parent / path.partition("?")[0][1:] for _, path in server.requests}
    medians = [statistics.median(column) for column in list(zip(*rows, strict=True))[3:]]
    times = "explain, s", "First answer, s", "Own answer, s", "explain, CPU s", "Browser, CPU s", "Longest stall, ms"
    print_table(["Photo", "Largest difference", "Same answer", *times], [*rows, ["Median", "", "", *medians]])
    sizes = [sum(one.stat().st_size for one in files if one.is_file()) / 1e6 for files in (site.rglob("*"), fetched)]
    print_table(["The folder, MB", "A visit, MB"], [sizes])


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]), *sys.argv[3:])
